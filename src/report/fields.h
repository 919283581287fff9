/* The named fields of each record, which JSON and CSV share. Each call returns a new object, or
 * NULL if memory ran out. */
#ifndef CLFERRY_REPORT_FIELDS_H
#define CLFERRY_REPORT_FIELDS_H

#include <jansson.h>

#include "result/result.h"

/* Significant digits: nanoseconds for a copy of up to a second. */
#define FIELD_DIGITS 9

/* What the system or the driver does not tell is null. */
json_t *fields_of_host(const host_record *host);
json_t *fields_of_device(const device_record *device);

/* Fields that do not apply are left out. */
json_t *fields_of_measurement(const measurement *measured);

json_t *fields_of_finding(const finding *found);

json_t *fields_of_totals(const program_totals *totals);
json_t *fields_of_boost(const program_record *program);

#endif
