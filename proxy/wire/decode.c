#include "wire/codec.h"
#include "wire/cursor.h"

/* A tree is many times the size of its bytes; this bounds what one hostile frame can cost. */
enum { LARGEST_TREE = KF_LARGEST_TREE_MIB << 20 };

static bool read_value(struct kf_message *message, struct kf_bytes *in, struct kf_value *value);

static bool is_too_large(struct kf_arena *arena, size_t more)
{
    bool is_over = arena->total + more > LARGEST_TREE;
    arena->has_refused |= is_over;
    return is_over;
}

/* -1 is null. Every element takes at least a byte, so no length may exceed what is left. */
static bool read_length(struct kf_message *message, struct kf_bytes *in, size_t width,
                        int64_t *length)
{
    if (message->flexible) {
        uint32_t one_more;
        if (!kf_read_varint(in, &one_more))
            return false;
        *length = (int64_t)one_more - 1;
    } else if (!kf_read_number(in, width, length)) {
        return false;
    }
    return *length >= -1 && *length <= (int64_t)in->size;
}

static struct kf_value *tagged_field(const struct kf_value *parent, uint32_t tag)
{
    for (size_t i = 0; i < parent->field->child_count; i++)
        if (!parent->items[i].absent && parent->items[i].field->tag == (int64_t)tag)
            return &parent->items[i];
    return NULL;
}

static bool read_tags(struct kf_message *message, struct kf_bytes *in, struct kf_value *parent)
{
    struct kf_unknown_tag **last = &parent->items[parent->field->child_count].unknown_tags;
    uint32_t count;
    if (!kf_read_varint(in, &count))
        return false;
    while (count--) {
        uint32_t tag;
        struct kf_bytes content;
        if (!kf_read_tag(in, &tag, &content) || is_too_large(message->arena, 0))
            return false;
        struct kf_value *known = tagged_field(parent, tag);
        if (known) {
            if (!read_value(message, &content, known) || content.size)
                return false;
            continue;
        }
        content.data = kf_arena_copy(message->arena, content.data, content.size);
        *last = kf_arena_alloc(message->arena, sizeof **last);
        **last = (struct kf_unknown_tag){.tag = tag, .content = content};
        last = &(*last)->next;
    }
    return true;
}

/* With `may_end_early`, the fields after the last byte keep their defaults. */
static bool read_struct(struct kf_message *message, struct kf_bytes *in, struct kf_value *value,
                        bool may_end_early)
{
    kf_value_open(message, value);
    for (size_t i = 0; i < value->field->child_count; i++) {
        struct kf_value *child = &value->items[i];
        if (child->absent || child->unsent || (may_end_early && i > 0 && !in->size))
            continue;
        if (!read_value(message, in, child))
            return false;
    }
    return !message->flexible || read_tags(message, in, value);
}

static bool read_array(struct kf_message *message, struct kf_bytes *in, struct kf_value *array)
{
    int64_t length;
    if (!read_length(message, in, 4, &length))
        return false;
    array->is_null = length < 0;
    array->length = (int32_t)KF_MAX(length, 0);
    size_t size = (size_t)array->length * sizeof *array->items;
    if (is_too_large(message->arena, size))
        return false;
    array->items = kf_arena_alloc(message->arena, size);
    for (int32_t i = 0; i < array->length; i++) {
        array->items[i] = (struct kf_value){.field = array->field};
        if (!read_value(message, in, &array->items[i]) || is_too_large(message->arena, 0))
            return false;
    }
    return true;
}

static bool read_bytes(struct kf_message *message, struct kf_bytes *in, struct kf_value *value)
{
    enum kf_type type = value->field->type;
    int64_t length = type == KF_UUID ? KF_UUID_SIZE : 0;
    struct kf_bytes bytes;
    if (type != KF_UUID && !read_length(message, in, type == KF_STRING ? 2 : 4, &length)) {
        if (type == KF_RECORDS && length > (int64_t)in->size)
            message->missing_records = (size_t)length - in->size;
        return false;
    }
    if (length < 0) {
        kf_set_null(value);
        return true;
    }
    if (!kf_read_bytes(in, (size_t)length, &bytes))
        return false;
    if (type == KF_RECORDS) {
        value->bytes = bytes.data;
        value->length = (int32_t)bytes.size;
    } else {
        kf_set_bytes(message, value, bytes);
    }
    return true;
}

static bool read_value(struct kf_message *message, struct kf_bytes *in, struct kf_value *value)
{
    const struct kf_field *field = value->field;
    value->unsent = value->is_null = false;
    if (value->is_array)
        return read_array(message, in, value);
    if (kf_type_width(field->type)) {
        if (!kf_read_number(in, kf_type_width(field->type), &value->number))
            return false;
        if (field->type == KF_UINT16)
            value->number &= UINT16_MAX;
        return true;
    }
    if (field->type != KF_STRUCT)
        return read_bytes(message, in, value);
    if (!field->array && kf_versions_contain(field->nullable, message->version)) {
        int64_t marker;
        if (!kf_read_number(in, 1, &marker))
            return false;
        if (marker < 0) {
            kf_set_null(value);
            return true;
        }
    }
    return read_struct(message, in, value, false);
}

static struct kf_message *read_message(struct kf_message blank, struct kf_bytes body)
{
    /* Some clients label a subscription version 1 and end it before that version's fields. */
    bool may_end_early = !blank.api;
    struct kf_message *message = kf_arena_copy(blank.arena, &blank, sizeof blank);
    if (!read_struct(message, &body, &message->root, may_end_early))
        return NULL;
    if (body.size)
        message->tail =
            (struct kf_bytes){kf_arena_copy(blank.arena, body.data, body.size), body.size};
    return message;
}

struct kf_message *kf_decode(struct kf_arena *arena, const struct kf_api *api, int version,
                             bool is_response, struct kf_bytes body)
{
    if (!api || !kf_versions_contain(api->versions, version))
        return NULL;
    return read_message(kf_message_unfilled(arena, api, version, is_response), body);
}

size_t kf_missing_records(const struct kf_api *api, int version, bool is_response,
                          struct kf_bytes start)
{
    if (!kf_versions_contain(api->versions, version))
        return 0;
    struct kf_arena arena = {0};
    struct kf_message message = kf_message_unfilled(&arena, api, version, is_response);
    read_struct(&message, &start, &message.root, false);
    kf_arena_free(&arena);
    return message.missing_records;
}

struct kf_message *kf_decode_embedded(struct kf_arena *arena, const struct kf_field *schema,
                                      struct kf_bytes bytes)
{
    int64_t version;
    if (!kf_read_number(&bytes, 2, &version) || version < 0)
        return NULL;
    /* A newer version only adds fields at the end. */
    struct kf_message blank = {
        .version = (int16_t)KF_MIN(version, schema->versions.last),
        .arena = arena,
        .root = {.field = schema},
    };
    return read_message(blank, bytes);
}
