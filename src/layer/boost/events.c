/* The event of a boosted copy is the marker that showed its turn had come. Its queue, context and
 * status are right as they are. Its type and times are answered here, for as long as the program
 * holds it. */
#include <stdlib.h>

#include "layer/boost/parts.h"
#include "layer/boost/registry.h"

struct disguise {
    cl_command_type type;
    uint64_t moving_ns;
    unsigned references;
};

static registry disguises;
static registry unset_user_events;

disguise *disguise_prepare(cl_command_type type)
{
    disguise *prepared = calloc(1, sizeof *prepared);
    /* It stands under its own address meanwhile, which keeps a place free for the marker's. */
    if (!prepared || !registry_put(&disguises, prepared, 1, prepared)) {
        free(prepared);
        return NULL;
    }
    *prepared = (disguise){.type = type, .references = 1};
    return prepared;
}

void disguise_finish(disguise *prepared, cl_event marker, uint64_t moving_ns)
{
    prepared->moving_ns = moving_ns;
    registry_lock(&disguises);
    registry_remove(&disguises, prepared);
    bool worn = marker && registry_add(&disguises, marker, 1, prepared);
    registry_unlock(&disguises);
    if (!worn)
        free(prepared);
}

static bool add_references(cl_event event, int change)
{
    if (disguises.count == 0)
        return false;
    registry_lock(&disguises);
    disguise *worn = registry_find(&disguises, event, 1);
    bool found = worn != NULL;
    if (worn && (worn->references += (unsigned)change) == 0)
        free(registry_remove(&disguises, event));
    registry_unlock(&disguises);
    return found;
}

bool disguise_retain(cl_event event)
{
    return add_references(event, 1);
}

void disguise_release(cl_event event)
{
    add_references(event, -1);
}

static cl_int CL_API_CALL retain_event(cl_event event)
{
    cl_int status = layer_next.clRetainEvent(event);
    if (status == CL_SUCCESS)
        disguise_retain(event);
    return status;
}

/* Ours goes first: after the driver's release, the handle may be another event's at once. */
static cl_int CL_API_CALL release_event(cl_event event)
{
    disguise_release(event);
    return layer_next.clReleaseEvent(event);
}

static cl_int CL_API_CALL get_event_info(cl_event event, cl_event_info name, size_t size,
                                         void *value, size_t *size_out)
{
    cl_int status = layer_next.clGetEventInfo(event, name, size, value, size_out);
    if (status != CL_SUCCESS || name != CL_EVENT_COMMAND_TYPE || !value)
        return status;
    const disguise *worn = registry_get(&disguises, event, 1);
    if (worn)
        *(cl_command_type *)value = worn->type;
    return status;
}

/* The copy began as the marker ended. Taking its length from the host's clock needs no mapping
 * between the two clocks, and cannot reach past the start of a later command. */
static cl_int CL_API_CALL get_profiling_info(cl_event event, cl_profiling_info name, size_t size,
                                             void *value, size_t *size_out)
{
    cl_int status = layer_next.clGetEventProfilingInfo(event, name, size, value, size_out);
    bool is_end = name == CL_PROFILING_COMMAND_END || name == CL_PROFILING_COMMAND_COMPLETE;
    if (status != CL_SUCCESS || !value || (!is_end && name != CL_PROFILING_COMMAND_START))
        return status;
    const disguise *worn = registry_get(&disguises, event, 1);
    if (!worn)
        return status;
    status = layer_next.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, size, value, NULL);
    if (status == CL_SUCCESS && is_end)
        *(cl_ulong *)value += worn->moving_ns;
    return status;
}

bool user_events_are_unset(void)
{
    return unset_user_events.count > 0;
}

static cl_event CL_API_CALL create_user_event(cl_context context, cl_int *status)
{
    cl_event event = layer_next.clCreateUserEvent(context, status);
    if (event)
        registry_put(&unset_user_events, event, 1, event);
    return event;
}

static cl_int CL_API_CALL set_user_event_status(cl_event event, cl_int state)
{
    if (state <= CL_COMPLETE)
        registry_take(&unset_user_events, event);
    return layer_next.clSetUserEventStatus(event, state);
}

void events_install(clfi_opencl *table)
{
    registry_init(&disguises);
    registry_init(&unset_user_events);
    table->clRetainEvent = retain_event;
    table->clReleaseEvent = release_event;
    table->clGetEventInfo = get_event_info;
    table->clGetEventProfilingInfo = get_profiling_info;
    table->clCreateUserEvent = create_user_event;
    table->clSetUserEventStatus = set_user_event_status;
}
