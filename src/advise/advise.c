#include "advise/advise.h"

#include <stdio.h>

#include "advise/parts.h"
#include "core/size_text.h"

/* The row's rate as a multiple of what the link can carry; 0 if the link sets it no limit. */
static double share_of_ceiling(const measurement *measured, const device_record *device)
{
    const bandwidth_row *row = &measured->bandwidth;
    if (measured->test != TEST_BANDWIDTH || measured->device != device->index ||
        measured->status != STATUS_OK || !crosses_link(row->copy.direction) ||
        device->link.lanes == 0)
        return 0;
    return row->gb_per_s / (device->link.ceiling_gb_per_s * copies_at_once(row->copy.direction));
}

/* One finding a device, naming the worst row: a sweep would otherwise give dozens. */
static bool check_link_ceiling(result *results, const device_record *device)
{
    const bandwidth_row *worst = NULL;
    double worst_share = 1;
    size_t impossible = 0;
    for (size_t i = 0; i < results->measurement_count; i++) {
        double share = share_of_ceiling(&results->measurements[i], device);
        impossible += share > 1;
        if (share > worst_share) {
            worst_share = share;
            worst = &results->measurements[i].bandwidth;
        }
    }
    if (!worst)
        return true;

    finding found = {.id = "impossible-rate",
                     .severity = SEVERITY_WARNING,
                     .device = device->index,
                     .fix =
                         "Do not take such a figure for the link's. Try a larger size, and check "
                         "whether the driver keeps buffers in host memory or a virtual machine "
                         "misreports the link."};
    snprintf(found.summary, sizeof found.summary,
             "%zu %s above what the link of %s can carry: %s %s of %s ran at %.2f GB/s, against a "
             "ceiling of %.2f GB/s.",
             impossible, impossible == 1 ? "rate is" : "rates are", device->name,
             method_names[worst->copy.method], direction_names[worst->copy.direction],
             clfi_size_format(worst->copy.bytes).text, worst->gb_per_s,
             worst->gb_per_s / worst_share);
    return result_add_finding(results, &found);
}

/* Figures from a device that has corrupted data are no ground for advice. */
static bool is_usable(const evidence *seen)
{
    bool any = false;
    for (size_t i = 0; i < seen->results->measurement_count; i++) {
        const measurement *row = &seen->results->measurements[i];
        if (row->device == seen->device->index && row->status == STATUS_WRONG_DATA)
            return false;
        any |= row->device == seen->device->index && row->test == seen->test;
    }
    return any;
}

static bool check_for_link(const evidence *seen)
{
    return device_has_link(seen->device) ||
           conclude(seen, "no-link", SEVERITY_INFO,
                    "Where you can, map buffers and work in place instead of copying.",
                    "%s works in the host's memory, so there is no link: these figures are of "
                    "copies within that memory.",
                    seen->device->name);
}

static bool recommend(result *results, const device_record *device)
{
    static adviser *const advisers[TESTS] = {[TEST_OVERLAP] = advise_on_overlap,
                                             [TEST_QUEUES] = advise_on_queues,
                                             [TEST_ALLOC] = advise_on_alloc};
    for (evidence seen = {results, device, 0}; seen.test < TESTS; seen.test++)
        if (advisers[seen.test] && is_usable(&seen) &&
            !(check_for_link(&seen) && advisers[seen.test](&seen)))
            return false;
    return true;
}

bool advise(result *results)
{
    for (size_t i = 0; i < results->device_count; i++)
        if (!check_link_ceiling(results, &results->devices[i]) ||
            !recommend(results, &results->devices[i]))
            return false;
    return true;
}
