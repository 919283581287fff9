/* clferry bandwidth */
#include "measure/bandwidth.h"

#include <stdlib.h>

#include "cli/commands.h"
#include "cli/fit.h"
#include "cli/job.h"
#include "cli/progress.h"
#include "cli/values.h"
#include "core/host.h"
#include "core/size_text.h"
#include "measure/layout.h"

#define DEFAULT_SIZES "32M"
#define DEFAULT_DIRECTIONS "h2d,d2h,d2d"
#define DEFAULT_METHODS "pageable,pinned,ferry"
#define DEFAULT_SHAPES "buffer"

enum { MOST_HOST_OFFSET = 4095 };

typedef struct {
    bandwidth_request request;
    size_t samples; /* 0: by time */
} bandwidth_settings;

enum {
    KEY_SIZES = 0x200,
    KEY_DIRECTION,
    KEY_METHOD,
    KEY_SHAPE,
    KEY_ROW_BYTES,
    KEY_PITCH,
    KEY_HOST_OFFSET,
    KEY_SAMPLES
};

static const struct argp_option options[] = {
    {NULL, 0, NULL, 0, "What to copy:", 1},
    {"sizes", KEY_SIZES, "LIST", 0,
     "Sizes such as 4K,1.5G, or doubling ranges such as 4K..1G (default: " DEFAULT_SIZES ")", 0},
    {"direction", KEY_DIRECTION, "LIST", 0,
     "h2d, d2h, duplex, d2d, h2h or all (default: " DEFAULT_DIRECTIONS ")", 0},
    {"method", KEY_METHOD, "LIST", 0,
     "pageable, pinned, in-place, mapped, copy-buffer, ferry, host or all "
     "(default: " DEFAULT_METHODS ")",
     0},
    {"shape", KEY_SHAPE, "LIST", 0, "buffer, rect, image or all (default: " DEFAULT_SHAPES ")", 0},
    {NULL, 0, NULL, 0, "Details:", 2},
    {"row-bytes", KEY_ROW_BYTES, "SIZE", 0,
     "The length of a row (default: 64 for a rect; an image is as square as can be)", 0},
    {"pitch", KEY_PITCH, "SIZE", 0, "From one row of a rect to the next (default: twice the row)",
     0},
    {"host-offset", KEY_HOST_OFFSET, "N", 0,
     "Start host memory N bytes into a page, to try odd addresses (default: 0)", 0},
    {"samples", KEY_SAMPLES, "N", 0,
     "Time N copies (default: as many as fit in 0.2 s, but from 5 to 100)", 0},
    {0},
};

static bool read_list(int key, const char *text, bandwidth_request *request)
{
    switch (key) {
    case KEY_SIZES:
        return value_sizes(text, &request->sizes);
    case KEY_DIRECTION:
        return value_choices("direction", text, direction_names, DIRECTIONS, &request->directions);
    case KEY_METHOD:
        return value_choices("method", text, method_names, METHOD_DEVICE, &request->methods);
    default:
        return value_choices("shape", text, shape_names, SHAPES, &request->shapes);
    }
}

static void apply_defaults(bandwidth_request *request)
{
    if (request->sizes.count == 0)
        read_list(KEY_SIZES, DEFAULT_SIZES, request);
    if (!request->directions)
        read_list(KEY_DIRECTION, DEFAULT_DIRECTIONS, request);
    if (!request->methods)
        read_list(KEY_METHOD, DEFAULT_METHODS, request);
    if (!request->shapes)
        read_list(KEY_SHAPE, DEFAULT_SHAPES, request);
}

/* The test data comes in 4-byte words, and so do an image's pixels. */
static bool read_row_length(const char *option, const char *text, size_t *bytes)
{
    if (!value_size(option, text, 4, LARGEST_COMMAND_BYTES / 2, bytes))
        return false;
    return *bytes % 4 == 0 ||
           COMPLAIN(false, "%s is %zu, but must be a multiple of 4", option, *bytes);
}

static bool rows_make_sense(const bandwidth_request *request)
{
    size_t row_bytes = request->row_bytes ? request->row_bytes : DEFAULT_RECT_ROW_BYTES;
    if (request->row_bytes && request->shapes == 1U << SHAPE_BUFFER)
        return COMPLAIN(false, "--row-bytes needs --shape rect or --shape image");
    if (request->pitch && !(request->shapes & 1U << SHAPE_RECT))
        return COMPLAIN(false, "--pitch needs --shape rect");
    if (request->pitch && request->pitch < row_bytes)
        return COMPLAIN(false, "--pitch is %zu, which is less than a row of %zu bytes",
                        request->pitch, row_bytes);
    return true;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    bandwidth_settings *settings = state->input;
    bandwidth_request *request = &settings->request;
    switch (key) {
    case KEY_SIZES:
    case KEY_DIRECTION:
    case KEY_METHOD:
    case KEY_SHAPE:
        return accepted_if(read_list(key, argument, request));
    case KEY_ROW_BYTES:
        return accepted_if(read_row_length("--row-bytes", argument, &request->row_bytes));
    case KEY_PITCH:
        return accepted_if(read_row_length("--pitch", argument, &request->pitch));
    case KEY_HOST_OFFSET:
        return accepted_if(
            value_number("--host-offset", argument, 0, MOST_HOST_OFFSET, &request->host_offset));
    case KEY_SAMPLES:
        return accepted_if(value_samples(argument, &settings->samples));
    case ARGP_KEY_END:
        apply_defaults(request);
        return accepted_if(rows_make_sense(request));
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .doc = "Measure copies to, from and within a device (default: device 0), and check that every "
           "byte arrives.\vK, M and G are powers of 1024; kB, MB and GB, also in GB/s, of 1000.",
};

static bool fits(const copy_case *copy, const device_record *device, uint64_t host_bytes)
{
    demand wanted = {.bytes = copy->bytes,
                     .has_gaps = copy->shape == SHAPE_RECT,
                     .purpose = direction_names[copy->direction],
                     .needs = plan_needs(copy, device)};
    return demand_fits(&wanted, device, host_bytes);
}

static bool all_fit(const device_list *chosen, const copy_case *cases, size_t count)
{
    uint64_t host_bytes = clfi_host_available_bytes();
    for (size_t device = 0; device < chosen->count; device++)
        for (size_t i = 0; i < count; i++)
            if (!fits(&cases[i], &chosen->devices[device].record, host_bytes))
                return false;
    return true;
}

static void show_progress(const found_device *device, const copy_case *copy, size_t done,
                          size_t total)
{
    char activity[96];
    snprintf(activity, sizeof activity, "device %u: %s %s %s, %s", device->record.index,
             direction_names[copy->direction], method_names[copy->method], shape_names[copy->shape],
             clfi_size_format(copy->bytes).text);
    progress_show(done, total, activity);
}

static exit_status measure_all(const device_list *chosen, const copy_case *cases, size_t count,
                               size_t samples, result *results)
{
    bool kept = true;
    for (size_t device = 0; kept && device < chosen->count; device++) {
        testbed bed;
        testbed_open(&bed, &chosen->devices[device]);
        for (size_t i = 0; kept && i < count; i++) {
            show_progress(bed.device, &cases[i], device * count + i, chosen->count * count);
            measurement measured = bandwidth_measure(&bed, &cases[i], samples);
            kept = result_add_measurement(results, &measured);
        }
        testbed_close(&bed);
    }
    progress_erase();
    return kept ? EXIT_DONE : OUT_OF_MEMORY();
}

static exit_status work(const device_list *chosen, const void *input, result *results)
{
    const bandwidth_settings *settings = input;
    size_t count;
    copy_case *cases = plan_cases(&settings->request, &count);
    if (!cases)
        return OUT_OF_MEMORY();
    exit_status status = all_fit(chosen, cases, count)
                             ? measure_all(chosen, cases, count, settings->samples, results)
                             : EXIT_USAGE;
    free(cases);
    return status;
}

exit_status bandwidth_main(int argc, char **argv)
{
    shared_options shared = {.device = "0"};
    bandwidth_settings settings = {0};
    if (!options_parse(&parser, &settings, argc, argv, &shared))
        return EXIT_USAGE;
    return job_run(&shared, work, &settings);
}
