/* FAULT_SWITCHING: the platform is NVIDIA's, which can switch a queue's profiling. On any other
 * driver the switch is only noted. At exit, it prints how launches and reads have met it. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "layer.h"

enum { MOST_QUEUES = 64 };
static const char nvidia[] = "NVIDIA CUDA";

typedef struct {
    cl_command_queue queue;
    atomic_bool is_off;
    atomic_uint open_commands;
} queue_notes;

static cl_icd_dispatch next;
static atomic_bool is_really_nvidia;
static atomic_uint profiled, unprofiled, unprofiled_events, races;

static queue_notes *notes_on(cl_command_queue queue)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static queue_notes all[MOST_QUEUES];
    queue_notes *notes = all;
    pthread_mutex_lock(&lock);
    while (notes->queue && notes->queue != queue)
        if (++notes == all + MOST_QUEUES)
            abort();
    notes->queue = queue;
    pthread_mutex_unlock(&lock);
    return notes;
}

static cl_int CL_API_CALL on_clGetPlatformInfo(cl_platform_id platform, cl_platform_info name,
                                               size_t capacity, void *out, size_t *bytes_out)
{
    if (name != CL_PLATFORM_NAME)
        return next.clGetPlatformInfo(platform, name, capacity, out, bytes_out);
    char real[sizeof nvidia] = "";
    driver.clGetPlatformInfo(platform, name, sizeof real, real, NULL);
    is_really_nvidia = memcmp(real, nvidia, sizeof real) == 0;
    return answer(nvidia, sizeof nvidia, capacity, out, bytes_out);
}

static cl_int CL_API_CALL on_clSetCommandQueueProperty(cl_command_queue queue,
                                                       cl_command_queue_properties properties,
                                                       cl_bool enable,
                                                       cl_command_queue_properties *old)
{
    queue_notes *notes = notes_on(queue);
    races += notes->open_commands > 0;
    if (properties & CL_QUEUE_PROFILING_ENABLE)
        notes->is_off = !enable;
    if (is_really_nvidia)
        return driver.clSetCommandQueueProperty(queue, properties, enable, old);
    return driver.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof *old, old, NULL);
}

static queue_notes *enter(cl_command_queue queue, const cl_event *event)
{
    queue_notes *notes = notes_on(queue);
    notes->open_commands++;
    ++*(notes->is_off ? &unprofiled : &profiled);
    unprofiled_events += notes->is_off && event;
    return notes;
}

static cl_int leave(queue_notes *notes, cl_int status)
{
    notes->open_commands--;
    return status;
}

static cl_int CL_API_CALL on_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel,
                                                    cl_uint axes, const size_t *offset,
                                                    const size_t *global, const size_t *local,
                                                    EVENT_PARAMETERS)
{
    queue_notes *notes = enter(queue, event);
    return leave(notes, next.clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local,
                                                    EVENT_ARGUMENTS));
}

static cl_int CL_API_CALL on_clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer,
                                                 cl_bool blocking, size_t offset, size_t bytes,
                                                 void *host, EVENT_PARAMETERS)
{
    queue_notes *notes = enter(queue, event);
    return leave(notes, next.clEnqueueReadBuffer(queue, buffer, blocking, offset, bytes, host,
                                                 EVENT_ARGUMENTS));
}

__attribute__((destructor)) static void show_counts(void)
{
    if (profiled + unprofiled > 0)
        fprintf(
            stderr, "Switching: %u profiled, %u unprofiled, %u of those with events, %u races\n",
            (unsigned)profiled, (unsigned)unprofiled, (unsigned)unprofiled_events, (unsigned)races);
}

void hook_switching(cl_icd_dispatch *table)
{
    if (!getenv("FAULT_SWITCHING"))
        return;
    next = *table;
    HOOK(table, clGetPlatformInfo);
    HOOK(table, clSetCommandQueueProperty);
    HOOK(table, clEnqueueNDRangeKernel);
    HOOK(table, clEnqueueReadBuffer);
}
