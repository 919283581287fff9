/* What the files of the recorder offer one another. Each `init` runs once, and each `install` puts
 * that file's calls into a loader's table. */
#ifndef CLFERRY_LAYER_TRACE_PARTS_H
#define CLFERRY_LAYER_TRACE_PARTS_H

#include "core/opencl.h"
#include "layer/trace/writer.h"

/* Boost's table, which lies beneath the recorder even when it only counts. */
extern clfi_opencl beneath;

typedef enum { TIME_ALL, TIME_A_SAMPLE, TIME_WITHOUT_PROFILING } timing_mode;
extern timing_mode recorder_mode;

/* ---- calls.c: a call on the host ---- */

typedef struct {
    trace_call *call; /* the record's, or `unsaved` */
    call_place place; /* NULLs once the recording has stopped */
    trace_call unsaved;
} host_call;

/* Finds the site, and saves the call as one that has not returned. */
void call_begin(host_call *c, trace_call call);
/* The record may be added to between the first two; the third does both. */
void call_returned(host_call *c, cl_int status);
void call_close(host_call *c);
cl_int call_end(host_call *c, cl_int status);
/* Hands the status of a call that makes an object to the program, which may not have asked. */
void give_status(cl_int status, cl_int *wanted);
/* False inside a callback or another call, where the driver may hold locks of its own. */
bool may_query_events(void);

/* ---- profiling.c: making queues ---- */

/* What a queue shows in place of the profiling that we turned on; NULL for any other queue. Queues
 * share them and none is freed, since an event may outlive its queue's last release. */
typedef struct queue_mask queue_mask;

void profiling_init(void);
void profiling_install(clfi_opencl *table);
const queue_mask *mask_of(cl_command_queue queue);
void mask_put(cl_command_queue queue, const queue_mask *mask);

/* ---- queues.c and contexts.c ---- */

typedef struct followed_event followed_event;

/* What a wait has shown about a queue: that the commands are over which were enqueued before a
 * certain call began, and that call's own. */
typedef struct {
    uint64_t begin_ns;
    uint32_t thread;
    uint64_t seen_ns; /* 0 if it showed nothing */
} drain;

static inline drain drain_by(const trace_call *call)
{
    return (drain){call->begin_ns, call->thread, call->end_ns};
}

/* Never freed, only reused, so a stale pointer to one does no harm. */
typedef struct queue_state {
    struct queue_state *next;
    _Atomic(cl_context) context;
    _Atomic uint32_t number;
    atomic_uint references; /* the program's */
    atomic_bool is_taken, is_out_of_order, is_profiled;
    _Atomic(const queue_mask *) mask;

    /* Whether we turn its profiling on and off, and what switching.c needs for that. */
    atomic_bool is_switched;
    pthread_mutex_t switch_lock;
    atomic_uint open_commands;
    bool is_contended;

    /* The commands whose times are still to be read, the oldest first. */
    pthread_mutex_t lock;
    followed_event *first, *last;
    drain drained;
    _Atomic uint64_t waited_ns;
    unsigned brisk_waits;       /* in a row */
    atomic_uint pending, added; /* the second, since the last harvest */
    atomic_uint harvests_asked;
} queue_state;

void queues_init(void);
void queues_install(clfi_opencl *table);
/* NULL if it is no queue. The first is for one that has just been made, or is seen first. */
queue_state *queue_adopt(cl_command_queue queue, bool is_new);
queue_state *queue_find(cl_command_queue queue);
queue_state *queue_if_known(cl_command_queue queue);
queue_state *queues_first(void);

void trace_contexts_install(clfi_opencl *table);

/* ---- switching.c: profiling only the commands that are timed ---- */

bool switching_suits(cl_device_id device);
/* Around each command on a queue that is switched. In between, `is_profiled` holds still. */
void switching_enter(queue_state *state, cl_command_queue queue, bool wants_times);
void switching_leave(queue_state *state);

/* ---- events.c: the events of commands, ours and the program's ---- */

struct followed_event {
    followed_event *next; /* among its queue's pending commands */
    cl_event event;
    call_place place;
    queue_state *queue;
    const queue_mask *mask; /* its queue's */
    unsigned references;    /* the program's, if it is in the table */
    bool is_in_table, is_pending, was_unfinished;
};

void trace_events_init(void);
void trace_events_install(clfi_opencl *table);
/* For a command that the driver took. It owns the event, unless the program asked for it. */
void event_follow(cl_event event, call_place place, queue_state *queue, bool is_programs,
                  bool is_timed);
/* Once a pending command's times have been read, or given up. */
void event_settle(followed_event *followed);
/* NULL if it is not known. `once_over` may be NULL; it gets what the command's end would show. */
queue_state *queue_of_event(cl_event event, drain *once_over);

/* ---- outcome.c: asking the driver about one command ---- */

bool is_complete(const followed_event *followed);
/* Saves its times or its failure; false if it is unfinished. `seen_ns` is 0, or a time by which it
 * is known to have been over. */
bool read_outcome(followed_event *followed, uint64_t seen_ns, bool insists);

/* ---- harvest.c: when that is done. A queue may be NULL. ---- */

void harvest_init(void);
void harvest_watch_exit(void);
bool harvest_has_room(void);
void harvest_add(followed_event *followed);
void harvest(queue_state *queue);
void harvest_before_wait(queue_state *queue);
void harvest_after_wait(queue_state *queue, drain shown, uint64_t now_ns);
/* Catches up with what that has put off. */
void harvest_leftovers(void);
/* After any call that enqueues or waits. */
void harvest_if_due(queue_state *queue, uint64_t now_ns);
void harvest_all(void);
/* Also lets go of the unfinished commands. */
void harvest_and_abandon(queue_state *queue);

/* ---- sampling.c ---- */

/* Whether the light modes time this command. */
bool is_sampled(const trace_call *call);

/* ---- objects.c: memory objects, SVM, and their maps ---- */

typedef struct {
    uint32_t number;        /* 0 if it is not known */
    uint32_t element_bytes; /* of an image */
    uint64_t bytes;
    bool is_on_host;
} object_facts;

void objects_init(void);
void objects_install(clfi_opencl *table);
object_facts object_find(cl_mem object);
object_facts svm_find(const void *address);
/* For an object that has just been made. Without `known`, the driver is asked about it. */
object_facts object_add(cl_mem object, const object_facts *known);
/* For one that the driver has just accepted, and that an extension may have made. */
object_facts object_adopt(cl_mem object);
/* A map is of an object, or of SVM if that is NULL. Its unmap gets the same bytes and direction. */
void map_remember(cl_mem object, const void *address, const trace_call *map);
void map_recall(cl_mem object, const void *address, trace_call *unmap);

/* ---- commands.c: what all commands share ---- */

typedef struct {
    /* The caller fills in these. For a command on an image, it gives the bytes in pixels. */
    trace_call call;
    cl_mem object, source;

    host_call host;
    cl_event *event;
    queue_state *state;
    cl_event own_event;
    bool is_timed, is_switched;
} command;

/* Returns the event argument for the driver. */
cl_event *command_begin(command *c, cl_command_queue queue, cl_event *event);
/* Leaves a copy of the record in `c->call`. */
cl_int command_end(command *c, cl_int status);

/* Most commands take a queue first and these last. ENQUEUE makes and records such a call. */
#define WAITS_AND_EVENT cl_uint wait_count, const cl_event *wait_list, cl_event *event
#define ENQUEUE(c, function, ...)                                                                  \
    command_end(&(c), beneath.function(queue, __VA_ARGS__, wait_count, wait_list,                  \
                                       command_begin(&(c), queue, event)))

/* ---- The other calls ---- */

void trace_creation_install(clfi_opencl *table);
void kernels_init(void);
void kernels_install(clfi_opencl *table);
void transfers_install(clfi_opencl *table);
void maps_install(clfi_opencl *table);
void waits_install(clfi_opencl *table);

static inline uint64_t volume_of(const size_t *region)
{
    return region ? (uint64_t)region[0] * region[1] * region[2] : 0;
}

static inline bool lives_on_host(cl_mem_flags flags)
{
    return flags & (CL_MEM_ALLOC_HOST_PTR | CL_MEM_USE_HOST_PTR);
}

static inline uint16_t blocking_flag(cl_bool blocking)
{
    return blocking ? CALL_BLOCKING : 0;
}

#endif
