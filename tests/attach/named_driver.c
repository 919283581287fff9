/* A driver with one platform, which is named after the driver's file: so each copy of the file is
 * another vendor. It claims a GPU if that name starts with "gpu", and otherwise a CPU. */
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

static cl_icd_dispatch table;
static const cl_icd_dispatch *the_platform = &table;

static const char *own_name(void)
{
    Dl_info file;
    return dladdr(&table, &file) ? basename(file.dli_fname) : "";
}

static cl_int CL_API_CALL get_platform_info(cl_platform_id platform, cl_platform_info name,
                                            size_t capacity, void *value, size_t *size)
{
    (void)platform;
    const char *text = name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd" : own_name();
    if (value && capacity <= strlen(text))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, text, strlen(text) + 1);
    if (size)
        *size = strlen(text) + 1;
    return CL_SUCCESS;
}

/* The device can be counted, and no more. */
static cl_int CL_API_CALL get_device_ids(cl_platform_id platform, cl_device_type type,
                                         cl_uint capacity, cl_device_id *devices, cl_uint *count)
{
    (void)platform;
    (void)capacity;
    cl_device_type own =
        strncmp(own_name(), "gpu", 3) == 0 ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
    if (devices || !(type & own))
        return CL_DEVICE_NOT_FOUND;
    *count = 1;
    return CL_SUCCESS;
}

static cl_context CL_API_CALL
create_context_from_type(const cl_context_properties *properties, cl_device_type type,
                         void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *),
                         void *user_data, cl_int *status)
{
    (void)properties;
    (void)type;
    if (notify)
        notify(own_name(), NULL, 0, user_data);
    if (status)
        *status = CL_DEVICE_NOT_FOUND;
    return NULL;
}

static cl_int CL_API_CALL get_platform_ids(cl_uint capacity, cl_platform_id *platforms,
                                           cl_uint *count)
{
    table.clGetPlatformInfo = get_platform_info;
    table.clGetDeviceIDs = get_device_ids;
    table.clCreateContextFromType = create_context_from_type;
    if (platforms && capacity > 0)
        *platforms = (cl_platform_id)&the_platform;
    if (count)
        *count = 1;
    return CL_SUCCESS;
}

EXPORTED void *CL_API_CALL clGetExtensionFunctionAddress(const char *func_name)
{
    if (strcmp(func_name, "clGetPlatformInfo") == 0)
        return get_platform_info;
    return strcmp(func_name, "clIcdGetPlatformIDsKHR") == 0 ? get_platform_ids : NULL;
}
