#include "wire/assign.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/nearest.h"
#include "base/text.h"
#include "wire/uuid.h"

static bool is_in_version(const struct kf_field *field, int version)
{
    return version < 0 || kf_versions_contain(field->versions, version);
}

void kf_list_fields(const struct kf_field *parent, int version, struct kf_error *error)
{
    struct kf_buffer names = {0};
    for (size_t i = 0; i < parent->child_count; i++)
        if (is_in_version(&parent->children[i], version))
            kf_buffer_printf(&names, "%s%s", names.size ? ", " : "", parent->children[i].name);
    kf_error_set(error, "%s %s has: %s", error->message, parent->name, kf_buffer_text(&names));
    kf_buffer_free(&names);
}

void kf_explain_unknown_field(const struct kf_field *parent, int version, const char *name,
                              struct kf_error *error)
{
    struct kf_nearest nearest = {.typed = name};
    for (size_t i = 0; i < parent->child_count; i++)
        if (is_in_version(&parent->children[i], version))
            kf_nearest_offer(&nearest, parent->children[i].name);
    if (kf_field_child(parent, name))
        kf_error_set(error, "%s is not in version %d, where", name, version);
    else
        kf_nearest_explain(&nearest, "field", error);
    kf_list_fields(parent, version, error);
}

/* Counts the fields of that name below the end of `path`, and keeps the last in `found`. */
static size_t search(const struct kf_field *parent, struct kf_path path, const char *name,
                     struct kf_path *found)
{
    size_t count = 0;
    if (path.depth++ == KF_DEEPEST_PATH)
        return 0;
    for (size_t i = 0; i < parent->child_count; i++) {
        path.steps[path.depth - 1] = &parent->children[i];
        if (strcmp(parent->children[i].name, name) == 0) {
            *found = path;
            count++;
        }
        count += search(&parent->children[i], path, name, found);
    }
    return count;
}

static bool follow(const struct kf_field *parent, char *names, struct kf_path *path,
                   struct kf_error *error)
{
    *path = (struct kf_path){0};
    for (char *name; (name = strsep(&names, "."));) {
        const struct kf_field *child = kf_field_child(parent, name);
        if (!child || path->depth == KF_DEEPEST_PATH) {
            kf_explain_unknown_field(parent, -1, name, error);
            return false;
        }
        parent = path->steps[path->depth++] = child;
    }
    return true;
}

bool kf_path_parse(const struct kf_field *root, const char *text, struct kf_path *path,
                   struct kf_error *error)
{
    size_t nested = kf_field_child(root, text) ? 0 : search(root, (struct kf_path){0}, text, path);
    if (nested > 1)
        return KF_FAIL(error, "%s has several fields named %s; write the path to one, with dots",
                       root->name, text);
    char *names = kf_strdup(text);
    bool found = nested == 1 || follow(root, names, path, error);
    free(names);
    return found;
}

static bool assign_integer(struct kf_value *value, const char *text, struct kf_error *error)
{
    const struct kf_field *field = value->field;
    int64_t most = INT64_MAX >> (64 - 8 * kf_type_width(field->type));
    int64_t number;
    if (field->role == KF_ROLE_ERROR && isalpha((unsigned char)*text)) {
        int16_t code;
        if (!kf_error_by_name(text, &code, error))
            return false;
        number = code;
    } else if (field->type == KF_UINT16 ? !kf_text_to_integer(text, 0, UINT16_MAX, &number)
                                        : !kf_text_to_integer(text, -most - 1, most, &number)) {
        return KF_FAIL(error, "%s takes an %s, not \"%s\"", field->name, kf_type_name(field->type),
                       text);
    }
    kf_set_number(value, number);
    return true;
}

static bool assign_float(struct kf_value *value, const char *text, struct kf_error *error)
{
    char *end;
    double number = strtod(text, &end);
    int64_t bits;
    if (end == text || *end)
        return KF_FAIL(error, "%s takes a number, not \"%s\"", value->field->name, text);
    memcpy(&bits, &number, sizeof bits);
    kf_set_number(value, bits);
    return true;
}

bool kf_assign_text(const struct kf_message *message, struct kf_value *value, struct kf_bytes text,
                    struct kf_error *error)
{
    const struct kf_field *field = value->field;
    const char *word = (const char *)text.data;
    uint8_t uuid[KF_UUID_SIZE];
    if (value->is_array || field->type == KF_STRUCT)
        return KF_FAIL(error, "%s is %s, not a single value", field->name,
                       value->is_array ? "a list" : "a struct");
    switch (field->type) {
    case KF_RECORDS:
        return KF_FAIL(error, "records cannot be changed");
    case KF_BOOL:
        if (strcmp(word, "true") != 0 && strcmp(word, "false") != 0)
            return KF_FAIL(error, "%s takes true or false, not \"%s\"", field->name, word);
        kf_set_number(value, *word == 't');
        return true;
    case KF_FLOAT64:
        return assign_float(value, word, error);
    case KF_UUID:
        if (!kf_uuid_parse(word, uuid))
            return KF_FAIL(error, "%s takes an id of 22 characters, not \"%s\"", field->name, word);
        kf_set_bytes(message, value, (struct kf_bytes){uuid, sizeof uuid});
        return true;
    case KF_STRING:
    case KF_BYTES:
        if (field->type == KF_STRING && text.size > INT16_MAX)
            return KF_FAIL(error, "%s takes at most %d bytes", field->name, INT16_MAX);
        kf_set_bytes(message, value, text);
        return true;
    default:
        return assign_integer(value, word, error);
    }
}

static bool means_null(const struct kf_field *field, const char *text)
{
    return field->nullable.first <= field->nullable.last && strcmp(text, "null") == 0;
}

static struct kf_bytes bytes_of(const char *text)
{
    return (struct kf_bytes){(const uint8_t *)text, strlen(text)};
}

bool kf_path_accepts(const struct kf_path *path, const char *text, struct kf_error *error)
{
    const struct kf_field *field = path->steps[path->depth - 1];
    struct kf_arena arena = {0};
    struct kf_message scratch = {.arena = &arena};
    struct kf_value value = {.field = field, .is_array = field->array};
    bool accepted =
        means_null(field, text) || kf_assign_text(&scratch, &value, bytes_of(text), error);
    kf_arena_free(&arena);
    return accepted;
}

struct assignment {
    const struct kf_message *message;
    const struct kf_path *path;
    const char *text;
    bool only_look;
};

static bool assign_below(const struct assignment *job, const struct kf_value *parent, size_t step)
{
    struct kf_value *value = kf_get(parent, job->path->steps[step]->name);
    if (!value)
        return false;
    if (step + 1 < job->path->depth) {
        bool reached = !value->is_array && assign_below(job, value, step + 1);
        KF_EACH (element, value)
            reached |= assign_below(job, element, step + 1);
        return reached;
    }
    struct kf_error unused;
    if (!means_null(value->field, job->text))
        return job->only_look || kf_assign_text(job->message, value, bytes_of(job->text), &unused);
    if (!kf_versions_contain(value->field->nullable, job->message->version))
        return false;
    if (!job->only_look)
        kf_set_null(value);
    return true;
}

bool kf_path_reaches(const struct kf_message *message, const struct kf_path *path, const char *text)
{
    return assign_below(&(struct assignment){message, path, text, true}, &message->root, 0);
}

void kf_path_assign(struct kf_message *message, const struct kf_path *path, const char *text)
{
    assign_below(&(struct assignment){message, path, text, false}, &message->root, 0);
}
