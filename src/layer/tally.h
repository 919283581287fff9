/* What the layer has seen and done. It lives in the file that CLFERRY_TALLY names, which every
 * process under one launcher maps: so children add to it, and a crash loses nothing. The file is
 * private to one run of one release, and is no format to keep. */
#ifndef CLFERRY_LAYER_TALLY_H
#define CLFERRY_LAYER_TALLY_H

#include <clferry/ferry.h>
#include <stdatomic.h>

#define TALLY_VARIABLE "CLFERRY_TALLY"

typedef _Atomic uint64_t tally_count;

/* Copies include creation with CL_MEM_COPY_HOST_PTR, as writes. */
typedef struct {
    tally_count contexts, kernels;
    tally_count writes, write_bytes, reads, read_bytes;
    tally_count boosted_copies, boosted_bytes, boosted_ns;
    tally_count passed_copies[CLF_REASON_CAPACITY], passed_bytes[CLF_REASON_CAPACITY];
} work_tally;

typedef struct {
    work_tally work;
} layer_tally;

static inline void tally_add(tally_count *count, uint64_t amount)
{
    atomic_fetch_add_explicit(count, amount, memory_order_relaxed);
}

#endif
