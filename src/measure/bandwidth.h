/* Measuring one kind of copy: its first use, its steady state, and whether the bytes arrive. */
#ifndef CLFERRY_MEASURE_BANDWIDTH_H
#define CLFERRY_MEASURE_BANDWIDTH_H

#include "measure/testbed.h"
#include "result/result.h"

/* `samples` is 0 to go by time. Whatever goes wrong becomes the measurement's status. */
measurement bandwidth_measure(testbed *bed, const copy_case *copy, size_t samples);

#endif
