/* Running bench_cuda_pipeline, which lies beside this program if nvcc was there to build it. */
#ifndef CLFERRY_BENCH_PIPELINE_CUDA_H
#define CLFERRY_BENCH_PIPELINE_CUDA_H

#include "workload.h"

/* Times the stream on the CUDA device that has the same name. In each turn, each of the job sizes
 * is run in each layout, and `seconds` is filled in that order. Returns NULL, or why it cannot. */
const char *cuda_time_stream(const workload *w, size_t turns, const size_t *job_bytes,
                             size_t job_sizes, double *seconds);

#endif
