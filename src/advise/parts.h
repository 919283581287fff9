/* The advisers of each command, and what they share. */
#ifndef CLFERRY_ADVISE_PARTS_H
#define CLFERRY_ADVISE_PARTS_H

#include "result/result.h"

/* The measurements of one command on one device. */
typedef struct {
    result *results;
    const device_record *device;
    test_kind test;
} evidence;

/* Each adds its findings, the recommendation last. False if memory ran out. */
typedef bool adviser(const evidence *seen);

adviser advise_on_overlap, advise_on_queues, advise_on_alloc;

/* Moves `row`, which starts as NULL, to the next one of this kind whose status is ok. */
bool evidence_next(const evidence *seen, row_kind kind, const measurement **row);

__attribute__((format(printf, 5, 6))) bool conclude(const evidence *seen, const char *id,
                                                    finding_severity severity, const char *fix,
                                                    const char *summary_format, ...);

#endif
