#include "measure/devices.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/error.h"
#include "core/units.h"
#include "result/describe.h"

/* A longer number is part of a name, such as 4090. A shorter one must not find a Core i7. */
enum { MOST_INDEX_DIGITS = 2, MOST_PLATFORMS = 64 };

static unsigned rank(const device_record *record)
{
    return 2 * record->type + record->shares_host_memory;
}

static void insert_in_order(device_list *list, const found_device *device)
{
    size_t place = list->count++;
    for (; place > 0 && rank(&list->devices[place - 1].record) > rank(&device->record); place--)
        list->devices[place] = list->devices[place - 1];
    list->devices[place] = *device;
}

/* False if memory ran out. */
static bool add_platform(device_list *list, cl_platform_id platform)
{
    cl_uint count = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count) != CL_SUCCESS || count == 0)
        return true;
    found_device *grown = reallocarray(list->devices, list->count + count, sizeof *grown);
    if (!grown)
        return false;
    list->devices = grown;
    cl_device_id *ids = calloc(count, sizeof *ids);
    if (!ids)
        return false;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, ids, NULL) == CL_SUCCESS)
        for (cl_uint i = 0; i < count; i++) {
            found_device device = {.platform = platform, .id = ids[i]};
            if (device_describe(&clfi_linked_opencl, ids[i], &device.record))
                insert_in_order(list, &device);
        }
    free(ids);
    return true;
}

/* The loader lists a driver twice if two files name it. */
static bool is_repeated(const cl_platform_id *platforms, size_t place)
{
    for (size_t i = 0; i < place; i++)
        if (platforms[i] == platforms[place])
            return true;
    return false;
}

cl_int devices_find(device_list *list)
{
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    *list = (device_list){0};
    if (clGetPlatformIDs(COUNT_OF(platforms), platforms, &count) != CL_SUCCESS)
        return CL_SUCCESS;
    for (size_t i = 0; i < min_size(count, COUNT_OF(platforms)); i++) {
        if (is_repeated(platforms, i))
            continue;
        list->platforms++;
        if (!add_platform(list, platforms[i])) {
            devices_free(list);
            return CLFI_FAIL(CL_OUT_OF_HOST_MEMORY, "there is no memory to list the devices");
        }
    }
    for (size_t i = 0; i < list->count; i++)
        list->devices[i].record.index = (unsigned)i;
    return CL_SUCCESS;
}

void devices_free(device_list *list)
{
    free(list->devices);
    *list = (device_list){0};
}

static const found_device *named_by(const device_list *list, const char *choice)
{
    size_t digits = strspn(choice, "0123456789");
    if (choice[digits] == '\0') {
        size_t index = strtoul(choice, NULL, 10);
        if (digits > 0 && index < list->count)
            return &list->devices[index];
        if (digits <= MOST_INDEX_DIGITS)
            return NULL;
    }
    for (size_t i = 0; i < list->count; i++)
        if (strcasestr(list->devices[i].record.name, choice))
            return &list->devices[i];
    for (size_t i = 0; i < list->count; i++)
        if (strcasestr(list->devices[i].record.platform, choice))
            return &list->devices[i];
    return NULL;
}

bool devices_select(device_list *list, const char *choice)
{
    if (strcasecmp(choice, "all") == 0)
        return list->count > 0;
    const found_device *chosen = named_by(list, choice);
    if (!chosen)
        return false;
    memmove(list->devices, chosen, sizeof *chosen);
    list->count = 1;
    return true;
}
