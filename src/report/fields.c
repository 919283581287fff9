#include "report/fields.h"

#include "report/put.h"
#include "report/unicode.h"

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
