#include "pipeline/lane.h"

#include "core/error.h"
#include "core/units.h"
#include "core/wait.h"

cl_int clfi_lane_open(clfi_lane *lane, clf_ferry *ferry, clfi_meter *meter, bool profiled)
{
    cl_int status;
    cl_command_queue queue = ferry->cl->clCreateCommandQueue(
        ferry->context, ferry->device, profiled ? CL_QUEUE_PROFILING_ENABLE : 0, &status);
    if (status != CL_SUCCESS)
        return CLFI_FAIL(status, "the pipeline could not make a queue");
    *lane = (clfi_lane){.cl = ferry->cl, .queue = queue, .meter = meter, .profiled = profiled};
    return CL_SUCCESS;
}

void clfi_lane_close(clfi_lane *lane)
{
    if (lane->queue)
        lane->cl->clReleaseCommandQueue(lane->queue);
}

cl_int clfi_lane_issue(clfi_lane *lane, clfi_command *command)
{
    command->ticket = lane->issued++;
    cl_int status = lane->cl->clFlush(lane->queue);
    /* Without a flush it might never start. */
    if (status != CL_SUCCESS)
        lane->cl->clFinish(lane->queue);
    return status;
}

static bool read_time(const clfi_lane *lane, cl_event event, cl_profiling_info which, cl_ulong *ns)
{
    return lane->cl->clGetEventProfilingInfo(event, which, sizeof *ns, ns, NULL) == CL_SUCCESS &&
           *ns != 0;
}

/* False if the device's timestamps are missing, or tell of more time than has passed. */
static bool meter_by_device(const clfi_lane *lane, const clfi_command *command, uint64_t now_ns)
{
    cl_ulong start;
    cl_ulong end;
    bool started = command->opening
                       ? read_time(lane, command->opening, CL_PROFILING_COMMAND_END, &start)
                       : read_time(lane, command->event, CL_PROFILING_COMMAND_START, &start);
    if (!started || !read_time(lane, command->event, CL_PROFILING_COMMAND_END, &end) ||
        end < start || end - start > now_ns - command->begun_ns)
        return false;
    clfi_meter_add(lane->meter, command->stage, CLFI_DEVICE_CLOCK, start, end);
    return true;
}

bool clfi_lane_poll(clfi_lane *lane, clfi_command *command, cl_int *outcome)
{
    const clfi_opencl *cl = lane->cl;
    /* Only the oldest can have ended first, so the others are not worth a call. */
    if (command->ticket != lane->ended || !clfi_event_ended(cl, command->event, outcome))
        return false;
    /* If it was the question that failed, the command may still be running. */
    if (*outcome != CL_SUCCESS)
        cl->clFinish(lane->queue);

    uint64_t now_ns = clfi_now_ns();
    if (!lane->profiled || *outcome != CL_SUCCESS || !meter_by_device(lane, command, now_ns))
        clfi_meter_add(lane->meter, command->stage, CLFI_HOST_CLOCK,
                       max_size(command->begun_ns, lane->last_end_ns), now_ns);
    lane->last_end_ns = now_ns;
    lane->ended++;

    cl->clReleaseEvent(command->event);
    if (command->opening)
        cl->clReleaseEvent(command->opening);
    command->event = command->opening = NULL;
    return true;
}
