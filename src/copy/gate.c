#include "copy/gate.h"

#include <stdlib.h>

#include "core/wait.h"

typedef struct clfi_pending_marker {
    struct clfi_pending_marker *next;
    cl_command_queue queue;
    cl_event event;
} pending_marker;

void clfi_gate_init(clfi_gate *gate)
{
    pthread_mutex_init(&gate->lock, NULL);
    gate->pending = NULL;
}

void clfi_gate_finish(clfi_gate *gate, const clfi_opencl *cl)
{
    for (pending_marker *marker = gate->pending, *next; marker; marker = next) {
        next = marker->next;
        cl->clReleaseEvent(marker->event);
        free(marker);
    }
    pthread_mutex_destroy(&gate->lock);
}

static void add_pending(clfi_gate *gate, pending_marker *marker)
{
    pthread_mutex_lock(&gate->lock);
    marker->next = gate->pending;
    gate->pending = marker;
    pthread_mutex_unlock(&gate->lock);
}

/* Also lets go of the markers that have ended. The driver is asked outside the lock. */
static bool is_known_blocked(clfi_gate *gate, const clfi_opencl *cl, cl_command_queue queue)
{
    if (!gate->pending)
        return false;
    pthread_mutex_lock(&gate->lock);
    pending_marker *marker = atomic_exchange(&gate->pending, NULL);
    pthread_mutex_unlock(&gate->lock);

    bool blocked = false;
    for (pending_marker *next; marker; marker = next) {
        next = marker->next;
        cl_int outcome;
        if (clfi_event_ended(cl, marker->event, &outcome)) {
            cl->clReleaseEvent(marker->event);
            free(marker);
        } else {
            blocked |= marker->queue == queue;
            add_pending(gate, marker);
        }
    }
    return blocked;
}

static void give_up_on(clfi_gate *gate, const clfi_opencl *cl, cl_command_queue queue,
                       cl_event event)
{
    pending_marker *marker = malloc(sizeof *marker);
    if (!marker) {
        cl->clReleaseEvent(event);
        return;
    }
    *marker = (pending_marker){NULL, queue, event};
    add_pending(gate, marker);
}

static cl_int state_of(const clfi_opencl *cl, cl_event event)
{
    cl_int state = CL_QUEUED;
    cl->clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    return state;
}

static bool waits_for_user(const clfi_opencl *cl, const clfi_request *request)
{
    for (cl_uint i = 0; i < request->wait_count; i++) {
        cl_command_type type = CL_COMMAND_USER;
        cl->clGetEventInfo(request->wait_list[i], CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL);
        if (type == CL_COMMAND_USER && state_of(cl, request->wait_list[i]) != CL_COMPLETE)
            return true;
    }
    return false;
}

static bool dependency_failed(const clfi_opencl *cl, const clfi_request *request)
{
    for (cl_uint i = 0; i < request->wait_count; i++)
        if (state_of(cl, request->wait_list[i]) < 0)
            return true;
    return false;
}

static cl_int enqueue_marker(const clfi_opencl *cl, const clfi_request *request,
                             const clfi_inspection *found, cl_event *marker)
{
    if (!found->out_of_order)
        return cl->clEnqueueMarkerWithWaitList(request->queue, request->wait_count,
                                               request->wait_list, marker);
    /* This one may be given up on, so it must touch nothing, and may wait for too much. The wait
     * list is done already. */
    if (!request->blocking)
        return cl->clEnqueueMarkerWithWaitList(request->queue, 0, NULL, marker);
    /* Out of order, no stand-in waits for just what the copy would: PoCL's marker waits for every
     * earlier command, and Intel's marker and NVIDIA's migration pass barriers. So the copy's own
     * last element goes ahead. */
    const clfi_shape *shape = &found->shape;
    clfi_box last =
        clfi_shape_next_box(shape, shape->bytes - shape->element_bytes, shape->element_bytes);
    clfi_request how = *request;
    how.blocking = CL_FALSE;
    how.event = marker;
    return clfi_shape_enqueue(cl, shape, &last, NULL, &how);
}

/* What can be learnt without putting a marker in the queue. */
static clfi_gate_state look_ahead(clf_ferry *ferry, const clfi_request *request,
                                  uint64_t patience_ns)
{
    const clfi_opencl *cl = ferry->cl;
    if (waits_for_user(cl, request))
        return CLFI_GATE_SHUT;
    cl_int status = clfi_wait(cl, request->wait_count, request->wait_list, ferry->params.wait_mode,
                              patience_ns);
    if (status == CL_SUCCESS)
        return CLFI_GATE_OPEN;
    return status == CLF_TIMEOUT ? CLFI_GATE_SHUT : CLFI_GATE_BROKEN;
}

clfi_gate_state clfi_gate_wait(clfi_gate *gate, clf_ferry *ferry, const clfi_request *request,
                               const clfi_inspection *found, uint64_t patience_ns, cl_event *marker)
{
    const clfi_opencl *cl = ferry->cl;
    bool bounded = patience_ns != CLF_WAIT_FOREVER;
    bool blocked = is_known_blocked(gate, cl, request->queue);
    if (bounded) {
        uint64_t start = clfi_now_ns();
        clfi_gate_state ahead = blocked ? CLFI_GATE_SHUT : look_ahead(ferry, request, patience_ns);
        if (ahead != CLFI_GATE_OPEN)
            return ahead;
        uint64_t waited = clfi_now_ns() - start;
        patience_ns -= waited < patience_ns ? waited : patience_ns;
    }
    if (enqueue_marker(cl, request, found, marker) != CL_SUCCESS)
        return CLFI_GATE_BROKEN;

    /* A blocking call waits the way that the driver's would have, unless asked to sleep. */
    clf_wait_mode mode = ferry->params.wait_mode;
    cl_int status = bounded || mode == CLF_WAIT_SLEEP ? clfi_wait(cl, 1, marker, mode, patience_ns)
                                                      : cl->clWaitForEvents(1, marker);
    /* It may use the caller's memory, so it must not outlive a blocking call. */
    if (!bounded && status != CL_SUCCESS && state_of(cl, *marker) > CL_COMPLETE &&
        !dependency_failed(cl, request))
        status = clfi_wait(cl, 1, marker, mode, CLF_WAIT_FOREVER);
    /* Some drivers run a command whose dependency failed, and some waits hide a failure. */
    bool failed = dependency_failed(cl, request);
    if (!failed && status == CL_SUCCESS && state_of(cl, *marker) == CL_COMPLETE)
        return CLFI_GATE_OPEN;
    give_up_on(gate, cl, request->queue, *marker);
    if (failed && request->blocking)
        return CLFI_GATE_DEPENDENCY_FAILED;
    return status == CLF_TIMEOUT ? CLFI_GATE_SHUT : CLFI_GATE_BROKEN;
}
