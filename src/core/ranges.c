#include "core/ranges.h"

#include <stdlib.h>
#include <string.h>

#include "core/units.h"

/* How many ranges start at or before the address. */
static size_t count_up_to(const clfi_ranges *ranges, uintptr_t address)
{
    size_t low = 0;
    size_t high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->sorted[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

cl_int clfi_ranges_add(clfi_ranges *ranges, const void *start, size_t bytes, void *value)
{
    uintptr_t address = (uintptr_t)start;
    size_t at = count_up_to(ranges, address);
    if (clfi_ranges_find(ranges, start, 1) ||
        (at < ranges->count && ranges->sorted[at].start - address < bytes))
        return CL_INVALID_VALUE;
    if (ranges->count == ranges->capacity) {
        size_t capacity = max_size(16, 2 * ranges->capacity);
        clfi_range *grown = realloc(ranges->sorted, capacity * sizeof *grown);
        if (!grown)
            return CL_OUT_OF_HOST_MEMORY;
        ranges->sorted = grown;
        ranges->capacity = capacity;
    }
    memmove(&ranges->sorted[at + 1], &ranges->sorted[at],
            (ranges->count++ - at) * sizeof(clfi_range));
    ranges->sorted[at] = (clfi_range){address, bytes, value};
    return CL_SUCCESS;
}

clfi_range *clfi_ranges_find(const clfi_ranges *ranges, const void *start, size_t bytes)
{
    size_t at = count_up_to(ranges, (uintptr_t)start);
    if (at == 0)
        return NULL;
    clfi_range *range = &ranges->sorted[at - 1];
    size_t offset = (uintptr_t)start - range->start;
    return offset < range->bytes && bytes <= range->bytes - offset ? range : NULL;
}

void clfi_ranges_remove(clfi_ranges *ranges, clfi_range *range)
{
    const clfi_range *end = ranges->sorted + ranges->count--;
    memmove(range, range + 1, (size_t)(end - range - 1) * sizeof *range);
}

void clfi_ranges_free(clfi_ranges *ranges)
{
    free(ranges->sorted);
    *ranges = (clfi_ranges){0};
}
