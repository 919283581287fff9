/* The part of a ferry that copies. */
#ifndef CLFERRY_COPY_COPIER_H
#define CLFERRY_COPY_COPIER_H

#include "copy/chooser.h"
#include "copy/counters.h"
#include "copy/gate.h"
#include "copy/ring.h"

typedef struct clfi_copier {
    clfi_ring rings[CLFI_DIRECTIONS];
    clfi_chooser chooser;
    clfi_gate gate;
    clfi_counters counters;
    atomic_int numa_node; /* the device's; read it with clfi_copier_numa_node() */
} clfi_copier;

/* clf_create, with the table to call OpenCL through. */
cl_int clfi_create(const clfi_opencl *cl, cl_context context, cl_device_id device,
                   const clf_params *params, clf_ferry **out);

int clfi_copier_numa_node(clf_ferry *ferry);

/* Does a copy by the best path that is safe, and returns what the driver would have. */
cl_int clfi_copy(clf_ferry *ferry, const clfi_request *request);

#endif
