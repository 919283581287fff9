#include "measure/bandwidth.h"

#include <stdio.h>

#include "measure/partner.h"
#include "measure/paths.h"
#include "measure/plan.h"
#include "measure/sampling.h"
#include "measure/verdict.h"

/* Everything is made anew for each measurement, so that its first use really is one. */
typedef struct {
    testbed *bed;
    measurement *measured;
    copy_case copy;
    clf_ferry *ferry;
    clf_pool *pool;
    lane lanes[2];
    unsigned lane_count;
    partner second_thread;
} experiment;

static cl_int for_each_lane(experiment *trial, cl_int (*act)(lane *))
{
    cl_int status = CL_SUCCESS;
    for (unsigned i = 0; status == CL_SUCCESS && i < trial->lane_count; i++)
        status = act(&trial->lanes[i]);
    return status;
}

static cl_int allocate(experiment *trial)
{
    copy_method method = trial->copy.method;
    cl_int status = CL_SUCCESS;
    if (method == METHOD_FERRY || method == METHOD_PINNED || method == METHOD_IN_PLACE)
        status = clf_create(trial->bed->context, trial->bed->device->id, NULL, &trial->ferry);
    if (status == CL_SUCCESS && method == METHOD_PINNED) {
        clf_pool_params params = CLF_POOL_PARAMS_INIT;
        params.flags = CLF_POOL_REQUIRE_PINNED;
        status = clf_pool_create(trial->ferry, &params, &trial->pool);
    }
    if (status != CL_SUCCESS)
        return status;

    trial->lane_count = copies_at_once(trial->copy.direction);
    for (unsigned i = 0; i < trial->lane_count; i++) {
        trial->lanes[i] = (lane){.bed = trial->bed,
                                 .queue = trial->bed->queues[i],
                                 .ferry = trial->ferry,
                                 .pool = trial->pool,
                                 .copy = trial->copy};
        if (trial->copy.direction == DIRECTION_DUPLEX)
            trial->lanes[i].copy.direction = i == 0 ? DIRECTION_H2D : DIRECTION_D2H;
    }
    return for_each_lane(trial, lane_allocate);
}

static void release(experiment *trial)
{
    partner_stop(&trial->second_thread);
    for (unsigned i = 0; i < trial->lane_count; i++)
        lane_close(&trial->lanes[i]);
    clf_pool_destroy(trial->pool);
    clf_destroy(trial->ferry);
}

static cl_int copy_once(void *subject, sample *taken)
{
    experiment *trial = subject;
    transfer_times times;
    cl_int status = trial->lane_count == 2
                        ? partner_transfer_with(&trial->second_thread, trial->lanes, &times)
                        : transfer_run(trial->lanes, &times);
    taken->whole_ns = times.end_ns - times.start_ns;
    for (copy_stage stage = 0; stage < STAGES; stage++)
        taken->stage_ns[stage] = times.stage_ns[stage];
    return status;
}

/* The steps below return whether to go on. If not, they have set the measurement's status. */
static bool succeeded(experiment *trial, cl_int status)
{
    return verdict_on_call(trial->measured, status);
}

static bool data_arrived(experiment *trial, const char *after_what)
{
    for (unsigned i = 0; i < trial->lane_count; i++)
        if (!verdict_on_lane(trial->measured, &trial->lanes[i], after_what))
            return false;
    return true;
}

static clf_counters counters_of(const experiment *trial)
{
    clf_counters counters = CLF_COUNTERS_INIT;
    if (trial->ferry)
        clf_get_counters(trial->ferry, &counters);
    return counters;
}

static path_taken path_since(const experiment *trial, const clf_counters *before)
{
    if (trial->copy.method != METHOD_FERRY)
        return (path_taken){"", ""};
    clf_counters now = counters_of(trial);
    return paths_most_used(before, &now);
}

static bool time_first_use(experiment *trial)
{
    uint64_t start = clfi_now_ns();
    cl_int status = allocate(trial);
    uint64_t setup_ns = clfi_now_ns() - start;
    if (status == CL_SUCCESS)
        status = for_each_lane(trial, lane_fill);
    if (status == CL_SUCCESS && trial->copy.method == METHOD_IN_PLACE) {
        start = clfi_now_ns();
        status = for_each_lane(trial, lane_pin);
        setup_ns += clfi_now_ns() - start;
    }
    if (status == CL_SUCCESS && trial->lane_count == 2)
        status = partner_start(&trial->second_thread, &trial->lanes[1]);

    clf_counters before = counters_of(trial);
    sample first;
    if (!succeeded(trial, status) || !succeeded(trial, copy_once(trial, &first)))
        return false;
    bandwidth_row *row = &trial->measured->bandwidth;
    snprintf(row->first_path, sizeof row->first_path, "%s", path_since(trial, &before).name);
    trial->measured->times.first_seconds = seconds_of(setup_ns + first.whole_ns);
    return data_arrived(trial, "the first copy");
}

static void warm_up_ferry(const experiment *trial)
{
    copy_direction direction = trial->copy.direction;
    uint32_t directions = (direction != DIRECTION_D2H ? CLF_UPLOAD : 0) |
                          (direction != DIRECTION_H2D ? CLF_DOWNLOAD : 0);
    /* Copies work even if this fails, and the path that they take then says why. */
    clf_warm_up(trial->ferry, directions);
}

static bool time_steady_state(experiment *trial, size_t samples)
{
    if (trial->copy.method == METHOD_FERRY)
        warm_up_ferry(trial);
    if (!succeeded(trial, sampling_warm_up(copy_once, trial)))
        return false;

    bandwidth_row *row = &trial->measured->bandwidth;
    clf_counters before = counters_of(trial);
    if (!succeeded(trial, sampling_run(copy_once, trial, samples, &trial->measured->times,
                                       row->stage_seconds)))
        return false;
    path_taken path = path_since(trial, &before);
    snprintf(row->path, sizeof row->path, "%s", path.name);
    snprintf(row->path_reason, sizeof row->path_reason, "%s", path.reason);
    return data_arrived(trial, "the timed copies");
}

/* The timed copies repeat the same data, so one that moved nothing would have passed. */
static bool new_data_arrives(experiment *trial)
{
    sample discarded;
    return succeeded(trial, for_each_lane(trial, lane_fill)) &&
           succeeded(trial, copy_once(trial, &discarded)) &&
           data_arrived(trial, "a copy of new data");
}

static void conclude(experiment *trial)
{
    const copy_case *copy = &trial->copy;
    measurement *measured = trial->measured;
    bandwidth_row *row = &measured->bandwidth;
    bool maps_a_buffer = copy->method == METHOD_MAPPED && copy->shape != SHAPE_IMAGE;
    if (maps_a_buffer && !succeeded(trial, testbed_probe_map(trial->bed)))
        return;
    if (maps_a_buffer && trial->bed->map == MAP_IS_ZERO_COPY) {
        row->latency_seconds = row->stage_seconds[STAGE_MAP] + row->stage_seconds[STAGE_UNMAP];
        measurement_set_status(measured, STATUS_ZERO_COPY, "mapping moves no data on this device");
        return;
    }
    double bytes = (double)copy->bytes * copies_at_once(copy->direction);
    row->gb_per_s = bytes / measured->times.median_seconds / 1e9;
}

measurement bandwidth_measure(testbed *bed, const copy_case *copy, size_t samples)
{
    measurement measured = {
        .test = TEST_BANDWIDTH, .device = bed->device->record.index, .bandwidth.copy = *copy};
    if (bed->status != CL_SUCCESS) {
        measurement_set_status(&measured, STATUS_FAILED, "%s", bed->error.text);
        return measured;
    }
    const char *problem = plan_fit(&measured.bandwidth.copy, bed);
    if (problem) {
        measurement_set_status(&measured, STATUS_UNSUPPORTED, "%s", problem);
        return measured;
    }
    experiment trial = {.bed = bed, .measured = &measured, .copy = measured.bandwidth.copy};
    bool sound =
        time_first_use(&trial) && time_steady_state(&trial, samples) && new_data_arrives(&trial);
    release(&trial);
    if (sound)
        conclude(&trial);
    return measured;
}
