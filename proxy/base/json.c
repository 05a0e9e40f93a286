#include "base/json.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

bool kf_json_replace_text(json_t *json, const char *old, const char *new)
{
    const char *key;
    json_t *value;
    bool has_changed = json_is_string(json) && strstr(json_string_value(json), old);
    if (has_changed) {
        char *named = kf_text_replace(json_string_value(json), old, new);
        json_string_set(json, named);
        free(named);
    }
    json_object_foreach (json, key, value)
        has_changed |= kf_json_replace_text(value, old, new);
    for (size_t i = 0; i < json_array_size(json); i++)
        has_changed |= kf_json_replace_text(json_array_get(json, i), old, new);
    return has_changed;
}

int kf_json_set_part(json_t *object, const char *text, size_t length, json_t *value)
{
    char *key = kf_format("%.*s", (int)length, text);
    int result = json_object_set_new(object, key, value);
    free(key);
    return result;
}
