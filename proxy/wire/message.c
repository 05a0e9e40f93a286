#include "wire/message.h"

#include <string.h>

#include "base/text.h"

static const uint8_t ZERO_BYTES[KF_UUID_SIZE];

static bool is_struct(const struct kf_value *value)
{
    return value->field->type == KF_STRUCT && !value->is_array;
}

/* The elements of an array, or the fields of a struct. */
static size_t item_count(const struct kf_value *value)
{
    if (value->is_array)
        return (size_t)value->length;
    return is_struct(value) && value->items ? value->field->child_count : 0;
}

static void init_scalar(struct kf_value *value)
{
    enum kf_type type = value->field->type;
    if (kf_type_width(type)) {
        value->number = value->field->default_number;
    } else if (type != KF_STRUCT) {
        value->bytes = ZERO_BYTES;
        value->length = type == KF_UUID ? KF_UUID_SIZE : 0;
    }
}

static void init_field(const struct kf_message *message, struct kf_value *value,
                       const struct kf_field *field)
{
    *value = (struct kf_value){
        .field = field,
        .is_array = field->array,
        .is_null = field->default_null && kf_versions_contain(field->nullable, message->version),
        .absent = !kf_versions_contain(field->versions, message->version),
        .unsent = field->tag >= 0,
    };
    if (!field->array)
        init_scalar(value);
}

void kf_value_open(const struct kf_message *message, struct kf_value *value)
{
    size_t count = value->field->child_count;
    value->items = kf_arena_alloc(message->arena, (count + 1) * sizeof *value->items);
    for (size_t i = 0; i < count; i++)
        init_field(message, &value->items[i], &value->field->children[i]);
    value->items[count] = (struct kf_value){0};
}

struct kf_message kf_message_unfilled(struct kf_arena *arena, const struct kf_api *api, int version,
                                      bool is_response)
{
    return (struct kf_message){
        .api = api,
        .version = (int16_t)version,
        .is_response = is_response,
        .flexible = kf_versions_contain(api->flexible, version),
        .arena = arena,
        .root = {.field = is_response ? &api->response : &api->request},
    };
}

struct kf_message *kf_message_new(struct kf_arena *arena, const struct kf_api *api, int version,
                                  bool is_response)
{
    struct kf_message *message = kf_arena_alloc(arena, sizeof *message);
    *message = kf_message_unfilled(arena, api, version, is_response);
    kf_set_empty(message, &message->root);
    return message;
}

void kf_set_copy(const struct kf_message *message, struct kf_value *to, const struct kf_value *from)
{
    const struct kf_value source = *from;
    size_t count = item_count(&source);
    *to = source;
    to->has_room = false;
    if (!source.is_array && !(is_struct(&source) && source.items))
        return;
    to->items = kf_arena_alloc(message->arena, (count + 1) * sizeof *to->items);
    for (size_t i = 0; i < count; i++)
        kf_set_copy(message, &to->items[i], &source.items[i]);
    if (!source.is_array)
        to->items[count] = source.items[count];
}

struct kf_message *kf_message_copy(const struct kf_message *message)
{
    struct kf_message *copy = kf_arena_copy(message->arena, message, sizeof *message);
    kf_set_copy(copy, &copy->root, &message->root);
    return copy;
}

static int16_t first_error(const struct kf_value *value)
{
    for (size_t i = 0, count = item_count(value); i < count; i++) {
        const struct kf_value *item = &value->items[i];
        int16_t code = 0;
        if (item->field->role == KF_ROLE_ERROR)
            code = (int16_t)item->number;
        else if (item->field->type == KF_STRUCT)
            code = first_error(item);
        if (code)
            return code;
    }
    return 0;
}

int16_t kf_message_error(const struct kf_message *message)
{
    return first_error(&message->root);
}

struct kf_value *kf_get(const struct kf_value *parent, const char *name)
{
    if (!parent || !is_struct(parent) || !parent->items)
        return NULL;
    const struct kf_field *field = kf_field_child(parent->field, name);
    struct kf_value *value = field ? &parent->items[field - parent->field->children] : NULL;
    return value && !value->absent ? value : NULL;
}

struct kf_value *kf_get_role(const struct kf_value *parent, enum kf_role role)
{
    size_t count = parent && is_struct(parent) ? item_count(parent) : 0;
    for (size_t i = 0; i < count; i++)
        if (parent->items[i].field->role == role && !parent->items[i].absent)
            return &parent->items[i];
    return NULL;
}

int64_t kf_number(const struct kf_value *value, int64_t fallback)
{
    return value ? value->number : fallback;
}

const char *kf_text(const struct kf_value *value)
{
    if (!value || value->is_null || value->is_array)
        return NULL;
    return (const char *)value->bytes + (value->unclean ? value->length + 1 : 0);
}

struct kf_bytes kf_bytes_of(const struct kf_value *value)
{
    if (!value || value->is_null)
        return (struct kf_bytes){ZERO_BYTES, 0};
    return (struct kf_bytes){value->bytes, (size_t)value->length};
}

void kf_set_number(struct kf_value *value, int64_t number)
{
    if (value) {
        value->number = number;
        value->unsent = false;
    }
}

void kf_set_bytes(const struct kf_message *message, struct kf_value *value, struct kf_bytes bytes)
{
    if (!value)
        return;
    value->length = (int32_t)bytes.size;
    value->is_null = value->unsent = false;
    value->unclean = value->field->type == KF_STRING && !kf_text_is_clean(bytes);
    if (!value->unclean) {
        value->bytes = kf_arena_copy(message->arena, bytes.data, bytes.size);
        return;
    }
    struct kf_buffer both = {0};
    kf_buffer_add(&both, bytes.data, bytes.size);
    kf_buffer_add(&both, "", 1);
    kf_text_add_clean(&both, bytes);
    value->bytes = kf_arena_copy(message->arena, both.data, both.size);
    kf_buffer_free(&both);
}

void kf_set_text(const struct kf_message *message, struct kf_value *value, const char *text)
{
    if (text)
        kf_set_bytes(message, value, (struct kf_bytes){(const uint8_t *)text, strlen(text)});
    else
        kf_set_null(value);
}

static void clear(struct kf_value *value)
{
    *value = (struct kf_value){.field = value->field, .is_array = value->is_array};
    if (!value->is_array)
        init_scalar(value);
}

void kf_set_null(struct kf_value *value)
{
    if (value) {
        clear(value);
        value->is_null = true;
    }
}

void kf_set_empty(const struct kf_message *message, struct kf_value *value)
{
    if (!value)
        return;
    clear(value);
    if (!is_struct(value))
        return;
    kf_value_open(message, value);
    for (struct kf_value *child = value->items; child->field; child++) {
        if (is_struct(child) && !child->absent && !child->unsent && !child->is_null)
            kf_set_empty(message, child);
    }
}

struct kf_value *kf_append(const struct kf_message *message, struct kf_value *array)
{
    if (!array)
        return NULL;
    size_t count = (size_t)array->length;
    if (!array->has_room || (count & (count - 1)) == 0) {
        size_t capacity = 1;
        while (capacity <= count)
            capacity *= 2;
        struct kf_value *items = kf_arena_alloc(message->arena, capacity * sizeof *items);
        if (count)
            memcpy(items, array->items, count * sizeof *items);
        array->items = items;
        array->has_room = true;
    }
    array->length++;
    array->is_null = array->unsent = false;
    array->items[count] = (struct kf_value){.field = array->field};
    kf_set_empty(message, &array->items[count]);
    return &array->items[count];
}

void kf_remove(struct kf_value *array, size_t index)
{
    array->length--;
    memmove(&array->items[index], &array->items[index + 1],
            ((size_t)array->length - index) * sizeof *array->items);
}
