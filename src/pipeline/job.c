/* Describing a job, and looking at one. */
#include "core/error.h"
#include "core/sized.h"
#include "pipeline/pipeline.h"

static const char *const roles[CLFI_DIRECTIONS] = {"input", "output"};

cl_int clfi_job_check_held(const clf_job *job)
{
    if (!job || clfi_ferry_is_inherited(job->pipeline->ferry))
        return CLFI_FAIL(CL_INVALID_VALUE, "the job is NULL, or was acquired before a fork");
    if (job->state != CLFI_JOB_HELD)
        return CLFI_FAIL(CL_INVALID_OPERATION, "the job has been submitted or discarded");
    return CL_SUCCESS;
}

static cl_int check_port(const clf_job *job, clfi_direction direction, uint32_t index)
{
    unsigned count = job->pipeline->blueprint.port_counts[direction];
    if (index >= count)
        return CLFI_FAIL(CL_INVALID_VALUE, "there is no %s %u: the pipeline has %u",
                         roles[direction], index, count);
    return CL_SUCCESS;
}

static cl_int find_port_to_set(const clf_job *job, clfi_direction direction, uint32_t index,
                               clfi_kind kind, const clfi_port **port)
{
    cl_int status = clfi_job_check_held(job);
    if (status == CL_SUCCESS)
        status = check_port(job, direction, index);
    if (status != CL_SUCCESS)
        return status;
    *port = &job->pipeline->blueprint.ports[direction][index];
    bool is_image = (*port)->width != 0;
    if (is_image != (kind == CLFI_IMAGE))
        return CLFI_FAIL(CL_INVALID_VALUE, "%s %u is %s", roles[direction], index,
                         is_image ? "an image, not a buffer" : "a buffer, not an image");
    return CL_SUCCESS;
}

/* `shape` has its kind, direction, element, box and host pitches. */
static void load_berth(clf_job *job, uint32_t index, clfi_shape shape, void *memory)
{
    clfi_berth *berth = &job->berths[shape.direction][index];
    size_t rows = shape.box.extent[1];
    size_t pitch = shape.host_pitches.row;
    shape.bytes = clfi_box_bytes(&shape.box);
    if (shape.bytes == 0) {
        berth->shape = (clfi_shape){0};
        return;
    }
    shape.object = berth->object;
    shape.host = clfi_layout_make(memory ? memory : berth->slot_memory, shape.box.extent[0], rows,
                                  1, pitch, pitch * rows);
    berth->shape = shape;
    /* Drivers disagree on a pitch that is not whole pixels, and on the gap after the last row. */
    berth->staged = memory && (pitch % shape.element_bytes != 0 ||
                               !clf_is_pinned(job->pipeline->ferry, memory, pitch * rows));
}

static cl_int set_buffer(clf_job *job, clfi_direction direction, uint32_t index, void *memory,
                         size_t bytes)
{
    const clfi_port *port;
    cl_int status = find_port_to_set(job, direction, index, CLFI_BUFFER, &port);
    if (status != CL_SUCCESS)
        return status;
    if (bytes > port->bytes)
        return CLFI_FAIL(CL_INVALID_VALUE, "%zu bytes are more than the %zu of %s %u", bytes,
                         port->bytes, roles[direction], index);
    load_berth(job, index,
               (clfi_shape){.kind = CLFI_BUFFER,
                            .direction = direction,
                            .element_bytes = 1,
                            .box.extent = {bytes, 1, 1},
                            .host_pitches.row = bytes},
               memory);
    return CL_SUCCESS;
}

static cl_int set_image(clf_job *job, clfi_direction direction, uint32_t index, void *memory,
                        size_t width, size_t height, size_t row_pitch)
{
    const clfi_port *port;
    cl_int status = find_port_to_set(job, direction, index, CLFI_IMAGE, &port);
    if (status != CL_SUCCESS)
        return status;
    if (width > port->width || height > port->height)
        return CLFI_FAIL(CL_INVALID_VALUE, "%zu by %zu does not fit in the %zu by %zu of %s %u",
                         width, height, port->width, port->height, roles[direction], index);
    size_t row_bytes = width * port->pixel_bytes;
    size_t pitch = row_pitch ? row_pitch : row_bytes;
    if (pitch < row_bytes || pitch > PTRDIFF_MAX / max_size(height, 1))
        return CLFI_FAIL(CL_INVALID_VALUE, "a row pitch of %zu cannot hold %zu rows of %zu bytes",
                         pitch, height, row_bytes);
    if (!memory && pitch != row_bytes)
        return CLFI_FAIL(CL_INVALID_VALUE, "the slot's memory has no gaps between its rows");
    load_berth(job, index,
               (clfi_shape){.kind = CLFI_IMAGE,
                            .direction = direction,
                            .element_bytes = port->pixel_bytes,
                            .box.extent = {row_bytes, height, 1},
                            .host_pitches.row = pitch},
               memory);
    return CL_SUCCESS;
}

cl_int clf_job_set_input(clf_job *job, uint32_t port, const void *memory, size_t bytes)
{
    return set_buffer(job, CLFI_UPLOAD, port, (void *)memory, bytes);
}

cl_int clf_job_set_output(clf_job *job, uint32_t port, void *memory, size_t bytes)
{
    return set_buffer(job, CLFI_DOWNLOAD, port, memory, bytes);
}

cl_int clf_job_set_input_image(clf_job *job, uint32_t port, const void *memory, size_t width,
                               size_t height, size_t row_pitch)
{
    return set_image(job, CLFI_UPLOAD, port, (void *)memory, width, height, row_pitch);
}

cl_int clf_job_set_output_image(clf_job *job, uint32_t port, void *memory, size_t width,
                                size_t height, size_t row_pitch)
{
    return set_image(job, CLFI_DOWNLOAD, port, memory, width, height, row_pitch);
}

static cl_int get_view(const clf_job *job, clfi_direction direction, uint32_t index,
                       clf_port_view *view)
{
    if (!job)
        return CLFI_FAIL(CL_INVALID_VALUE, "the job is NULL");
    cl_int status = check_port(job, direction, index);
    if (status != CL_SUCCESS)
        return status;
    const clfi_berth *berth = &job->berths[direction][index];
    const clfi_shape *shape = &berth->shape;
    clf_port_view ours = {
        .object = berth->object, .slot_memory = berth->slot_memory, .bytes = shape->bytes};
    if (shape->kind == CLFI_IMAGE) {
        ours.width = shape->box.extent[0] / shape->element_bytes;
        ours.height = shape->box.extent[1];
    }
    return clfi_sized_write("clf_port_view", &ours, sizeof ours, view);
}

cl_int clf_job_get_input(const clf_job *job, uint32_t port, clf_port_view *view)
{
    return get_view(job, CLFI_UPLOAD, port, view);
}

cl_int clf_job_get_output(const clf_job *job, uint32_t port, clf_port_view *view)
{
    return get_view(job, CLFI_DOWNLOAD, port, view);
}

void *clf_job_tag(const clf_job *job)
{
    return job ? job->tag : NULL;
}

uint64_t clf_job_index(const clf_job *job)
{
    return job ? job->outcome.index : 0;
}
