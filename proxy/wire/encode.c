#include "wire/codec.h"
#include "wire/cursor.h"

static void write_value(const struct kf_message *message, const struct kf_value *value,
                        struct kf_buffer *out);

static void write_length(const struct kf_message *message, const struct kf_value *value,
                         size_t width, struct kf_buffer *out)
{
    int32_t length = value->is_null ? -1 : value->length;
    if (message->flexible)
        kf_write_varint(out, (uint32_t)length + 1);
    else
        kf_write_number(out, width, length);
}

static void write_tag(uint32_t tag, struct kf_bytes content, struct kf_buffer *out)
{
    kf_write_varint(out, tag);
    kf_write_varint(out, (uint32_t)content.size);
    kf_buffer_add(out, content.data, content.size);
}

static bool is_sent_tag(const struct kf_value *value)
{
    return value->field->tag >= 0 && !value->absent && !value->unsent;
}

/* The sent field with the lowest tag above `after`. Schemas do not list tags in order. */
static const struct kf_value *next_tagged(const struct kf_value *parent, int after)
{
    const struct kf_value *next = NULL;
    for (size_t i = 0; i < parent->field->child_count; i++) {
        const struct kf_value *child = &parent->items[i];
        if (is_sent_tag(child) && child->field->tag > after &&
            (!next || child->field->tag < next->field->tag))
            next = child;
    }
    return next;
}

static void write_tags(const struct kf_message *message, const struct kf_value *parent,
                       struct kf_buffer *out)
{
    const struct kf_unknown_tag *unknown = parent->items[parent->field->child_count].unknown_tags;
    uint32_t count = 0;
    for (const struct kf_unknown_tag *each = unknown; each; each = each->next)
        count++;
    for (size_t i = 0; i < parent->field->child_count; i++)
        count += is_sent_tag(&parent->items[i]);
    kf_write_varint(out, count);

    const struct kf_value *known = count ? next_tagged(parent, -1) : NULL;
    while (known || unknown) {
        if (unknown && (!known || unknown->tag < (uint32_t)known->field->tag)) {
            write_tag(unknown->tag, unknown->content, out);
            unknown = unknown->next;
            continue;
        }
        struct kf_buffer content = {0};
        write_value(message, known, &content);
        write_tag((uint32_t)known->field->tag, kf_buffer_bytes(&content), out);
        kf_buffer_free(&content);
        known = next_tagged(parent, known->field->tag);
    }
}

static void write_struct(const struct kf_message *message, const struct kf_value *value,
                         struct kf_buffer *out)
{
    for (size_t i = 0; i < value->field->child_count; i++)
        if (!value->items[i].absent && value->items[i].field->tag < 0)
            write_value(message, &value->items[i], out);
    if (message->flexible)
        write_tags(message, value, out);
}

static void write_value(const struct kf_message *message, const struct kf_value *value,
                        struct kf_buffer *out)
{
    const struct kf_field *field = value->field;
    if (value->is_array) {
        write_length(message, value, 4, out);
        KF_EACH (element, value)
            write_value(message, element, out);
    } else if (kf_type_width(field->type)) {
        kf_write_number(out, kf_type_width(field->type), value->number);
    } else if (field->type == KF_STRUCT) {
        if (!field->array && kf_versions_contain(field->nullable, message->version))
            kf_write_number(out, 1, value->is_null ? -1 : 1);
        if (!value->is_null)
            write_struct(message, value, out);
    } else {
        if (field->type != KF_UUID)
            write_length(message, value, field->type == KF_STRING ? 2 : 4, out);
        kf_buffer_add(out, value->bytes, (size_t)value->length);
    }
}

void kf_encode(const struct kf_message *message, struct kf_buffer *out)
{
    write_struct(message, &message->root, out);
    kf_buffer_add(out, message->tail.data, message->tail.size);
}
