/* Where results go. A file is replaced whole or not at all. */
#ifndef CLFERRY_CLI_OUTPUT_H
#define CLFERRY_CLI_OUTPUT_H

#include <limits.h>
#include <sys/types.h>

#include "report/report.h"

typedef struct {
    const char *name;      /* for messages */
    FILE *stream;          /* for what cannot be replaced: stdout, a device or a pipe */
    char target[PATH_MAX]; /* otherwise the file, with its symbolic links followed */
    mode_t mode;
} output;

/* Finds out, before anything is measured, whether `path` can be written; NULL is stdout. It leaves
 * no file behind. These two calls complain if they return false. */
bool output_open(output *place, const char *path);
bool output_write(output *place, report_writer *write_report, const result *results);

void output_close(output *place);

#endif
