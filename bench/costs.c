/* What the library costs: a hit in a pool or a cache, pinned memory, and CPU time while waiting. */
#include <stdio.h>

#include "core/os.h"
#include "core/units.h"
#include "transfer.h"

enum { HITS = 1000000, COPIES_TO_FILL_A_RING = 16 };
#define WATCH_FOR (500 * MILLISECOND)
/* The driver's own threads wake now and then, so an idle process never reads exactly zero. */
#define IDLE_PERCENT 0.1

static void print_hit(const char *name, double start)
{
    double ns = (bench_seconds() - start) / HITS * 1e9;
    printf("| a %s hit, acquire and release together | %.0f ns | 200 ns %s |\n", name, ns,
           bench_verdict(ns < 200));
}

static void time_hits(clf_ferry *ferry)
{
    clf_pool *pool;
    clf_cache *cache;
    void *memory;
    cl_mem buffer;
    double start = 0;
    bench_require(clf_pool_create(ferry, NULL, &pool), "clf_pool_create");
    bench_require(clf_cache_create(ferry, NULL, &cache), "clf_cache_create");
    for (int i = -1; i < HITS; i++) { /* the first is the miss */
        start = i == 0 ? bench_seconds() : start;
        bench_require(clf_pool_acquire(pool, MIB, &memory), "clf_pool_acquire");
        bench_require(clf_pool_release(pool, memory, 0, NULL), "clf_pool_release");
    }
    print_hit("pool", start);
    for (int i = -1; i < HITS; i++) {
        start = i == 0 ? bench_seconds() : start;
        bench_require(clf_cache_acquire(cache, MIB, &buffer), "clf_cache_acquire");
        bench_require(clf_cache_release(cache, buffer, 0, NULL), "clf_cache_release");
    }
    print_hit("cache", start);
    clf_cache_destroy(cache);
    clf_pool_destroy(pool);
}

static double percent_of_a_core(uint64_t cpu_at_start)
{
    return 100.0 * (double)(clfi_process_cpu_ns() - cpu_at_start) / (double)WATCH_FOR;
}

static void measure_rings_and_idling(bench *b, clf_ferry *ferry)
{
    for (int upload = 0; upload < 2; upload++) {
        transfer t;
        transfer_open(&t, b,
                      &(transfer_spec){.planes = {{AS_BUFFER, 256 * MIB, 1, 0}}, .upload = upload});
        for (int i = 0; i < COPIES_TO_FILL_A_RING; i++)
            transfer_time(&t, (method){ferry, NULL});
        transfer_close(&t);
    }
    clf_counters counters = CLF_COUNTERS_INIT;
    bench_require(clf_get_counters(ferry, &counters), "clf_get_counters");
    printf("| the rings, up and down | %zu and %zu MiB | 64 MiB each %s |\n",
           (size_t)counters.upload_ring_bytes / MIB, (size_t)counters.download_ring_bytes / MIB,
           bench_verdict(max_size(counters.upload_ring_bytes, counters.download_ring_bytes) <=
                         64 * MIB));

    clfi_sleep_ns(10 * MILLISECOND);
    uint64_t cpu = clfi_process_cpu_ns();
    clfi_sleep_ns(WATCH_FOR);
    double percent = percent_of_a_core(cpu);
    printf("| the idle process, the driver's threads included | %.2f%% of a core | none %s |\n",
           percent, bench_verdict(percent < IDLE_PERCENT));
}

static void measure_sleeping_wait(const bench *b)
{
    cl_int status;
    cl_event held;
    cl_event gate = clCreateUserEvent(b->context, &status);
    bench_require(status, "clCreateUserEvent");
    bench_require(clEnqueueMarkerWithWaitList(b->queue, 1, &gate, &held), "a marker");
    uint64_t cpu = clfi_process_cpu_ns();
    status = clf_wait_for_events(1, &held, CLF_WAIT_SLEEP, WATCH_FOR);
    double percent = percent_of_a_core(cpu);
    bench_require(status == CLF_TIMEOUT ? CL_SUCCESS : CL_INVALID_EVENT, "the wait's timeout");
    printf("| a sleeping wait | %.1f%% of a core | 10%% %s |\n", percent,
           bench_verdict(percent < 10));
    clSetUserEventStatus(gate, CL_COMPLETE);
    clFinish(b->queue);
    clReleaseEvent(held);
    clReleaseEvent(gate);
}

void bench_costs(bench *b)
{
    clf_ferry *ferry;
    bench_require(clf_create(b->context, b->device, NULL, &ferry), "clf_create");
    printf("| cost | measured | target |\n|---|---|---|\n");
    time_hits(ferry);
    measure_rings_and_idling(b, ferry);
    measure_sleeping_wait(b);
    clf_destroy(ferry);
}
