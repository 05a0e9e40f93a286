#include "replay/patch.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "wire/embedded.h"

/* Where the walk is: by index, to set one field, and with stars, to remove from every such list. */
struct path {
    const char *exact, *general;
};

struct walk {
    json_t *changes;
    struct kf_error *error;
    bool failed;
};

static bool is_missing(const struct kf_value *value)
{
    return value->absent || value->is_null ||
           (value->unsent && !value->is_array && value->field->type == KF_STRUCT);
}

static bool is_struct(const struct kf_value *value)
{
    return !value->is_array && value->field->type == KF_STRUCT && !is_missing(value);
}

/* Bytes that are not text become true, which no field takes. */
static json_t *to_json(const struct kf_value *value, bool *is_whole)
{
    const struct kf_field *field = value->field;
    if (is_missing(value))
        return json_null();
    json_t *json = value->is_array ? json_array() : is_struct(value) ? json_object() : NULL;
    KF_EACH (element, value)
        json_array_append_new(json, to_json(element, is_whole));
    for (size_t i = 0; is_struct(value) && i < field->child_count; i++)
        if (!is_missing(&value->items[i]))
            json_object_set_new(json, field->children[i].name, to_json(&value->items[i], is_whole));
    if (json)
        return json;
    if (field->type == KF_BOOL)
        return json_boolean(value->number);
    if (kf_type_width(field->type) && field->type != KF_FLOAT64)
        return json_integer(value->number);
    struct kf_bytes bytes = field->type == KF_STRING || field->type == KF_BYTES
                                ? kf_bytes_of(value)
                                : (struct kf_bytes){(const uint8_t *)"", 1};
    *is_whole &= kf_text_is_clean(bytes);
    return kf_text_is_clean(bytes)
               ? json_stringn(bytes.size ? (const char *)bytes.data : "", bytes.size)
               : json_true();
}

static bool same_leaf(const struct kf_value *a, const struct kf_value *b)
{
    enum kf_type type = a->field->type;
    if (is_missing(a) || is_missing(b))
        return is_missing(a) == is_missing(b);
    if (a->field != b->field || a->is_array || type == KF_STRUCT)
        return false;
    if (type == KF_RECORDS || kf_type_width(type))
        return type == KF_RECORDS || a->number == b->number;
    struct kf_bytes first = kf_bytes_of(a);
    struct kf_bytes second = kf_bytes_of(b);
    return first.size == second.size &&
           (!first.size || !memcmp(first.data, second.data, first.size));
}

/* The field that tells a list's structs apart: the first, unless that is an error code. */
static const struct kf_value *identity_of(const struct kf_value *element)
{
    for (size_t i = 0; is_struct(element) && i < element->field->child_count; i++)
        if (!element->items[i].absent && element->items[i].field->role != KF_ROLE_ERROR)
            return &element->items[i];
    return element;
}

/* Takes `change`. */
static void add_change(struct walk *walk, const char *path, json_t *change, bool is_whole)
{
    if (!is_whole && !walk->failed)
        walk->failed = !KF_FAIL(walk->error, "it wrote raw bytes to %s", path);
    json_object_set_new(change, "kind", json_string(path));
    bool is_new = true;
    for (size_t i = 0; i < json_array_size(walk->changes); i++)
        is_new &= !json_equal(json_array_get(walk->changes, i), change);
    if (is_new)
        json_array_append(walk->changes, change);
    json_decref(change);
}

static void compare(struct walk *walk, struct path path, const struct kf_value *before,
                    const struct kf_value *after);

static void compare_below(struct walk *walk, struct path path, struct path step,
                          const struct kf_value *before, const struct kf_value *after)
{
    const char *dot = *path.exact ? "." : "";
    char *exact = kf_format("%s%s%s", path.exact, dot, step.exact);
    char *general = kf_format("%s%s%s", path.general, dot, step.general);
    compare(walk, (struct path){exact, general}, before, after);
    free(exact);
    free(general);
}

/* Whether `after` is `before` with some elements left out, but not all. */
static bool is_thinned(const struct kf_value *before, const struct kf_value *after)
{
    size_t kept = 0;
    KF_EACH (element, before)
        kept += kept < kf_length(after) &&
                same_leaf(identity_of(element), identity_of(&after->items[kept]));
    return kept && kept == kf_length(after) && kept < kf_length(before);
}

static void compare_lists(struct walk *walk, struct path path, const struct kf_value *before,
                          const struct kf_value *after)
{
    size_t kept = 0;
    KF_EACH (element, before) {
        const struct kf_value *identity = identity_of(element);
        if (kf_length(before) == kf_length(after) ||
            (kept < kf_length(after) && same_leaf(identity, identity_of(&after->items[kept])))) {
            char *index = kf_format("%zu", kept + 1);
            compare_below(walk, path, (struct path){index, "*"}, element, &after->items[kept++]);
            free(index);
            continue;
        }
        bool is_whole = true;
        json_t *change = json_pack("{s:o, s:s*}", "remove", to_json(identity, &is_whole), "by",
                                   identity == element ? NULL : identity->field->name);
        add_change(walk, path.general, change, is_whole);
    }
}

static void compare(struct walk *walk, struct path path, const struct kf_value *before,
                    const struct kf_value *after)
{
    bool are_lists = before->is_array && !is_missing(before) && !is_missing(after);
    if (is_struct(before) && is_struct(after)) {
        for (size_t i = 0; i < before->field->child_count; i++) {
            const char *name = before->field->children[i].name;
            /* The proxy itself rewrites these. */
            if (strcmp(name, "Host") != 0 && strcmp(name, "Port") != 0)
                compare_below(walk, path, (struct path){name, name}, &before->items[i],
                              &after->items[i]);
        }
    } else if (are_lists && (kf_length(before) == kf_length(after) || is_thinned(before, after))) {
        compare_lists(walk, path, before, after);
    } else if (!same_leaf(before, after)) {
        bool is_whole = true;
        json_t *change =
            is_missing(after) ? json_object() : json_pack("{s:o}", "to", to_json(after, &is_whole));
        add_change(walk, path.exact, change, is_whole);
    }
}

json_t *kf_patch_between(const struct kf_message *before, const struct kf_message *after,
                         struct kf_error *error)
{
    struct walk walk = {json_array(), error};
    struct kf_message *first = kf_message_copy(before);
    struct kf_message *second = kf_message_copy(after);
    if (kf_api_embeds(first->api)) {
        kf_unfold(first);
        kf_unfold(second);
    }
    compare(&walk, (struct path){"", ""}, &first->root, &second->root);
    if (!walk.failed)
        return walk.changes;
    json_decref(walk.changes);
    return NULL;
}
