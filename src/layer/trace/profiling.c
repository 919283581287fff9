/* We turn profiling on for the program's queues, and answer queries as if we had not. */
#include <stdlib.h>
#include <string.h>

#include "layer/trace/parts.h"

enum { MOST_PROPERTIES = 64 };

struct queue_mask {
    const queue_mask *next;
    size_t bytes;
    cl_queue_properties list[MOST_PROPERTIES]; /* the program's */
};

static const queue_mask without_a_list;
static _Atomic(const queue_mask *) all_masks = &without_a_list;
static handle_table masked; /* queues, each with its mask */

void profiling_init(void)
{
    handles_init(&masked);
}

/* ---- Masks ---- */

static const queue_mask *mask_showing(const cl_queue_properties *list, size_t bytes)
{
    if (!list)
        return &without_a_list;
    for (const queue_mask *known = all_masks; known; known = known->next)
        if (known->bytes == bytes && memcmp(known->list, list, bytes) == 0)
            return known;
    queue_mask *made = malloc(sizeof *made);
    if (!made)
        return &without_a_list;
    *made = (queue_mask){.next = all_masks, .bytes = bytes};
    memcpy(made->list, list, bytes);
    while (!atomic_compare_exchange_weak(&all_masks, &made->next, made))
        ;
    return made;
}

const queue_mask *mask_of(cl_command_queue queue)
{
    return handles_get(&masked, key_of(queue));
}

void mask_put(cl_command_queue queue, const queue_mask *mask)
{
    handles_lock(&masked);
    handle_entry *entry =
        mask ? handles_add(&masked, key_of(queue)) : handles_find(&masked, key_of(queue));
    if (entry && mask)
        entry->record = (void *)mask;
    else if (entry)
        handles_remove(&masked, entry);
    handles_unlock(&masked);
}

/* ---- Creating ---- */

static bool gets_profiling(cl_command_queue_properties properties)
{
    return recorder_mode != TIME_WITHOUT_PROFILING && !file_has_stopped() &&
           !(properties & (CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_ON_DEVICE));
}

static void end_creation(host_call *c, cl_command_queue queue, cl_int status,
                         const queue_mask *mask)
{
    call_returned(c, status);
    if (status == CL_SUCCESS) {
        mask_put(queue, mask);
        const queue_state *state = queue_adopt(queue, true);
        c->call->queue = state ? state->number : 0;
    }
    call_close(c);
}

/* If the driver refuses what we changed, it is asked again as the program asked. */
static cl_command_queue CL_API_CALL create_queue(cl_context context, cl_device_id device,
                                                 cl_command_queue_properties properties,
                                                 cl_int *status_out)
{
    host_call c;
    call_begin(&c, (trace_call){.kind = CALL_CREATE_QUEUE});
    cl_int status = CL_SUCCESS;
    cl_command_queue queue = NULL;
    if (gets_profiling(properties))
        queue = beneath.clCreateCommandQueue(context, device,
                                             properties | CL_QUEUE_PROFILING_ENABLE, &status);
    const queue_mask *mask = queue ? &without_a_list : NULL;
    if (!queue)
        queue = beneath.clCreateCommandQueue(context, device, properties, &status);
    end_creation(&c, queue, status, mask);
    give_status(status, status_out);
    return queue;
}

/* Returns the bytes of the given list, or SIZE_MAX if it is to stay as it is. */
static size_t add_profiling(const cl_queue_properties *given,
                            cl_queue_properties changed[MOST_PROPERTIES])
{
    size_t length = 0;
    cl_queue_properties *bits = NULL;
    for (; given && given[length]; length += 2) {
        if (length + 5 > MOST_PROPERTIES)
            return SIZE_MAX;
        memcpy(&changed[length], &given[length], 2 * sizeof *given);
        if (given[length] == CL_QUEUE_PROPERTIES)
            bits = &changed[length + 1];
    }
    if (!bits) {
        changed[length] = CL_QUEUE_PROPERTIES;
        bits = &changed[length + 1];
    }
    if (!gets_profiling(*bits))
        return SIZE_MAX;
    *bits |= CL_QUEUE_PROFILING_ENABLE;
    return given ? (length + 1) * sizeof *given : 0;
}

/* Drivers differ on whether an empty list comes back as its terminator or as nothing. */
static size_t bytes_of_empty_list(cl_context context, cl_device_id device)
{
    static const cl_queue_properties empty[] = {0};
    size_t bytes = sizeof empty;
    cl_command_queue probe =
        beneath.clCreateCommandQueueWithProperties(context, device, empty, NULL);
    if (probe) {
        beneath.clGetCommandQueueInfo(probe, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &bytes);
        beneath.clReleaseCommandQueue(probe);
    }
    return bytes > 0 ? sizeof empty : 0;
}

static cl_command_queue CL_API_CALL create_queue_with_properties(cl_context context,
                                                                 cl_device_id device,
                                                                 const cl_queue_properties *given,
                                                                 cl_int *status_out)
{
    host_call c;
    call_begin(&c, (trace_call){.kind = CALL_CREATE_QUEUE});
    cl_int status = CL_SUCCESS;
    cl_command_queue queue = NULL;
    cl_queue_properties changed[MOST_PROPERTIES] = {0};
    size_t bytes = add_profiling(given, changed);
    if (bytes != SIZE_MAX)
        queue = beneath.clCreateCommandQueueWithProperties(context, device, changed, &status);
    if (queue && given && !*given)
        bytes = bytes_of_empty_list(context, device);
    const queue_mask *mask = queue ? mask_showing(given, bytes) : NULL;
    if (!queue)
        queue = beneath.clCreateCommandQueueWithProperties(context, device, given, &status);
    end_creation(&c, queue, status, mask);
    give_status(status, status_out);
    return queue;
}

/* ---- OpenCL 1.0's way to change a queue ---- */

/* Profiling that we turned on stays ours until the program asks for it. */
static cl_int CL_API_CALL set_queue_property(cl_command_queue queue,
                                             cl_command_queue_properties properties, cl_bool enable,
                                             cl_command_queue_properties *old)
{
    cl_command_queue_properties hidden = mask_of(queue) ? CL_QUEUE_PROFILING_ENABLE : 0;
    if (!enable)
        properties &= ~hidden;
    cl_int status = beneath.clSetCommandQueueProperty(queue, properties, enable, old);
    if (status != CL_SUCCESS)
        return status;
    if (old)
        *old &= ~hidden;
    queue_state *state = queue_if_known(queue);
    if (state && enable && (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
        state->is_out_of_order = true;
    if (state && (properties & CL_QUEUE_PROFILING_ENABLE)) {
        mask_put(queue, NULL);
        state->mask = NULL;
        state->is_switched = false;
        state->is_profiled = enable;
    }
    return CL_SUCCESS;
}

/* ---- Queries ---- */

static cl_int answer_properties(const queue_mask *mask, size_t size, void *value, size_t *size_out)
{
    if (value && size < mask->bytes)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, mask->list, mask->bytes);
    if (size_out)
        *size_out = mask->bytes;
    return CL_SUCCESS;
}

static cl_int CL_API_CALL get_queue_info(cl_command_queue queue, cl_command_queue_info name,
                                         size_t size, void *value, size_t *size_out)
{
    const queue_mask *mask = mask_of(queue);
    size_t unused;
    if (name == CL_QUEUE_REFERENCE_COUNT) /* some drivers count a queue's events */
        harvest(queue_if_known(queue));
    if (name == CL_QUEUE_PROPERTIES_ARRAY && mask &&
        beneath.clGetCommandQueueInfo(queue, name, 0, NULL, &unused) == CL_SUCCESS)
        return answer_properties(mask, size, value, size_out);
    cl_int status = beneath.clGetCommandQueueInfo(queue, name, size, value, size_out);
    if (name == CL_QUEUE_PROPERTIES && mask && status == CL_SUCCESS && value)
        *(cl_command_queue_properties *)value &= ~(cl_bitfield)CL_QUEUE_PROFILING_ENABLE;
    return status;
}

void profiling_install(clfi_opencl *table)
{
    table->clCreateCommandQueue = create_queue;
    table->clCreateCommandQueueWithProperties = create_queue_with_properties;
    table->clSetCommandQueueProperty = set_queue_property;
    table->clGetCommandQueueInfo = get_queue_info;
}
