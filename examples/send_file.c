/* Reads a file into malloc memory, sends it to the device, checksums it there and reads it back:
 * once with OpenCL's own calls, and once with clferry's.
 *
 *     send_file FILE
 *
 * It builds with: cc send_file.c $(pkg-config --cflags --libs clferry) */
#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif

#include <clferry/clferry.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum { LANES = 65536, ROUNDS = 2, MOST_PLATFORMS = 16 };

/* Each byte is weighted by its position, so that a misplaced one changes the sum. */
static const char *source =
    "kernel void checksum(global const uchar *data, ulong size, global ulong *sums) {\n"
    "    ulong sum = 0;\n"
    "    for (ulong at = get_global_id(0) * 64; at < size; at += get_global_size(0) * 64)\n"
    "        for (ulong i = at; i < min(at + 64, size); i++)\n"
    "            sum += data[i] * (i + 1);\n"
    "    sums[get_global_id(0)] = sum;\n"
    "}\n";

static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem buffer, sums;

static void fail(int exit_status, const char *what, const char *why)
{
    fprintf(stderr, "send_file: %s: %s\n", what, why);
    exit(exit_status);
}

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS)
        fail(1, what, clf_error_name(status));
}

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* The first GPU, or else the first device of any kind. */
static cl_device_id find_device(void)
{
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    cl_device_id device = NULL;
    clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    for (int type = 0; type < 2; type++)
        for (cl_uint i = 0; i < count && i < MOST_PLATFORMS; i++)
            if (clGetDeviceIDs(platforms[i], types[type], 1, &device, NULL) == CL_SUCCESS)
                return device;
    fail(3, "OpenCL", "there is no device");
    return NULL;
}

static unsigned char *read_file(const char *path, size_t limit, size_t *size)
{
    struct stat facts;
    if (stat(path, &facts) != 0)
        fail(2, path, strerror(errno));
    if (!S_ISREG(facts.st_mode) || facts.st_size == 0)
        fail(2, path, "it is empty, or not a regular file");
    *size = (size_t)facts.st_size;
    if (*size > limit)
        fail(2, path, "it is larger than the device's largest buffer");
    unsigned char *data = malloc(*size);
    FILE *file = data ? fopen(path, "rb") : NULL;
    if (!file)
        fail(2, path, strerror(errno));
    if (fread(data, 1, *size, file) != *size)
        fail(2, path, "it could not be read to its end");
    fclose(file);
    return data;
}

static void set_up_device(cl_device_id device, size_t size)
{
    cl_int status;
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "clCreateProgramWithSource");
    check(clBuildProgram(program, 1, &device, "", NULL, NULL), "clBuildProgram");
    kernel = clCreateKernel(program, "checksum", &status);
    check(status, "clCreateKernel");
    clReleaseProgram(program);
    buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &status);
    check(status, "clCreateBuffer");
    sums = clCreateBuffer(context, CL_MEM_WRITE_ONLY, LANES * sizeof(cl_ulong), NULL, &status);
    check(status, "clCreateBuffer");
}

static cl_ulong checksum_on_device(cl_ulong size)
{
    static cl_ulong partial[LANES];
    size_t lanes = LANES;
    check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "clSetKernelArg");
    check(clSetKernelArg(kernel, 1, sizeof size, &size), "clSetKernelArg");
    check(clSetKernelArg(kernel, 2, sizeof sums, &sums), "clSetKernelArg");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &lanes, NULL, 0, NULL, NULL),
          "the kernel");
    check(clEnqueueReadBuffer(queue, sums, CL_TRUE, 0, sizeof partial, partial, 0, NULL, NULL),
          "reading the checksum");
    cl_ulong sum = 0;
    for (size_t i = 0; i < LANES; i++)
        sum += partial[i];
    return sum;
}

/* Through the ferry if there is one. */
static void round_trip(clf_ferry *ferry, const char *label, const unsigned char *data,
                       unsigned char *back, size_t size, cl_ulong expected)
{
    /* Both destinations are wiped, so that the last trip's bytes cannot pass for this one's. */
    check(clEnqueueFillBuffer(queue, buffer, "?", 1, 0, size, 0, NULL, NULL),
          "clEnqueueFillBuffer");
    check(clFinish(queue), "clFinish");
    memset(back, '?', size);

    double start = milliseconds();
    check(ferry ? clf_enqueue_write_buffer(ferry, queue, buffer, CL_TRUE, 0, size, data, 0, NULL,
                                           NULL)
                : clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, data, 0, NULL, NULL),
          "the upload");
    double up = milliseconds() - start;

    if (checksum_on_device(size) != expected)
        fail(1, label, "the checksum on the device is wrong");

    start = milliseconds();
    check(ferry
              ? clf_enqueue_read_buffer(ferry, queue, buffer, CL_TRUE, 0, size, back, 0, NULL, NULL)
              : clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, back, 0, NULL, NULL),
          "the download");
    double down = milliseconds() - start;

    if (memcmp(data, back, size) != 0)
        fail(1, label, "the bytes that came back are wrong");
    printf("%-8s %-6s  up %6.1f ms %5.1f GB/s   down %6.1f ms %5.1f GB/s   intact\n",
           ferry ? "clferry" : "driver", label, up, (double)size / up / 1e6, down,
           (double)size / down / 1e6);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        fail(2, "usage", "send_file FILE");
    cl_device_id device = find_device();
    char name[256] = "";
    cl_ulong limit = 0;
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
    clGetDeviceInfo(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof limit, &limit, NULL);

    size_t size;
    unsigned char *data = read_file(argv[1], limit, &size);
    unsigned char *back = malloc(size);
    if (!back)
        fail(2, argv[1], strerror(errno));
    cl_ulong expected = 0;
    for (size_t i = 0; i < size; i++)
        expected += data[i] * (cl_ulong)(i + 1);
    printf("%s: %zu bytes, checksum %016llx\n", name, size, (unsigned long long)expected);
    set_up_device(device, size);

    clf_ferry *ferry;
    if (clf_create(context, device, NULL, &ferry) != CL_SUCCESS)
        fail(2, "clf_create", clf_last_error());
    for (int i = 0; i < 2 * ROUNDS; i++)
        round_trip(i < ROUNDS ? NULL : ferry, i % ROUNDS ? "again" : "first", data, back, size,
                   expected);
    clf_destroy(ferry);

    clReleaseMemObject(sums);
    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    free(back);
    free(data);
    return 0;
}
