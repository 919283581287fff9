#include "report/fields.h"

#include "report/unicode.h"

/* An object under construction. After a failure it is NULL, and stays so. */
static void put(json_t **object, const char *key, json_t *value)
{
    if (json_object_set_new(*object, key, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

static void put_text(json_t **object, const char *key, const char *text)
{
    put(object, key, *text ? json_string(unicode_valid(text).text) : json_null());
}

static void put_count(json_t **object, const char *key, uint64_t count)
{
    put(object, key, json_integer((json_int_t)count));
}

static void put_real(json_t **object, const char *key, double value)
{
    put(object, key, json_real(value));
}

json_t *fields_of_host(const host_record *host)
{
    json_t *object = json_object();
    put_text(&object, "name", host->name);
    put_text(&object, "system", host->system);
    put_text(&object, "cpu", host->cpu);
    put_count(&object, "cores", host->cores);
    put_count(&object, "memory_bytes", host->memory_bytes);
    return object;
}

json_t *fields_of_device(const device_record *device)
{
    const clfi_pci_link *link = &device->link;
    json_t *object = json_object();
    put_count(&object, "index", device->index);
    put(&object, "name", json_string(unicode_valid(device->name).text));
    put_text(&object, "type", device_type_names[device->type]);
    put_text(&object, "platform", device->platform);
    put_text(&object, "driver", device->driver);
    put_count(&object, "memory_bytes", device->memory_bytes);
    put_count(&object, "max_buffer_bytes", device->max_buffer_bytes);
    put(&object, "shares_host_memory", json_boolean(device->shares_host_memory));
    put_text(&object, "pci", device->pci);
    put_text(&object, "uuid", device->uuid);
    put(&object, "link_gt_per_s", link->lanes ? json_real(link->gigatransfers) : json_null());
    put(&object, "link_lanes", link->lanes ? json_integer(link->lanes) : json_null());
    put(&object, "link_gb_per_s", link->lanes ? json_real(link->ceiling_gb_per_s) : json_null());
    put(&object, "numa_node",
        device->numa_node >= 0 ? json_integer(device->numa_node) : json_null());
    return object;
}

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
    put_copy(&object, &measured->bandwidth.copy);
    put_text(&object, "status", status_names[measured->status]);
    if (measured->status != STATUS_OK)
        put_text(&object, "reason", measured->reason);
    if (measured->times.sample_count > 0) {
        put_bandwidth_figures(&object, measured);
        put_times(&object, &measured->times);
    }
    return object;
}

json_t *fields_of_finding(const finding *found)
{
    json_t *object = json_object();
    put_text(&object, "id", found->id);
    put_text(&object, "severity", severity_names[found->severity]);
    put_count(&object, "device", found->device);
    put_text(&object, "summary", found->summary);
    put_text(&object, "fix", found->fix);
    return object;
}

json_t *fields_of_totals(const program_totals *totals)
{
    json_t *object = json_object();
    put_count(&object, "writes", totals->writes.copies);
    put_count(&object, "write_bytes", totals->writes.bytes);
    put_count(&object, "reads", totals->reads.copies);
    put_count(&object, "read_bytes", totals->reads.bytes);
    put_count(&object, "kernels", totals->kernels);
    put_count(&object, "contexts", totals->contexts);
    put_count(&object, "boosted_copies", totals->boosted.copies);
    put_count(&object, "boosted_bytes", totals->boosted.bytes);
    put_real(&object, "boosted_seconds", totals->boosted_seconds);
    return object;
}

static json_t *fields_of_passed(const copy_total passed[CLF_REASON_CAPACITY])
{
    json_t *object = json_object();
    for (clf_reason reason = 0; reason < CLF_REASON_CAPACITY; reason++) {
        if (passed[reason].copies == 0)
            continue;
        json_t *entry = json_object();
        put_count(&entry, "copies", passed[reason].copies);
        put_count(&entry, "bytes", passed[reason].bytes);
        put_text(&entry, "reason", clf_reason_text(reason));
        put(&object, reason_id(reason), entry);
    }
    return object;
}

static json_t *array_of_new_platforms(const program_record *program)
{
    json_t *array = json_array();
    for (size_t i = 0; i < program->new_platform_count; i++)
        if (json_array_append_new(
                array, json_string(unicode_valid(program->new_platforms[i]).text)) != 0) {
            json_decref(array);
            return NULL;
        }
    return array;
}

json_t *fields_of_boost(const program_record *program)
{
    json_t *object = json_object();
    put_text(&object, "outcome", outcome_names[program->outcome]);
    if (*program->reason)
        put_text(&object, "reason", program->reason);
    if (program->outcome == OUTCOME_BOOSTED)
        put_real(&object, "gb_per_s", boosted_gb_per_s(&program->totals));
    put(&object, "passed_through", fields_of_passed(program->totals.passed));
    put(&object, "new_platforms", array_of_new_platforms(program));
    return object;
}
