/* What the two sharpening filters share: the kernel, and raw RGBA frames on stdin and stdout. */
#ifndef SHARPEN_H
#define SHARPEN_H

#include "example.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Five times a pixel, less its four neighbours. The edges repeat, and alpha is kept. */
static const char sharpen_source[] =
    "int4 pixel(global const uchar4 *frame, int x, int y) {\n"
    "    int width = get_global_size(0), height = get_global_size(1);\n"
    "    return convert_int4(frame[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)]);\n"
    "}\n"
    "kernel void sharpen(global const uchar4 *in, global uchar4 *out) {\n"
    "    int x = get_global_id(0), y = get_global_id(1);\n"
    "    int4 centre = pixel(in, x, y);\n"
    "    int4 sharp = 5 * centre - pixel(in, x - 1, y) - pixel(in, x + 1, y)\n"
    "                            - pixel(in, x, y - 1) - pixel(in, x, y + 1);\n"
    "    out[y * get_global_size(0) + x] = convert_uchar4_sat((int4)(sharp.xyz, centre.w));\n"
    "}\n";

typedef struct {
    size_t width, height, frame_bytes;
    size_t frames_read, leftover_bytes;
    int read_error;
    atomic_int write_error; /* frames may be written on another thread */
} video;

static inline video video_open(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: %s WIDTH HEIGHT <RGBA_FRAMES >RGBA_FRAMES", argv[0]);
    size_t width = parse_side("WIDTH", argv[1]);
    size_t height = parse_side("HEIGHT", argv[2]);
    signal(SIGPIPE, SIG_IGN);
    return (video){.width = width, .height = height, .frame_bytes = width * height * 4};
}

/* False at the end of the input, and once reading or writing has failed. */
static inline bool video_read(video *v, void *frame)
{
    if (v->write_error)
        return false;
    size_t bytes = fread(frame, 1, v->frame_bytes, stdin);
    if (bytes == v->frame_bytes) {
        v->frames_read++;
        return true;
    }
    v->read_error = ferror(stdin) ? errno : 0;
    v->leftover_bytes = bytes;
    return false;
}

static inline void video_write(video *v, const void *frame)
{
    if (!v->write_error && (fwrite(frame, v->frame_bytes, 1, stdout) != 1 || fflush(stdout) != 0))
        v->write_error = errno;
}

/* Reports what ended the stream early, after the frames before it have been written. */
static inline void video_close(const video *v)
{
    if (v->write_error)
        errx(1, "writing a frame: %s", strerror(v->write_error));
    if (v->read_error)
        errx(2, "reading a frame: %s", strerror(v->read_error));
    if (v->leftover_bytes)
        errx(2, "frame %zu is truncated: it has %zu of %zu bytes. Is the video %zux%zu RGBA?",
             v->frames_read + 1, v->leftover_bytes, v->frame_bytes, v->width, v->height);
}

#endif
