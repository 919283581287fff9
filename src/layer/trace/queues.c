/* The queues that the program holds or uses. */
#include <stdlib.h>
#include <string.h>

#include "core/os.h"
#include "layer/boost.h"
#include "layer/trace/parts.h"
#include "result/describe.h"

static handle_table queues, devices;
static _Atomic(queue_state *) states;
static atomic_uint queue_count;

static void forget_queues(void)
{
    states = NULL;
    queue_count = 0;
}

void queues_init(void)
{
    handles_init(&queues);
    handles_init(&devices);
    clfi_on_fork(forget_queues);
}

queue_state *queues_first(void)
{
    return states;
}

/* ---- Getting to know a queue ---- */

static uint32_t device_number(cl_device_id device)
{
    bool is_new;
    record_device record = {.number = handles_enumerate(&devices, key_of(device), &is_new)};
    if (!is_new)
        return record.number;
    harvest_watch_exit();
    device_record facts;
    if (device_describe(&beneath, device, &facts)) {
        memcpy(record.name, facts.name, sizeof record.name);
        memcpy(record.platform, facts.platform, sizeof record.platform);
        memcpy(record.pci, facts.pci, sizeof record.pci);
        memcpy(record.uuid, facts.uuid, sizeof record.uuid);
        write_record(RECORD_DEVICE, &record, sizeof record, NULL);
    }
    return record.number;
}

/* A queue's commands may outlive it, and keep its state until their times are read. */
static queue_state *take_state(void)
{
    for (queue_state *state = states; state; state = state->next)
        if (state->pending == 0 && !state->is_taken && !atomic_exchange(&state->is_taken, true))
            return state;
    queue_state *state = malloc(sizeof *state);
    if (!state)
        return NULL;
    *state = (queue_state){
        .next = states, .is_taken = true, .lock = BRIEF_LOCK, .switch_lock = BRIEF_LOCK};
    while (!atomic_compare_exchange_weak(&states, &state->next, state))
        ;
    return state;
}

#define ASK(queue, name, value)                                                                    \
    (beneath.clGetCommandQueueInfo(queue, name, sizeof(value), &(value), NULL) == CL_SUCCESS)

/* What stands under a new queue's handle is of an earlier one, whose end we could not see. */
queue_state *queue_adopt(cl_command_queue queue, bool is_new)
{
    cl_command_queue_properties properties;
    cl_device_id device;
    cl_context context;
    queue_state *fresh = NULL;
    if (!queue || !ASK(queue, CL_QUEUE_PROPERTIES, properties) ||
        !ASK(queue, CL_QUEUE_DEVICE, device) || !ASK(queue, CL_QUEUE_CONTEXT, context) ||
        !(fresh = take_state()))
        return NULL;
    record_queue record = {.number = ++queue_count,
                           .device = device_number(device),
                           .out_of_order =
                               (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0};
    fresh->context = context;
    fresh->number = record.number;
    fresh->references = 1;
    fresh->is_out_of_order = record.out_of_order;
    fresh->is_profiled = (properties & CL_QUEUE_PROFILING_ENABLE) != 0;
    fresh->mask = mask_of(queue);
    fresh->is_switched = fresh->mask && switching_suits(device);
    fresh->is_contended = false;

    handles_lock(&queues);
    handle_entry *entry = handles_add(&queues, key_of(queue));
    queue_state *spare = fresh;
    if (entry && (is_new || !entry->record)) {
        spare = entry->record;
        entry->record = fresh;
    }
    queue_state *state = entry ? entry->record : NULL;
    handles_unlock(&queues);
    if (state == fresh)
        write_record(RECORD_QUEUE, &record, sizeof record, NULL);
    if (spare)
        spare->is_taken = false;
    return state;
}

queue_state *queue_if_known(cl_command_queue queue)
{
    return handles_get(&queues, key_of(queue));
}

/* An extension's own function makes queues that no layer sees until they are used. */
queue_state *queue_find(cl_command_queue queue)
{
    queue_state *state = queue_if_known(queue);
    return state ? state : queue_adopt(queue, false);
}

/* ---- Counting references ---- */

static cl_int CL_API_CALL retain_queue(cl_command_queue queue)
{
    cl_int status = beneath.clRetainCommandQueue(queue);
    queue_state *state = queue_if_known(queue);
    if (state && status == CL_SUCCESS)
        state->references++;
    return status;
}

static cl_int CL_API_CALL release_queue(cl_command_queue queue)
{
    handles_lock(&queues);
    handle_entry *entry = handles_find(&queues, key_of(queue));
    queue_state *state = entry ? entry->record : NULL;
    bool is_last = state && --state->references == 0;
    if (is_last)
        handles_remove(&queues, entry);
    handles_unlock(&queues);
    if (!is_last)
        return beneath.clReleaseCommandQueue(queue);

    mask_put(queue, NULL);
    if (boost_context_is_held(state->context))
        harvest(state);
    else
        harvest_and_abandon(state);
    host_call c;
    call_begin(&c, (trace_call){.kind = CALL_RELEASE_QUEUE, .queue = state->number});
    cl_int status = call_end(&c, beneath.clReleaseCommandQueue(queue));
    harvest(state); /* some drivers finish a queue as they release it */
    state->is_taken = false;
    return status;
}

void queues_install(clfi_opencl *table)
{
    table->clRetainCommandQueue = retain_queue;
    table->clReleaseCommandQueue = release_queue;
}
