#include "report/fields.h"
#include "report/put.h"

static void put_copy(json_t **object, const copy_case *copy)
{
    put_text(object, "method", method_names[copy->method]);
    put_text(object, "direction", direction_names[copy->direction]);
    put_text(object, "shape", shape_names[copy->shape]);
    put_count(object, "bytes", copy->bytes);
    if (copy->row_bytes)
        put_count(object, "row_bytes", copy->row_bytes);
    if (copy->pitch)
        put_count(object, "pitch_bytes", copy->pitch);
    if (copy->direction != DIRECTION_D2D)
        put_count(object, "host_offset_bytes", copy->host_offset);
}

static void put_bandwidth_figures(json_t **object, const measurement *measured)
{
    static const char *const stage_keys[STAGES] = {[STAGE_MAP] = "map_seconds",
                                                   [STAGE_MEMCPY] = "memcpy_seconds",
                                                   [STAGE_UNMAP] = "unmap_seconds",
                                                   [STAGE_DEVICE_COPY] = "device_copy_seconds"};
    const bandwidth_row *row = &measured->bandwidth;
    if (measured->status == STATUS_OK)
        put_real(object, "gb_per_s", row->gb_per_s);
    else
        put_real(object, "latency_seconds", row->latency_seconds);
    for (copy_stage stage = 0; stage < STAGES; stage++)
        if (row->stage_seconds[stage] > 0)
            put_real(object, stage_keys[stage], row->stage_seconds[stage]);
    if (*row->path) {
        put_text(object, "first_path", row->first_path);
        put_text(object, "path", row->path);
    }
    if (*row->path_reason)
        put_text(object, "path_reason", row->path_reason);
}

static void put_probe(json_t **object, const probe_row *row)
{
    if (row->method != PROBE_TWO_KERNELS) {
        put_text(object, "memory", memory_names[row->pinned]);
        put_text(object, "shape", shape_names[row->shape]);
    }
    put(object, "profiling", json_boolean(row->profiling));
}

static void put_ideal(json_t **object, double ideal_seconds, const timing *times)
{
    put_real(object, "ideal_seconds", ideal_seconds);
    put_real(object, "share_of_ideal", ideal_seconds / times->median_seconds);
}

static void put_probe_figures(json_t **object, const measurement *measured)
{
    static const char *const leg_keys[LEGS] = {[LEG_KERNEL] = "kernel_seconds",
                                               [LEG_SECOND_KERNEL] = "second_kernel_seconds",
                                               [LEG_UPLOAD] = "upload_seconds",
                                               [LEG_DOWNLOAD] = "download_seconds"};
    const probe_row *row = &measured->probe;
    put_real(object, "overlap", row->overlap);
    put_real(object, "serial_seconds", row->serial_seconds);
    put_ideal(object, row->ideal_seconds, &measured->times);
    for (probe_leg leg = 0; leg < LEGS; leg++)
        if (probe_has_leg(row->method, leg))
            put_real(object, leg_keys[leg], row->alone_seconds[leg]);
}

static void put_stream(json_t **object, const stream_row *row)
{
    put_text(object, "memory", memory_names[row->pinned]);
    put_count(object, "jobs", row->jobs);
    put_count(object, "threads", row->threads);
    if (row->depth)
        put_count(object, "depth", row->depth);
}

static void put_stream_figures(json_t **object, const measurement *measured)
{
    const stream_row *row = &measured->stream;
    put_real(object, "gb_per_s", row->gb_per_s);
    put_real(object, "jobs_per_s", row->jobs_per_s);
    put_real(object, "median_latency_seconds", row->median_latency_seconds);
    put_real(object, "p99_latency_seconds", row->p99_latency_seconds);
    if (row->ideal_seconds > 0)
        put_ideal(object, row->ideal_seconds, &measured->times);
    if (row->method == STREAM_PIPELINE)
        put_count(object, "unpinned_ports", row->unpinned_ports);
}

static void put_alloc_figures(json_t **object, const measurement *measured)
{
    static const char *const phase_keys[PHASES] = {[PHASE_CREATE] = "create_seconds",
                                                   [PHASE_FIRST_USE] = "first_use_seconds",
                                                   [PHASE_SECOND_USE] = "second_use_seconds",
                                                   [PHASE_RELEASE] = "release_seconds"};
    const alloc_row *row = &measured->alloc;
    if (row->method == ALLOC_HELD)
        put_real(object, "gb_per_s", row->gb_per_s);
    else
        for (alloc_phase phase = 0; phase < PHASES; phase++)
            put_real(object, phase_keys[phase], row->phase_seconds[phase]);
}

static void put_case(json_t **object, const measurement *measured)
{
    if (measured->kind == ROW_BANDWIDTH) {
        put_copy(object, &measured->bandwidth.copy);
        return;
    }
    put_text(object, "method", measurement_method(measured));
    put_count(object, "bytes", measurement_bytes(measured));
    if (measured->kind == ROW_PROBE)
        put_probe(object, &measured->probe);
    else if (measured->kind == ROW_STREAM)
        put_stream(object, &measured->stream);
    else if (measured->alloc.method == ALLOC_HELD)
        put_count(object, "held_blocks", measured->alloc.held_blocks);
}

static void (*const put_figures[])(json_t **object, const measurement *measured) = {
    [ROW_BANDWIDTH] = put_bandwidth_figures,
    [ROW_PROBE] = put_probe_figures,
    [ROW_STREAM] = put_stream_figures,
    [ROW_ALLOC] = put_alloc_figures,
};

static json_t *array_of_samples(const timing *times)
{
    json_t *array = json_array();
    for (size_t i = 0; i < times->sample_count; i++)
        if (json_array_append_new(array, json_real(times->samples_seconds[i])) != 0) {
            json_decref(array);
            return NULL;
        }
    return array;
}

static void put_times(json_t **object, const timing *times)
{
    put_real(object, "first_seconds", times->first_seconds);
    put_real(object, "median_seconds", times->median_seconds);
    put_real(object, "spread", times->spread);
    put_real(object, "cpu_seconds", times->cpu_seconds);
    put(object, "samples_seconds", array_of_samples(times));
}

json_t *fields_of_measurement(const measurement *measured)
{
    json_t *object = json_object();
    put_text(&object, "test", test_names[measured->test]);
    put_count(&object, "device", measured->device);
    put_case(&object, measured);
    put_text(&object, "status", status_names[measured->status]);
    if (measured->status != STATUS_OK)
        put_text(&object, "reason", measured->reason);
    if (measured->times.sample_count > 0) {
        put_figures[measured->kind](&object, measured);
        put_times(&object, &measured->times);
    }
    return object;
}
