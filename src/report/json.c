#include <errno.h>

#include "report/fields.h"
#include "report/report.h"

/* Goes up only when a field is removed or changes its meaning. */
enum { SCHEMA = 1 };

static bool append(json_t *document, const char *key, json_t *item)
{
    return json_array_append_new(json_object_get(document, key), item) == 0;
}

bool report_json(const result *results, FILE *to)
{
    json_t *document =
        json_pack("{si ss so s[] s[] s[]}", "schema", SCHEMA, "clferry", CLFERRY_VERSION, "host",
                  fields_of_host(&results->host), "devices", "measurements", "findings");
    bool whole = document != NULL;
    for (size_t i = 0; whole && i < results->device_count; i++)
        whole = append(document, "devices", fields_of_device(&results->devices[i]));
    for (size_t i = 0; whole && i < results->measurement_count; i++)
        whole = append(document, "measurements", fields_of_measurement(&results->measurements[i]));
    for (size_t i = 0; whole && i < results->finding_count; i++)
        whole = append(document, "findings", fields_of_finding(&results->findings[i]));
    if (whole && results->program.outcome != OUTCOME_NO_PROGRAM)
        whole = json_object_set_new(document, "totals",
                                    fields_of_totals(&results->program.totals)) == 0 &&
                json_object_set_new(document, "boost", fields_of_boost(&results->program)) == 0;

    /* ASCII only, so that a terminal takes nothing in a name for a control character. */
    size_t flags = JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(FIELD_DIGITS);
    if (!whole)
        errno = ENOMEM;
    bool written = whole && json_dumpf(document, to, flags) == 0 && fputc('\n', to) != EOF;
    json_decref(document);
    return written;
}
