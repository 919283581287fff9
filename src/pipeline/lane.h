/* One of a pipeline's in-order queues, and the commands that are under way on it. */
#ifndef CLFERRY_PIPELINE_LANE_H
#define CLFERRY_PIPELINE_LANE_H

#include "core/ferry.h"
#include "pipeline/meter.h"

typedef struct {
    const clfi_opencl *cl;
    cl_command_queue queue;
    clfi_meter *meter;
    bool profiled;
    uint64_t issued, ended; /* commands */
    uint64_t last_end_ns;
} clfi_lane;

typedef struct {
    clf_stage stage;
    uint64_t begun_ns;
    cl_event event;   /* NULL once it has ended */
    cl_event opening; /* if not NULL, the work is timed from this marker */
    uint64_t ticket;
} clfi_command;

cl_int clfi_lane_open(clfi_lane *lane, clf_ferry *ferry, clfi_meter *meter, bool profiled);
void clfi_lane_close(clfi_lane *lane);

/* Takes over a command that has just been enqueued, with its event, and starts it. It must be
 * polled to its end even if this fails. */
cl_int clfi_lane_issue(clfi_lane *lane, clfi_command *command);

/* Whether the command has ended, so that the device no longer touches its memory. If it has,
 * *outcome says how, and its events are released. */
bool clfi_lane_poll(clfi_lane *lane, clfi_command *command, cl_int *outcome);

#endif
