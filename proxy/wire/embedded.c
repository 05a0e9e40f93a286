#include "wire/embedded.h"

#include <string.h>

#include "wire/codec.h"
#include "wire/cursor.h"

enum { VERSION_WIDTH = 2 };

const struct kf_field *kf_embedded_schema(const struct kf_api *api, const struct kf_field *field)
{
    if (!kf_api_embeds(api) || field->type != KF_BYTES)
        return NULL;
    return api->key == KF_API_JOIN_GROUP ? &kf_subscription_schema : &kf_assignment_schema;
}

bool kf_api_embeds(const struct kf_api *api)
{
    return api && (api->key == KF_API_JOIN_GROUP || api->key == KF_API_SYNC_GROUP);
}

bool kf_is_unfolded(const struct kf_value *value)
{
    return value->field == &kf_subscription_schema || value->field == &kf_assignment_schema;
}

struct kf_message kf_embedded_layout(struct kf_arena *arena, const struct kf_field *schema)
{
    return (struct kf_message){.version = schema->versions.last, .arena = arena, .root = {schema}};
}

/* These structs have no tags, so the slot for unknown ones keeps the bytes that they came from. */
static struct kf_value *origin_of(const struct kf_value *unfolded)
{
    return &unfolded->items[unfolded->field->child_count];
}

static struct kf_message blank_of(struct kf_arena *arena, const struct kf_field *schema)
{
    struct kf_message blank = kf_embedded_layout(arena, schema);
    kf_set_empty(&blank, &blank.root);
    return blank;
}

/* No bytes at all are how a coordinator says that nothing is assigned. */
static bool read_as_newest(struct kf_arena *arena, const struct kf_field *schema,
                           struct kf_bytes bytes, struct kf_message *newest)
{
    const struct kf_message *read = kf_decode_embedded(arena, schema, bytes);
    *newest = blank_of(arena, schema);
    if (!read)
        return !bytes.size;
    for (size_t i = 0; i < schema->child_count; i++)
        if (!read->root.items[i].absent)
            newest->root.items[i] = read->root.items[i];
    newest->tail = read->tail;
    return true;
}

void kf_unfold_blank(struct kf_arena *arena, struct kf_value *value, const struct kf_field *schema)
{
    struct kf_value blank = blank_of(arena, schema).root;
    if (kf_is_unfolded(value))
        *origin_of(&blank) = *origin_of(value);
    *value = blank;
}

static void unfold_value(const struct kf_message *message, const struct kf_field *field,
                         struct kf_value *value)
{
    struct kf_message newest;
    if (value->is_null || kf_is_unfolded(value) ||
        !read_as_newest(message->arena, kf_embedded_schema(message->api, field), kf_bytes_of(value),
                        &newest))
        return;
    *origin_of(&newest.root) = (struct kf_value){.bytes = value->bytes, .length = value->length};
    *value = newest.root;
}

static bool encode_alike(const struct kf_message *one, const struct kf_message *other)
{
    struct kf_buffer a = {0};
    struct kf_buffer b = {0};
    kf_encode(one, &a);
    kf_encode(other, &b);
    bool alike = a.size == b.size && memcmp(kf_buffer_text(&a), kf_buffer_text(&b), a.size) == 0;
    kf_buffer_free(&a);
    kf_buffer_free(&b);
    return alike;
}

static bool says_something(const struct kf_value *value)
{
    if (value->is_array)
        return value->length > 0;
    return kf_type_width(value->field->type) ? value->number != value->field->default_number
                                             : !value->is_null;
}

static void write_embedded(struct kf_message *inner, struct kf_bytes origin, struct kf_buffer *out)
{
    int64_t version;
    if (!kf_read_number(&origin, VERSION_WIDTH, &version))
        version = 0;
    for (const struct kf_value *item = inner->root.items; item->field; item++)
        if (says_something(item))
            version = KF_MAX(version, item->field->versions.first);
    for (struct kf_value *item = inner->root.items; item->field; item++)
        item->absent = item->field->versions.first > version;
    kf_write_number(out, VERSION_WIDTH, version);
    kf_encode(inner, out);
}

static void fold_value(const struct kf_message *message, const struct kf_field *field,
                       struct kf_value *value)
{
    if (!kf_is_unfolded(value))
        return;
    struct kf_bytes origin = {origin_of(value)->bytes, (size_t)origin_of(value)->length};
    struct kf_message before;
    read_as_newest(message->arena, value->field, origin, &before);
    struct kf_message after = before;
    after.root = *value;
    struct kf_buffer bytes = {0};
    if (origin.data && encode_alike(&before, &after))
        kf_buffer_add(&bytes, origin.data, origin.size);
    else
        write_embedded(&after, origin, &bytes);
    *value = (struct kf_value){field};
    kf_set_bytes(message, value, kf_buffer_bytes(&bytes));
    kf_buffer_free(&bytes);
}

typedef void converter(const struct kf_message *message, const struct kf_field *field,
                       struct kf_value *value);

static void convert_below(const struct kf_message *message, const struct kf_value *parent,
                          converter *convert)
{
    for (size_t i = 0; i < parent->field->child_count; i++) {
        const struct kf_field *field = &parent->field->children[i];
        struct kf_value *item = &parent->items[i];
        if (kf_embedded_schema(message->api, field))
            convert(message, field, item);
        else
            KF_EACH (element, item)
                convert_below(message, element, convert);
    }
}

void kf_unfold(struct kf_message *message)
{
    if (kf_api_embeds(message->api))
        convert_below(message, &message->root, unfold_value);
}

void kf_fold(struct kf_message *message)
{
    if (kf_api_embeds(message->api))
        convert_below(message, &message->root, fold_value);
}
