/* Pieces wait in one circular queue, an entry each. A taker first claims one of `available`, then
 * draws a ticket, which names its entry. So taking needs no lock and no retry, and a thread holds a
 * piece only while it is copying it. */
#include "copy/workers.h"

#include <clferry/engine.h>
#include <string.h>

#include "core/error.h"
#include "core/host.h"
#include "core/os.h"
#include "core/pause.h"
#include "core/settings.h"

enum { QUEUE_ENTRIES = 4096, DEFAULT_THREAD_CAP = 15, FEW_WORKERS = 4, PIECES_A_BATCH = 28 };

#define SMALLEST_PIECE (16 * KIB)
#define LARGEST_PIECE (256 * KIB)
#define BYTES_A_WORKER (32 * KIB)
/* Long enough to bridge the gap between two chunks, or two copies in a row. */
#define LINGER (200 * MICROSECOND)
#define SLOW_BATCH (100 * MICROSECOND)
#define RETRY_START_AFTER SECOND

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the groups must not share cache lines
static struct {
    _Alignas(CACHE_LINE) atomic_long available; /* dips below zero while a taker backs off */
    atomic_size_t next_ticket;
    atomic_bool stopping;

    _Alignas(CACHE_LINE) _Atomic(clfi_batch *) entries[QUEUE_ENTRIES];

    _Alignas(CACHE_LINE) pthread_mutex_t queue_lock;
    size_t tickets_issued;
    unsigned sleeping; /* less those that have been posted for */
    clfi_semaphore alarm;
    atomic_uint running;
    atomic_bool linger;
    atomic_int numa_node;

    _Alignas(CACHE_LINE) pthread_mutex_t life_lock; /* taken before queue_lock */
    unsigned references;
    atomic_uint started;
    atomic_uint start_failures;
    uint64_t no_start_before_ns;
    pthread_t threads[CLFI_MAX_THREADS];
} crew = {.queue_lock = PTHREAD_MUTEX_INITIALIZER, .life_lock = PTHREAD_MUTEX_INITIALIZER};

static atomic_uint thread_limit; /* 0 until it is first needed */

/* ---- Taking pieces ---- */

static void copy_piece(clfi_batch *batch, size_t index)
{
    size_t start = index * batch->piece_bytes;
    clfi_move_part(&batch->move, start, min_size(batch->piece_bytes, batch->move.bytes - start));
    /* The batch may be gone the moment that this reaches zero. */
    atomic_fetch_sub_explicit(&batch->pieces_left, 1, memory_order_release);
}

static bool take_piece(void)
{
    if (atomic_load_explicit(&crew.available, memory_order_relaxed) <= 0)
        return false;
    if (atomic_fetch_sub(&crew.available, 1) <= 0) {
        atomic_fetch_add(&crew.available, 1);
        return false;
    }
    size_t ticket = atomic_fetch_add(&crew.next_ticket, 1);
    clfi_batch *batch = atomic_exchange(&crew.entries[ticket % QUEUE_ENTRIES], NULL);
    copy_piece(batch, ticket - batch->first_ticket);
    return true;
}

static void sleep_until_woken(void)
{
    pthread_mutex_lock(&crew.queue_lock);
    bool idle = crew.available <= 0 && !crew.stopping;
    crew.sleeping += idle;
    pthread_mutex_unlock(&crew.queue_lock);
    if (!idle)
        return;
    crew.running--;
    clfi_semaphore_wait(&crew.alarm);
    crew.running++;
}

static void *work(void *unused)
{
    (void)unused;
    int numa_node = -1;
    uint64_t idle_since = 0;
    crew.running++;
    while (!crew.stopping) {
        if (take_piece()) {
            idle_since = 0;
            continue;
        }
        uint64_t now = clfi_now_ns();
        if (idle_since == 0)
            idle_since = now;
        if (crew.linger && now - idle_since < LINGER) {
            clfi_idle_pause(now - idle_since);
            continue;
        }
        sleep_until_woken();
        idle_since = 0;
        if (numa_node != crew.numa_node) {
            numa_node = crew.numa_node;
            clfi_host_run_near(numa_node, crew.started);
        }
    }
    crew.running--;
    return NULL;
}

bool clfi_workers_help_or_pause(clf_wait_mode mode, uint64_t waited_ns)
{
    bool should_help = crew.running < FEW_WORKERS || waited_ns > SLOW_BATCH ||
                       mode == CLF_WAIT_SLEEP || clfi_cores_are_crowded();
    if (should_help && take_piece())
        return true;
    clfi_wait_pause(mode, waited_ns);
    return false;
}

void clfi_workers_finish(clfi_batch *batch, clf_wait_mode mode)
{
    for (uint64_t idle_since = clfi_now_ns(); !clfi_batch_done(batch);)
        if (take_piece())
            idle_since = clfi_now_ns();
        else
            clfi_wait_pause(mode, clfi_now_ns() - idle_since);
}

/* ---- Handing out pieces ---- */

/* Lets go of the queue's lock first, since the post is a system call. */
static void unlock_and_wake(unsigned wanted)
{
    unsigned awake = crew.started - crew.sleeping;
    unsigned count = wanted > awake ? (unsigned)min_size(wanted - awake, crew.sleeping) : 0;
    crew.sleeping -= count;
    pthread_mutex_unlock(&crew.queue_lock);
    if (count > 0)
        clfi_semaphore_post(&crew.alarm, (int)count);
}

static void lock_for(const clfi_demand *demand)
{
    pthread_mutex_lock(&crew.queue_lock);
    bool linger = demand->wait_mode != CLF_WAIT_SLEEP;
    if (crew.linger != linger)
        crew.linger = linger;
    if (crew.numa_node != demand->numa_node)
        crew.numa_node = demand->numa_node;
}

void clfi_workers_wake(const clfi_demand *demand)
{
    lock_for(demand);
    unlock_and_wake(crew.linger ? demand->workers : 0);
}

void clfi_workers_submit(clfi_batch *batch, const clfi_demand *demand)
{
    size_t bytes = batch->move.bytes;
    batch->piece_bytes =
        clamp_size(round_up(bytes / PIECES_A_BATCH, 4 * KIB), SMALLEST_PIECE, LARGEST_PIECE);
    size_t pieces = divide_up(bytes, batch->piece_bytes);
    atomic_store_explicit(&batch->pieces_left, pieces, memory_order_relaxed);

    lock_for(demand);
    batch->first_ticket = crew.tickets_issued;
    size_t queued = 0;
    for (; queued < pieces; queued++) {
        _Atomic(clfi_batch *) *entry =
            &crew.entries[(batch->first_ticket + queued) % QUEUE_ENTRIES];
        if (atomic_load_explicit(entry, memory_order_acquire))
            break;
        atomic_store_explicit(entry, batch, memory_order_release);
    }
    crew.tickets_issued += queued;
    crew.available += (long)queued;
    unlock_and_wake(demand->workers);

    /* The queue is full only when the workers are far behind. */
    for (size_t index = queued; index < pieces; index++)
        copy_piece(batch, index);
}

/* ---- Starting and stopping ---- */

cl_int clf_engine_set_thread_limit(uint32_t threads)
{
    if (threads > CLFI_MAX_THREADS)
        return CLFI_FAIL(CL_INVALID_VALUE, "%u threads are more than the limit of %d", threads,
                         CLFI_MAX_THREADS);
    thread_limit = threads;
    return CL_SUCCESS;
}

unsigned clfi_workers_thread_limit(void)
{
    unsigned limit = thread_limit;
    if (limit > 0)
        return limit;
    clfi_settings settings;
    clfi_settings_read(&settings);
    /* Where there are cores to spare, one is left to the driver's threads. */
    unsigned cores = clfi_host_cores();
    unsigned by_default = settings.threads
                              ? settings.threads
                              : (unsigned)min_size(cores - (cores > 4), DEFAULT_THREAD_CAP);
    return atomic_compare_exchange_strong(&thread_limit, &limit, by_default) ? by_default : limit;
}

unsigned clfi_workers_started(void)
{
    return crew.started;
}

unsigned clfi_workers_start_failures(void)
{
    return crew.start_failures;
}

unsigned clfi_workers_start_for(size_t bytes)
{
    unsigned wanted = (unsigned)min_size(bytes / BYTES_A_WORKER, clfi_workers_thread_limit() - 1);
    if (crew.started >= wanted)
        return wanted;
    pthread_mutex_lock(&crew.life_lock);
    while (crew.started < wanted && clfi_now_ns() >= crew.no_start_before_ns) {
        /* Counted first: the new thread may be asleep, and so subtracted, before we go on. */
        if (!clfi_thread_start(&crew.threads[crew.started++], "clferry", work, NULL)) {
            crew.started--;
            crew.start_failures++;
            crew.no_start_before_ns = clfi_now_ns() + RETRY_START_AFTER;
        }
    }
    pthread_mutex_unlock(&crew.life_lock);
    return (unsigned)min_size(wanted, crew.started);
}

static void forget_parents_threads(void)
{
    memset(&crew, 0, sizeof crew);
    pthread_mutex_init(&crew.queue_lock, NULL);
    pthread_mutex_init(&crew.life_lock, NULL);
}

static void watch_forks(void)
{
    clfi_on_fork(forget_parents_threads);
}

void clfi_workers_retain(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&crew.life_lock);
    crew.references++;
    pthread_mutex_unlock(&crew.life_lock);
}

void clfi_workers_release(void)
{
    pthread_mutex_lock(&crew.life_lock);
    if (--crew.references == 0) {
        pthread_mutex_lock(&crew.queue_lock);
        crew.stopping = true;
        unlock_and_wake(crew.started);
        for (unsigned i = 0; i < crew.started; i++)
            pthread_join(crew.threads[i], NULL);
        crew.started = 0;
        crew.no_start_before_ns = 0;
        crew.stopping = false;
    }
    pthread_mutex_unlock(&crew.life_lock);
}
