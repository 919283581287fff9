/* On NVIDIA a profiling queue slows each small blocking read by a third, even without an event.
 * That driver still has OpenCL 1.0's call to switch profiling, so the light mode has it on only for
 * the commands that it times. Other drivers may leave that call's entry NULL. */
#include <string.h>

#include "layer/trace/parts.h"
#include "result/describe.h"

bool switching_suits(cl_device_id device)
{
    cl_platform_id platform;
    char name[32] = "";
    if (recorder_mode == TIME_A_SAMPLE &&
        beneath.clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL) ==
            CL_SUCCESS)
        platform_read_name(&beneath, platform, name, sizeof name);
    return strcmp(name, "NVIDIA CUDA") == 0;
}

/* The call is not thread-safe, so it is never made beside a command. Once commands have met on a
 * queue, it may be idle too seldom to switch in time, and stays on. */
void switching_enter(queue_state *state, cl_command_queue queue, bool wants_times)
{
    pthread_mutex_lock(&state->switch_lock);
    bool is_alone = state->open_commands++ == 0;
    state->is_contended |= !is_alone;
    bool on = wants_times || state->is_contended;
    if (is_alone && on != state->is_profiled &&
        beneath.clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, on, NULL) == CL_SUCCESS)
        state->is_profiled = on;
    pthread_mutex_unlock(&state->switch_lock);
}

void switching_leave(queue_state *state)
{
    state->open_commands--;
}
