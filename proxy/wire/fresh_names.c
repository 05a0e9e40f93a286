#include "wire/fresh_names.h"

#include <string.h>

#include "base/text.h"
#include "wire/api.h"
#include "wire/places.h"

enum { GROUP_KEY_TYPE = 0, TRANSACTION_KEY_TYPE = 1, LONGEST_TOPIC = 249 };

struct walk {
    const struct kf_message *message;
    struct kf_fresh_names *names; /* NULL to take the suffix off */
    const char *suffix;
    bool only_looks;
};

static bool ends_with(struct kf_bytes name, const char *end)
{
    size_t length = strlen(end);
    return name.size > length && !memcmp(name.data + name.size - length, end, length);
}

/* Streams names these after its application id, which is also its group's. */
static bool is_internal_topic(const struct kf_fresh_names *names, struct kf_bytes name)
{
    static const char *const ends[] = {"-changelog", "-repartition",
                                       "-subscription-registration-topic",
                                       "-subscription-response-topic"};
    bool has_end = false;
    for (size_t i = 0; names->applications.count && i < KF_COUNT(ends); i++)
        has_end |= ends_with(name, ends[i]);
    for (size_t length = 1; has_end && length < name.size; length++)
        if (name.data[length] == '-' &&
            kf_map_get(&names->applications, (struct kf_bytes){name.data, length}))
            return name.size + strlen(names->suffix) <= LONGEST_TOPIC;
    return false;
}

static bool is_transactional_id(const struct kf_field *field)
{
    return strstr(field->name, "TransactionalId") &&
           strcmp(field->name, "TransactionalIdPattern") != 0;
}

static bool is_topic(const struct kf_field *field)
{
    return field->role == KF_ROLE_TOPIC || strcmp(field->name, "ResourceName") == 0;
}

static bool needs_suffix(const struct walk *walk, const struct kf_value *value)
{
    const struct kf_fresh_names *names = walk->names;
    struct kf_bytes name = kf_bytes_of(value);
    /* An id that the broker would refuse stays one. */
    if (!name.size || name.size + strlen(walk->suffix) > INT16_MAX)
        return false;
    if (is_topic(value->field))
        return is_internal_topic(names, name);
    if (value->field->role != KF_ROLE_GROUP)
        return names->renames_transactions && is_transactional_id(value->field);
    /* FindCoordinator's keys may be transactional ids instead. */
    int64_t type = walk->message->api->key == KF_API_FIND_COORDINATOR
                       ? kf_number(kf_get(&walk->message->root, "KeyType"), GROUP_KEY_TYPE)
                       : GROUP_KEY_TYPE;
    return type == GROUP_KEY_TYPE ? names->applies(names->context, kf_text(value))
                                  : type == TRANSACTION_KEY_TYPE && names->renames_transactions;
}

static bool rename_one(const struct walk *walk, struct kf_value *value)
{
    const struct kf_field *field = value->field;
    struct kf_bytes name = kf_bytes_of(value);
    if (!walk->names) {
        bool is_name =
            field->role == KF_ROLE_GROUP || is_topic(field) || is_transactional_id(field);
        if (!is_name || !ends_with(name, walk->suffix))
            return false;
        kf_set_bytes(walk->message, value,
                     (struct kf_bytes){name.data, name.size - strlen(walk->suffix)});
        return true;
    }
    bool needs = needs_suffix(walk, value);
    if (!needs || walk->only_looks)
        return needs;
    if (is_topic(field))
        kf_map_put(&walk->names->topics, name, walk->names);
    struct kf_buffer longer = {0};
    kf_buffer_add(&longer, name.data, name.size);
    kf_buffer_puts(&longer, walk->suffix);
    kf_set_bytes(walk->message, value, kf_buffer_bytes(&longer));
    kf_buffer_free(&longer);
    return true;
}

static bool rename_all(const struct walk *walk, struct kf_value *value)
{
    const struct kf_field *field = value->field;
    bool renamed = false;
    if (value->absent || value->is_null || value->unsent)
        return false;
    if (value->is_array) {
        KF_EACH (element, value)
            renamed |= rename_all(walk, element);
    } else if (field->type == KF_STRUCT) {
        for (size_t i = 0; i < field->child_count; i++)
            renamed |= rename_all(walk, &value->items[i]);
    } else if (field->type == KF_STRING) {
        renamed = rename_one(walk, value);
    }
    return renamed;
}

const struct kf_message *kf_with_fresh_names(const struct kf_message *request,
                                             const char *client_id, struct kf_fresh_names *names)
{
    const char *group =
        client_id && strstr(client_id, "-StreamThread-") ? kf_request_group(request, 0) : NULL;
    if (group && names->applies(names->context, group))
        kf_map_put(&names->applications, kf_text_key(group), names);
    struct walk walk = {request, names, names->suffix, true};
    if (kf_api_is(request->api, KF_SECRET) || !rename_all(&walk, (struct kf_value *)&request->root))
        return request;
    struct kf_message *copy = kf_message_copy(request);
    rename_all(&(struct walk){copy, names, names->suffix}, &copy->root);
    return copy;
}

bool kf_strip_fresh_names(struct kf_message *response, const struct kf_fresh_names *names)
{
    return !kf_api_is(response->api, KF_SECRET) &&
           rename_all(&(struct walk){response, NULL, names->suffix}, &response->root);
}
