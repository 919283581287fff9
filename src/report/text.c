#include "core/size_text.h"
#include "report/cells.h"
#include "report/report.h"
#include "report/tables.h"
#include "report/unicode.h"

#define CASE_COLUMNS "%-9s  %-11s  %-6s  %9s"
#define FIGURE_COLUMNS "  %9s  %8s  %6s  %8s  %9s"

static cell link_of(const device_record *device)
{
    if (device->shares_host_memory)
        return (cell){"none (shares the host's memory)"};
    cell shown = {"unknown"};
    if (device->link.lanes > 0)
        snprintf(shown.text, sizeof shown.text, "PCIe %g GT/s x%u, at most %.4g GB/s each way",
                 device->link.gigatransfers, device->link.lanes, device->link.ceiling_gb_per_s);
    return shown;
}

static void write_fact(const char *label, const char *value, FILE *to)
{
    fprintf(to, "  %-15s %s\n", label, *value ? unicode_printable(value).text : "unknown");
}

static void write_facts(const device_record *device, FILE *to)
{
    cell numa_node = {""};
    if (device->numa_node >= 0)
        snprintf(numa_node.text, sizeof numa_node.text, "%d", device->numa_node);
    write_fact("type", device_type_names[device->type], to);
    write_fact("platform", device->platform, to);
    write_fact("driver", device->driver, to);
    write_fact("memory", clfi_size_format(device->memory_bytes).text, to);
    write_fact("largest buffer", clfi_size_format(device->max_buffer_bytes).text, to);
    write_fact("PCI address", device->pci, to);
    write_fact("UUID", device->uuid, to);
    write_fact("link", link_of(device).text, to);
    write_fact("NUMA node", numa_node.text, to);
}

/* Starts the next of a row's notes. */
static void separate(unsigned *notes, FILE *to)
{
    fputs((*notes)++ ? "; " : "  ", to);
}

static void write_stages(const bandwidth_row *row, unsigned *notes, FILE *to)
{
    static const char *const labels[STAGES] = {[STAGE_MAP] = "map",
                                               [STAGE_MEMCPY] = "memcpy",
                                               [STAGE_UNMAP] = "unmap",
                                               [STAGE_DEVICE_COPY] = "device copy"};
    unsigned written = 0;
    for (copy_stage stage = 0; stage < STAGES; stage++) {
        if (row->stage_seconds[stage] <= 0)
            continue;
        if (written++ == 0)
            separate(notes, to);
        else
            fputs(", ", to);
        fprintf(to, "%s %s", labels[stage], duration(row->stage_seconds[stage]).text);
    }
}

static void write_notes(const measurement *measured, FILE *to)
{
    const bandwidth_row *row = &measured->bandwidth;
    unsigned notes = 0;
    if (measured->status == STATUS_ZERO_COPY) {
        separate(&notes, to);
        fprintf(to, "latency %s", duration(row->latency_seconds).text);
    }
    write_stages(row, &notes, to);
    if (*row->path) {
        separate(&notes, to);
        fprintf(to, "%s path%s%s", row->path, *row->path_reason ? ": " : "", row->path_reason);
    }
    if (row->copy.row_bytes) {
        separate(&notes, to);
        fprintf(to, "%zu-byte rows", row->copy.row_bytes);
    }
    if (row->copy.pitch)
        fprintf(to, " every %zu", row->copy.pitch);
    if (row->copy.host_offset) {
        separate(&notes, to);
        fprintf(to, "host offset %zu", row->copy.host_offset);
    }
}

static void write_bandwidth_row(const measurement *measured, bool with_header, FILE *to)
{
    const copy_case *copy = &measured->bandwidth.copy;
    const timing *times = &measured->times;
    if (with_header)
        fprintf(to, CASE_COLUMNS FIGURE_COLUMNS "\n", "direction", "method", "shape", "size",
                "GB/s", "median", "spread", "CPU time", "first use");
    fprintf(to, CASE_COLUMNS, direction_names[copy->direction], method_names[copy->method],
            shape_names[copy->shape], clfi_size_format(copy->bytes).text);
    if (write_absence(measured, to))
        return;
    cell rate = figure(measured->bandwidth.gb_per_s, "");
    cell spread;
    snprintf(spread.text, sizeof spread.text, "%.1f%%", 100 * times->spread);
    fprintf(to, FIGURE_COLUMNS,
            measured->status == STATUS_OK ? rate.text : status_names[measured->status],
            duration(times->median_seconds).text, spread.text, duration(times->cpu_seconds).text,
            duration(times->first_seconds).text);
    write_notes(measured, to);
    fputc('\n', to);
}

static void write_measurements(const result *results, const device_record *device, FILE *to)
{
    fprintf(to, "Link: %s\n\n", link_of(device).text);
    const measurement *previous = NULL;
    for (size_t i = 0; i < results->measurement_count; i++) {
        const measurement *measured = &results->measurements[i];
        if (measured->device != device->index)
            continue;
        if (measured->kind == ROW_BANDWIDTH)
            write_bandwidth_row(measured, !previous, to);
        else
            table_write_row(measured, previous, to);
        previous = measured;
    }
}

void report_findings(const result *results, FILE *to)
{
    for (size_t i = 0; i < results->finding_count; i++) {
        const finding *found = &results->findings[i];
        fprintf(to, "%s [%s]: %s\n  %s\n", severity_names[found->severity], found->id,
                unicode_printable(found->summary).text, unicode_printable(found->fix).text);
    }
}

bool report_text(const result *results, FILE *to)
{
    for (size_t i = 0; i < results->device_count; i++) {
        const device_record *device = &results->devices[i];
        fprintf(to, "%sDevice %u: %s\n", i > 0 ? "\n" : "", device->index,
                unicode_printable(device->name).text);
        if (results->measurement_count > 0)
            write_measurements(results, device, to);
        else
            write_facts(device, to);
    }
    if (results->finding_count > 0)
        fputc('\n', to);
    report_findings(results, to);
    return true;
}
