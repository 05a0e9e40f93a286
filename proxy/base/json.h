/* Members of JSON objects that kafault made or has checked. */
#ifndef KF_BASE_JSON_H
#define KF_BASE_JSON_H

#include <jansson.h>
#include <stdbool.h>

/* NULL unless it is text. */
static inline const char *kf_json_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* 0 unless it is a whole number. */
static inline json_int_t kf_json_number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* In each text of the object or list, which may be NULL. Returns whether any changed. */
bool kf_json_replace_text(json_t *json, const char *old, const char *new);

/* As json_object_set_new, for a key that is the first `length` bytes of a text. */
int kf_json_set_part(json_t *object, const char *text, size_t length, json_t *value);

#endif
