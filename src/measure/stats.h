#ifndef CLFERRY_MEASURE_STATS_H
#define CLFERRY_MEASURE_STATS_H

#include <stddef.h>

/* The value that `share` (0 to 1) of the samples lie below, interpolated. Sorts the samples, of
 * which there is at least one. */
double stats_quantile(double *samples, size_t count, double share);

static inline double stats_median(double *samples, size_t count)
{
    return stats_quantile(samples, count, 0.5);
}

#endif
