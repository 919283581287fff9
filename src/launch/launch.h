/* Running a program under the layer, and collecting what the layer saw. */
#ifndef CLFERRY_LAUNCH_LAUNCH_H
#define CLFERRY_LAUNCH_LAUNCH_H

#include "launch/attach.h"
#include "layer/tally.h"
#include "result/result.h"

typedef struct {
    attachment *plan;
    char tally_path[PATH_MAX];
    layer_tally *tally;
    layer_tally *outer_tally; /* of a launcher that we run under, or NULL */
    loader_file seen_loader;  /* in the program's memory */
    bool lost_variable;       /* it was seen there without OPENCL_LAYERS naming the layer */
} launch;

/* On failure the plan has the problem. */
bool launch_open(launch *run, attachment *plan);

/* As program_run(). */
int launch_run(launch *run, char **argv, int *wait_status);

/* Adds the devices and the program's record. False if memory ran out. */
bool launch_collect(const launch *run, result *results);

void launch_close(launch *run);

#endif
