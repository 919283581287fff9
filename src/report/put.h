/* Adding fields to a JSON object. */
#ifndef CLFERRY_REPORT_PUT_H
#define CLFERRY_REPORT_PUT_H

#include <jansson.h>
#include <stdint.h>

#include "report/unicode.h"

/* An object under construction. After a failure it is NULL, and stays so. */
static inline void put(json_t **object, const char *key, json_t *value)
{
    if (json_object_set_new(*object, key, value) != 0) {
        json_decref(*object);
        *object = NULL;
    }
}

static inline void put_text(json_t **object, const char *key, const char *text)
{
    put(object, key, *text ? json_string(unicode_valid(text).text) : json_null());
}

static inline void put_count(json_t **object, const char *key, uint64_t count)
{
    put(object, key, json_integer((json_int_t)count));
}

static inline void put_real(json_t **object, const char *key, double value)
{
    put(object, key, json_real(value));
}

#endif
