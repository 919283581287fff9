#include "layer/trace/parts.h"

static bool counts_pixels(call_kind kind)
{
    return kind == CALL_WRITE_IMAGE || kind == CALL_READ_IMAGE || kind == CALL_COPY_IMAGE ||
           kind == CALL_COPY_IMAGE_TO_BUFFER || kind == CALL_COPY_BUFFER_TO_IMAGE ||
           kind == CALL_FILL_IMAGE || kind == CALL_MAP_IMAGE;
}

static void describe_objects(const command *c, trace_call *call, object_facts object,
                             object_facts source)
{
    call->object = object.number;
    call->source = source.number;
    call->flags |=
        (object.is_on_host ? CALL_HOST_OBJECT : 0) | (source.is_on_host ? CALL_HOST_SOURCE : 0);
    if (counts_pixels(call->kind))
        call->bytes =
            c->call.bytes * (object.element_bytes ? object.element_bytes : source.element_bytes);
}

/* A marker or a barrier takes no time of its own, and drivers give them all sorts of times. */
static bool is_to_be_timed(const command *c, const trace_call *call)
{
    return c->state && (c->state->is_profiled || c->is_switched) && call->kind < CALL_MARKER &&
           harvest_has_room() && (recorder_mode == TIME_ALL || is_sampled(call));
}

cl_event *command_begin(command *c, cl_command_queue queue, cl_event *event)
{
    c->event = event;
    c->state = queue_find(queue);
    c->call.queue = c->state ? c->state->number : 0;
    if (c->call.flags & CALL_BLOCKING)
        harvest_before_wait(c->state);
    trace_call call = c->call;
    if (c->object)
        describe_objects(c, &call, object_find(c->object), object_find(c->source));
    call_begin(&c->host, call);
    c->is_switched = c->state && c->state->is_switched;
    c->is_timed = c->host.place.record && is_to_be_timed(c, c->host.call);
    if (c->is_switched) {
        switching_enter(c->state, queue, c->is_timed);
        c->is_timed &= c->state->is_profiled;
    }
    return c->is_timed && !c->event ? &c->own_event : c->event;
}

/* A blocking write may return as soon as its source has been read. */
static bool drains_its_queue(const command *c, const trace_call *call)
{
    return call->status == CL_SUCCESS && !c->state->is_out_of_order && (call->flags & CALL_DOWN);
}

cl_int command_end(command *c, cl_int status)
{
    trace_call *call = c->host.call;
    if (c->is_switched)
        switching_leave(c->state);
    call_returned(&c->host, status);
    if (status == CL_SUCCESS && ((c->object && !call->object) || (c->source && !call->source)))
        describe_objects(c, call, object_adopt(c->object), object_adopt(c->source));
    /* Once the event is followed, other threads may change the record. */
    c->call = *call;
    cl_event event = status != CL_SUCCESS ? NULL : c->event ? *c->event : c->own_event;
    if (event && c->state && c->host.place.record)
        event_follow(event, c->host.place, c->state, c->event != NULL, c->is_timed);
    else
        call_close(&c->host);

    if (c->state && (c->call.flags & CALL_BLOCKING))
        harvest_after_wait(c->state,
                           drains_its_queue(c, &c->call) ? drain_by(&c->call) : (drain){0},
                           c->call.end_ns);
    harvest_if_due(c->state, c->call.end_ns);
    return status;
}
