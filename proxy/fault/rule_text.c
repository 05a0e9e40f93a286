/* Rules as the command line spells them. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "fault/rule.h"

static const char SPACES[] = " \t\r\n";

/* Reads up to the next space, except one in quotes or after a comma. */
static bool read_value(const char **text, struct kf_buffer *value, struct kf_error *error)
{
    const char *at = *text;
    if (*at == '"' || *at == '\'') {
        const char *end = strchr(at + 1, *at);
        if (!end)
            return KF_FAIL(error, "the quote in %s is never closed", at);
        kf_buffer_add(value, at + 1, (size_t)(end - at - 1));
        *text = end + 1;
        return true;
    }
    while (*at && !isspace((unsigned char)*at)) {
        kf_buffer_add(value, at++, 1);
        if (at[-1] != ',')
            continue;
        const char *next = at + strspn(at, SPACES);
        bool next_is_key = next != at && next[strcspn(next, "=, \t\r\n")] == '=';
        if (next_is_key || !*next)
            value->size--;
        else
            at = next;
    }
    *text = at;
    return true;
}

static bool read_pair(const char **text, json_t *keys, struct kf_error *error)
{
    size_t length = strcspn(*text, "= \t\r\n");
    char *key = kf_format("%.*s", (int)length, *text);
    struct kf_buffer value = {0};
    *text += length;
    bool has_value = **text == '=';
    *text += has_value;

    bool read = !has_value || read_value(text, &value, error);
    if (read && !length)
        read = KF_FAIL(error, "a key is missing before \"=\"; write KEY=VALUE without spaces");
    if (read && (strcmp(key, "edit") == 0 || strcmp(key, "when") == 0))
        read = KF_FAIL(error, "%s takes a Lua function, so it works only in a script", key);
    if (read && json_object_get(keys, key))
        read = KF_FAIL(error, "%s is given twice", key);
    if (read)
        json_object_set_new(keys, key,
                            has_value ? json_string(kf_buffer_text(&value)) : json_true());
    kf_buffer_free(&value);
    free(key);
    return read;
}

json_t *kf_rule_split(const char *text, struct kf_error *error)
{
    if (!kf_text_is_clean((struct kf_bytes){(const uint8_t *)text, strlen(text)})) {
        kf_error_set(error, "it is not UTF-8");
        return NULL;
    }
    json_t *keys = json_object();
    while (*(text += strspn(text, SPACES))) {
        if (!read_pair(&text, keys, error)) {
            json_decref(keys);
            return NULL;
        }
    }
    return keys;
}
