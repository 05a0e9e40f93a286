/*
 * Parses one line of JSON in place, into an arena. jansson allocates each key and value apart,
 * which made it five times as slow as all the rest of a report.
 */
#ifndef KF_RECORDING_JSON_IN_H
#define KF_RECORDING_JSON_IN_H

#include <jansson.h>
#include <string.h>

#include "base/arena.h"
#include "base/error.h"

struct kf_json {
    const struct kf_json *next; /* in its array or object */
    const char *key;
    union {
        const struct kf_json *first;
        const char *text; /* clean UTF-8 */
        int64_t integer;
        double real;
    };
    uint32_t size; /* of a text in bytes, or else in items */
    json_type type;
};

/* The byte at `end` must be a line feed or a NUL. The text is overwritten. NULL on error. */
const struct kf_json *kf_json_parse(char *text, const char *end, struct kf_arena *arena,
                                    struct kf_error *error);
json_t *kf_json_to_jansson(const struct kf_json *json);

/* All of these take NULL. */

static inline bool kf_json_is(const struct kf_json *json, json_type type)
{
    return json && json->type == type;
}

static inline const struct kf_json *kf_json_first(const struct kf_json *json, json_type type)
{
    return kf_json_is(json, type) ? json->first : NULL;
}

/* `likely`, unless NULL, is the member to try first, and is moved on past the one found. */
static inline const struct kf_json *kf_json_find(const struct kf_json *object, const char *key,
                                                 const struct kf_json **likely)
{
    const struct kf_json *member = likely ? *likely : NULL;
    if (!member || *member->key != *key || strcmp(member->key, key) != 0) {
        member = kf_json_first(object, JSON_OBJECT);
        while (member && (*member->key != *key || strcmp(member->key, key) != 0))
            member = member->next;
    }
    if (member && likely)
        *likely = member->next;
    return member;
}

static inline const struct kf_json *kf_json_member(const struct kf_json *object, const char *key)
{
    return kf_json_find(object, key, NULL);
}

/* These two spell out kf_json_is(), which the analyzer stops following in deep callers. */
static inline int64_t kf_json_as_integer(const struct kf_json *json)
{
    return json && json->type == JSON_INTEGER ? json->integer : 0;
}

static inline const char *kf_json_as_text(const struct kf_json *json)
{
    return json && json->type == JSON_STRING ? json->text : NULL;
}

#endif
