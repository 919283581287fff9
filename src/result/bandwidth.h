/* What `clferry bandwidth` measures, and what it learns beyond the times. */
#ifndef CLFERRY_RESULT_BANDWIDTH_H
#define CLFERRY_RESULT_BANDWIDTH_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    DIRECTION_H2D,
    DIRECTION_D2H,
    DIRECTION_DUPLEX,
    DIRECTION_D2D,
    DIRECTION_H2H,
    DIRECTIONS
} copy_direction;

typedef enum {
    METHOD_PAGEABLE,
    METHOD_PINNED,
    METHOD_IN_PLACE,
    METHOD_MAPPED,
    METHOD_COPY_BUFFER,
    METHOD_FERRY,
    METHOD_HOST,   /* that of h2h */
    METHOD_DEVICE, /* that of d2d; nobody chooses it */
    METHODS
} copy_method;

typedef enum { SHAPE_BUFFER, SHAPE_RECT, SHAPE_IMAGE, SHAPES } copy_shape;

typedef enum { STAGE_MAP, STAGE_MEMCPY, STAGE_UNMAP, STAGE_DEVICE_COPY, STAGES } copy_stage;

extern const char *const direction_names[DIRECTIONS];
extern const char *const method_names[METHODS];
extern const char *const shape_names[SHAPES];

typedef struct {
    copy_direction direction;
    copy_method method;
    copy_shape shape;
    size_t bytes;       /* moved in one direction; a rect's gaps are not among them */
    size_t row_bytes;   /* 0 for a buffer, and for an image whose width is still to be chosen */
    size_t pitch;       /* 0 unless it is a rect */
    size_t host_offset; /* from the start of a page */
} copy_case;

typedef struct {
    copy_case copy;
    double gb_per_s;              /* only if the status is ok */
    double latency_seconds;       /* only if it is zero-copy */
    double stage_seconds[STAGES]; /* medians; 0 for a stage that the method lacks */
    /* For the ferry: the path that most bytes took, and why if it was the driver. Else empty. */
    char first_path[16];
    char path[16];
    char path_reason[96];
} bandwidth_row;

static inline bool crosses_link(copy_direction direction)
{
    return direction != DIRECTION_D2D && direction != DIRECTION_H2H;
}

static inline unsigned copies_at_once(copy_direction direction)
{
    return direction == DIRECTION_DUPLEX ? 2 : 1;
}

#endif
