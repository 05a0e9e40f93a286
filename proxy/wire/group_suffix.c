#include "wire/group_suffix.h"

#include <string.h>

enum { GROUP_KEY_TYPE = 0 };

/* FindCoordinator's keys may be transactional ids instead. */
static bool may_name_groups(const struct kf_message *request, const struct kf_field *root)
{
    return !kf_api_is(request->api, KF_SECRET) && kf_field_has_role(root, KF_ROLE_GROUP) &&
           kf_number(kf_get(&request->root, "KeyType"), GROUP_KEY_TYPE) == GROUP_KEY_TYPE;
}

static bool rename_id(const struct kf_message *message, struct kf_value *value,
                      const struct kf_group_suffix *suffix)
{
    struct kf_bytes id = kf_bytes_of(value);
    size_t length = strlen(suffix->text);
    if (message->is_response) {
        bool has_suffix =
            id.size > length && !memcmp(id.data + id.size - length, suffix->text, length);
        if (has_suffix)
            kf_set_bytes(message, value, (struct kf_bytes){id.data, id.size - length});
        return has_suffix;
    }
    /* An id that the broker would refuse stays one. */
    if (!id.size || id.size + length > INT16_MAX ||
        !suffix->applies(suffix->context, kf_text(value)))
        return false;
    struct kf_buffer longer = {0};
    kf_buffer_add(&longer, id.data, id.size);
    kf_buffer_puts(&longer, suffix->text);
    kf_set_bytes(message, value, kf_buffer_bytes(&longer));
    kf_buffer_free(&longer);
    return true;
}

static bool rename_all(const struct kf_message *message, struct kf_value *value,
                       const struct kf_group_suffix *suffix)
{
    const struct kf_field *field = value->field;
    bool renamed = false;
    if (value->absent || value->is_null || value->unsent)
        return false;
    if (value->is_array) {
        KF_EACH (element, value)
            renamed |= rename_all(message, element, suffix);
    } else if (field->type == KF_STRUCT) {
        for (size_t i = 0; i < field->child_count; i++)
            renamed |= rename_all(message, &value->items[i], suffix);
    } else if (field->role == KF_ROLE_GROUP && field->type == KF_STRING) {
        renamed = rename_id(message, value, suffix);
    }
    return renamed;
}

const struct kf_message *kf_with_group_suffix(const struct kf_message *request,
                                              const struct kf_group_suffix *suffix)
{
    if (!may_name_groups(request, &request->api->request))
        return request;
    struct kf_message *copy = kf_message_copy(request);
    return rename_all(copy, &copy->root, suffix) ? copy : request;
}

bool kf_strip_group_suffix(struct kf_message *response, const struct kf_message *request,
                           const struct kf_group_suffix *suffix)
{
    return may_name_groups(request, &request->api->response) &&
           rename_all(response, &response->root, suffix);
}
