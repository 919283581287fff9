#include "counting.h"

#include <stdatomic.h>

static atomic_long live, peak;

static cl_int counted(cl_int status, const cl_event *event)
{
    if (status != CL_SUCCESS || !event)
        return status;
    long now = ++live;
    long most = peak;
    while (now > most && !atomic_compare_exchange_weak(&peak, &most, now))
        continue;
    return status;
}

static cl_int retain_event(cl_event event)
{
    return counted(clRetainEvent(event), &event);
}

static cl_int release_event(cl_event event)
{
    cl_int status = clReleaseEvent(event);
    live -= status == CL_SUCCESS;
    return status;
}

static cl_int write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t bytes, const void *memory, cl_uint waits, const cl_event *after,
                           cl_event *event)
{
    return counted(
        clEnqueueWriteBuffer(queue, buffer, blocking, offset, bytes, memory, waits, after, event),
        event);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                          size_t bytes, void *memory, cl_uint waits, const cl_event *after,
                          cl_event *event)
{
    return counted(
        clEnqueueReadBuffer(queue, buffer, blocking, offset, bytes, memory, waits, after, event),
        event);
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *value,
                          size_t value_bytes, size_t offset, size_t bytes, cl_uint waits,
                          const cl_event *after, cl_event *event)
{
    return counted(
        clEnqueueFillBuffer(queue, buffer, value, value_bytes, offset, bytes, waits, after, event),
        event);
}

static void *map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t bytes, cl_uint waits, const cl_event *after,
                        cl_event *event, cl_int *status)
{
    void *memory = clEnqueueMapBuffer(queue, buffer, blocking, flags, offset, bytes, waits, after,
                                      event, status);
    if (memory)
        counted(CL_SUCCESS, event);
    return memory;
}

static cl_int unmap(cl_command_queue queue, cl_mem object, void *memory, cl_uint waits,
                    const cl_event *after, cl_event *event)
{
    return counted(clEnqueueUnmapMemObject(queue, object, memory, waits, after, event), event);
}

static cl_int marker(cl_command_queue queue, cl_uint waits, const cl_event *after, cl_event *event)
{
    return counted(clEnqueueMarkerWithWaitList(queue, waits, after, event), event);
}

static cl_int barrier(cl_command_queue queue, cl_uint waits, const cl_event *after, cl_event *event)
{
    return counted(clEnqueueBarrierWithWaitList(queue, waits, after, event), event);
}

const clfi_opencl *counting_opencl(void)
{
    static clfi_opencl table;
    table = clfi_linked_opencl;
    table.clRetainEvent = retain_event;
    table.clReleaseEvent = release_event;
    table.clEnqueueWriteBuffer = write_buffer;
    table.clEnqueueReadBuffer = read_buffer;
    table.clEnqueueFillBuffer = fill_buffer;
    table.clEnqueueMapBuffer = map_buffer;
    table.clEnqueueUnmapMemObject = unmap;
    table.clEnqueueMarkerWithWaitList = marker;
    table.clEnqueueBarrierWithWaitList = barrier;
    return &table;
}

long counting_live_events(void)
{
    return live;
}

long counting_take_peak(void)
{
    return atomic_exchange(&peak, live);
}
