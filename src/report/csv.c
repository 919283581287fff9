#include <errno.h>
#include <string.h>

#include "report/fields.h"
#include "report/report.h"
#include "report/unicode.h"

/* Scripts may count on the order, so new columns go at the end. */
/* clang-format off */
static const char *const device_columns[] = {
    "index", "name", "type", "platform", "driver", "memory_bytes", "max_buffer_bytes",
    "shares_host_memory", "pci", "uuid", "link_gt_per_s", "link_lanes", "link_gb_per_s",
    "numa_node", NULL};

static const char *const bandwidth_columns[] = {
    "test", "device", "device_name", "method", "direction", "shape", "bytes", "row_bytes",
    "pitch_bytes", "host_offset_bytes", "status", "gb_per_s", "latency_seconds", "first_seconds",
    "median_seconds", "spread", "cpu_seconds", "sample_count", "map_seconds", "memcpy_seconds",
    "unmap_seconds", "device_copy_seconds", "first_path", "path", "path_reason", "reason", NULL};

static const char *const overlap_columns[] = {
    "test", "device", "device_name", "method", "memory", "shape", "profiling", "bytes", "jobs",
    "threads", "depth", "status", "overlap", "share_of_ideal", "gb_per_s", "jobs_per_s",
    "serial_seconds", "ideal_seconds", "upload_seconds", "kernel_seconds", "second_kernel_seconds",
    "download_seconds", "median_latency_seconds", "p99_latency_seconds", "first_seconds",
    "median_seconds", "spread", "cpu_seconds", "sample_count", "unpinned_ports", "reason", NULL};

static const char *const queues_columns[] = {
    "test", "device", "device_name", "method", "memory", "bytes", "jobs", "threads", "depth",
    "status", "gb_per_s", "jobs_per_s", "median_latency_seconds", "p99_latency_seconds",
    "first_seconds", "median_seconds", "spread", "cpu_seconds", "sample_count", "unpinned_ports",
    "reason", NULL};

static const char *const alloc_columns[] = {
    "test", "device", "device_name", "method", "bytes", "held_blocks", "status", "gb_per_s",
    "create_seconds", "first_use_seconds", "second_use_seconds", "release_seconds",
    "first_seconds", "median_seconds", "spread", "cpu_seconds", "sample_count", "reason", NULL};
/* clang-format on */

/* The measurements of a result all come from one command. */
static const char *const *measurement_columns(const result *results)
{
    static const char *const *const columns[TESTS] = {[TEST_BANDWIDTH] = bandwidth_columns,
                                                      [TEST_OVERLAP] = overlap_columns,
                                                      [TEST_QUEUES] = queues_columns,
                                                      [TEST_ALLOC] = alloc_columns};
    return columns[results->measurements[0].test];
}

static void write_text(const char *bytes, FILE *to)
{
    unicode_text cell = unicode_printable(bytes);
    /* Some spreadsheets split at semicolons too. */
    bool quoted = strpbrk(cell.text, ",;\"") != NULL;
    if (quoted)
        fputc('"', to);
    /* A spreadsheet would run a cell that starts like a formula. */
    if (strspn(cell.text, "=+-@") > 0)
        fputc('\'', to);
    for (const char *at = cell.text; *at; at++) {
        if (*at == '"')
            fputc('"', to);
        fputc(*at, to);
    }
    if (quoted)
        fputc('"', to);
}

static void write_cell(const json_t *value, FILE *to)
{
    if (json_is_string(value))
        write_text(json_string_value(value), to);
    else if (json_is_integer(value))
        fprintf(to, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        fprintf(to, "%.*g", FIELD_DIGITS, json_real_value(value));
    else if (json_is_boolean(value))
        fputs(json_is_true(value) ? "true" : "false", to);
}

static void write_header(const char *const *columns, FILE *to)
{
    for (; *columns; columns++)
        fprintf(to, "%s%c", *columns, columns[1] ? ',' : '\n');
}

/* Takes over `fields`. */
static bool write_row(const char *const *columns, json_t *fields, FILE *to)
{
    if (!fields) {
        errno = ENOMEM;
        return false;
    }
    for (; *columns; columns++) {
        write_cell(json_object_get(fields, *columns), to);
        fputc(columns[1] ? ',' : '\n', to);
    }
    json_decref(fields);
    return true;
}

/* A row stands alone, so it names its device; and it counts the samples that it has no room for. */
static json_t *row_of(const measurement *measured, const device_record *device)
{
    json_t *fields = fields_of_measurement(measured);
    json_t *more = json_pack("{ss sI}", "device_name", unicode_valid(device->name).text,
                             "sample_count", (json_int_t)measured->times.sample_count);
    if (json_object_update_new(fields, more) == 0)
        return fields;
    json_decref(fields);
    return NULL;
}

static bool write_measurements_of(const result *results, const device_record *device, FILE *to)
{
    for (size_t i = 0; i < results->measurement_count; i++) {
        const measurement *measured = &results->measurements[i];
        if (measured->device == device->index &&
            !write_row(measurement_columns(results), row_of(measured, device), to))
            return false;
    }
    return true;
}

bool report_csv(const result *results, FILE *to)
{
    bool measured = results->measurement_count > 0;
    bool whole = true;
    write_header(measured ? measurement_columns(results) : device_columns, to);
    for (size_t i = 0; whole && i < results->device_count; i++) {
        const device_record *device = &results->devices[i];
        whole = measured ? write_measurements_of(results, device, to)
                         : write_row(device_columns, fields_of_device(device), to);
    }
    return whole;
}
