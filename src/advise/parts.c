#include "advise/parts.h"

#include <stdarg.h>
#include <stdio.h>

bool evidence_next(const evidence *seen, row_kind kind, const measurement **row)
{
    const result *results = seen->results;
    size_t start = *row ? (size_t)(*row - results->measurements) + 1 : 0;
    for (size_t i = start; i < results->measurement_count; i++) {
        const measurement *next = *row = &results->measurements[i];
        if (next->test == seen->test && next->device == seen->device->index && next->kind == kind &&
            next->status == STATUS_OK)
            return true;
    }
    return false;
}

bool conclude(const evidence *seen, const char *id, finding_severity severity, const char *fix,
              const char *summary_format, ...)
{
    finding found = {.severity = severity, .device = seen->device->index};
    snprintf(found.id, sizeof found.id, "%s", id);
    snprintf(found.fix, sizeof found.fix, "%s", fix);
    va_list arguments;
    va_start(arguments, summary_format);
    vsnprintf(found.summary, sizeof found.summary, summary_format, arguments);
    va_end(arguments);
    return result_add_finding(seen->results, &found);
}
