/* Waiting until a copy's turn has come: until the commands ahead of it in the caller's queue, and
 * the events in its wait list, are done. Only then may its source be read. */
#ifndef CLFERRY_COPY_GATE_H
#define CLFERRY_COPY_GATE_H

#include "copy/inspect.h"

/* Markers that were given up on. Each is held until it ends: it shows that its queue is still
 * blocked, and PoCL aborts if a command fails whose event nobody holds. */
typedef struct {
    pthread_mutex_t lock;
    _Atomic(struct clfi_pending_marker *) pending;
} clfi_gate;

typedef enum {
    CLFI_GATE_OPEN,
    CLFI_GATE_SHUT,              /* the patience ran out */
    CLFI_GATE_DEPENDENCY_FAILED, /* in the wait list of a blocking call */
    CLFI_GATE_BROKEN             /* something else went wrong */
} clfi_gate_state;

void clfi_gate_init(clfi_gate *gate);
void clfi_gate_finish(clfi_gate *gate, const clfi_opencl *cl);

/* If the gate opens, *marker is a completed event on the caller's queue. `patience_ns` is
 * CLF_WAIT_FOREVER for a blocking call. */
clfi_gate_state clfi_gate_wait(clfi_gate *gate, clf_ferry *ferry, const clfi_request *request,
                               const clfi_inspection *found, uint64_t patience_ns,
                               cl_event *marker);

#endif
