#include "measure/devices.h"

#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "core/device.h"
#include "core/error.h"
#include "core/units.h"

/* A longer number is part of a name, such as 4090. A shorter one must not find a Core i7. */
enum { MOST_INDEX_DIGITS = 2, MOST_PLATFORMS = 64 };

/* Asks the device, or its platform if `device` is NULL. */
static cl_int query(cl_platform_id platform, cl_device_id device, cl_uint name, size_t size,
                    void *value, size_t *needed)
{
    return device ? clGetDeviceInfo(device, name, size, value, needed)
                  : clGetPlatformInfo(platform, name, size, value, needed);
}

/* Without the blanks that some drivers pad their names with. */
static void read_text(cl_platform_id platform, cl_device_id device, cl_uint name, char *text,
                      size_t capacity)
{
    size_t size = 0;
    if (query(platform, device, name, 0, NULL, &size) != CL_SUCCESS)
        return;
    char *whole = calloc(size + 1, 1);
    if (whole && query(platform, device, name, size, whole, NULL) == CL_SUCCESS) {
        for (size_t end = strlen(whole); end > 0 && whole[end - 1] == ' '; end--)
            whole[end - 1] = '\0';
        snprintf(text, capacity, "%s", whole + strspn(whole, " "));
    }
    free(whole);
}

static void read_uuid(cl_device_id device, char *text)
{
    cl_uchar uuid[CL_UUID_SIZE_KHR];
    if (!clfi_device_has_extension(&clfi_linked_opencl, device, "cl_khr_device_uuid") ||
        clGetDeviceInfo(device, CL_DEVICE_UUID_KHR, sizeof uuid, uuid, NULL) != CL_SUCCESS)
        return;
    for (size_t i = 0; i < sizeof uuid; i++) {
        bool starts_group = i == 4 || i == 6 || i == 8 || i == 10;
        text += sprintf(text, "%s%02x", starts_group ? "-" : "", uuid[i]);
    }
}

static device_type type_of(cl_device_type bits)
{
    /* A simulator may claim every type at once. */
    if (bits & CL_DEVICE_TYPE_CPU)
        return DEVICE_CPU;
    if (bits & CL_DEVICE_TYPE_GPU)
        return DEVICE_GPU;
    return bits & CL_DEVICE_TYPE_ACCELERATOR ? DEVICE_ACCELERATOR : DEVICE_OTHER;
}

static bool describe(cl_platform_id platform, cl_device_id device, device_record *record)
{
    clfi_device_facts facts;
    if (clfi_device_facts_read(&clfi_linked_opencl, device, &facts) != CL_SUCCESS)
        return false;
    *record = (device_record){.type = type_of(facts.type),
                              .shares_host_memory = facts.shares_host_memory,
                              .memory_bytes = facts.memory_bytes,
                              .max_buffer_bytes = facts.max_allocation_bytes,
                              .numa_node = -1};
    read_text(platform, device, CL_DEVICE_NAME, record->name, sizeof record->name);
    read_text(platform, device, CL_DRIVER_VERSION, record->driver, sizeof record->driver);
    read_text(platform, NULL, CL_PLATFORM_NAME, record->platform, sizeof record->platform);
    read_uuid(device, record->uuid);
    snprintf(record->pci, sizeof record->pci, "%s",
             clfi_device_pci_address(&clfi_linked_opencl, device).text);
    if (*record->pci)
        record->numa_node = clfi_pci_numa_node(record->pci);
    /* An integrated GPU has a PCI address too, but its data crosses no link. */
    if (*record->pci && !record->shares_host_memory)
        record->link = clfi_pci_best_link(record->pci);
    return true;
}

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
            if (describe(platform, ids[i], &device.record))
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
