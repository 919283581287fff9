/* Waiting for events, with a timeout and without burning a core. */
#ifndef CLFERRY_WAIT_H
#define CLFERRY_WAIT_H

#include <clferry/base.h>

typedef uint32_t clf_wait_mode;
enum {
    CLF_WAIT_HYBRID = 0, /* spin for 200 microseconds, then sleep */
    CLF_WAIT_SPIN = 1,   /* the lowest latency, at the price of a core; it naps if none is free */
    CLF_WAIT_SLEEP = 2   /* late by 0.1 ms or a sixteenth of the wait, and by about 1 ms at most */
};

#define CLF_WAIT_FOREVER UINT64_MAX

/* Like clWaitForEvents: flushes the events' queues and returns once all have ended, with their
 * results visible. The events may belong to different contexts.
 *
 * Returns CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST if one of them failed, and CLF_TIMEOUT if
 * one is unfinished after timeout_ns. A timeout of 0 only looks. */
CLF_API cl_int clf_wait_for_events(cl_uint num_events, const cl_event *events, clf_wait_mode mode,
                                   uint64_t timeout_ns);

#endif
