#include "recording/message_json.h"

#include <math.h>
#include <openssl/evp.h>
#include <string.h>

#include "recording/json_out.h"
#include "wire/uuid.h"

static void write_base64(struct kf_bytes bytes, struct kf_buffer *out)
{
    size_t size = (bytes.size + 2) / 3 * 4;
    uint8_t *quoted = kf_buffer_extend(out, size + 2);
    EVP_EncodeBlock(quoted + 1, bytes.data, (int)bytes.size);
    quoted[0] = quoted[size + 1] = '"';
}

static void write_float(int64_t bits, struct kf_buffer *out)
{
    double number;
    memcpy(&number, &bits, sizeof number);
    if (isfinite(number))
        kf_buffer_printf(out, "%.17e", number);
    else
        kf_buffer_puts(out, "null");
}

static void write_scalar(const struct kf_value *value, struct kf_buffer *out)
{
    switch (value->field->type) {
    case KF_BOOL:
        kf_buffer_puts(out, value->number ? "true" : "false");
        break;
    case KF_FLOAT64:
        write_float(value->number, out);
        break;
    case KF_UUID:
        kf_json_string(out, kf_uuid_show(value->bytes).text);
        break;
    case KF_STRING:
        kf_json_string(out, kf_text(value));
        break;
    case KF_BYTES:
        write_base64(kf_bytes_of(value), out);
        break;
    case KF_RECORDS:
        kf_json_integer(out, value->length);
        break;
    default:
        kf_json_integer(out, value->number);
    }
}

static void write_value(const struct kf_value *value, struct kf_buffer *out)
{
    if (value->is_null) {
        kf_buffer_puts(out, "null");
    } else if (value->is_array) {
        kf_buffer_add(out, "[", 1);
        KF_EACH (element, value) {
            kf_json_element(out);
            write_value(element, out);
        }
        kf_buffer_add(out, "]", 1);
    } else if (value->field->type == KF_STRUCT) {
        kf_buffer_add(out, "{", 1);
        for (size_t i = 0; i < value->field->child_count; i++) {
            if (value->items[i].absent || value->items[i].unsent)
                continue;
            kf_json_key(out, value->items[i].field->name);
            write_value(&value->items[i], out);
        }
        kf_buffer_add(out, "}", 1);
    } else {
        write_scalar(value, out);
    }
}

void kf_message_to_json(const struct kf_message *message, struct kf_buffer *out)
{
    write_value(&message->root, out);
}

static bool read_base64(const struct kf_message *message, struct kf_value *value,
                        struct kf_bytes text)
{
    uint8_t *bytes = kf_arena_alloc(message->arena, text.size / 4 * 3 + 3);
    int size = text.size % 4 ? -1 : EVP_DecodeBlock(bytes, text.data, (int)text.size);
    for (size_t i = 1; size > 0 && i <= 2; i++)
        size -= text.data[text.size - i] == '=';
    if (size >= 0)
        kf_set_bytes(message, value, (struct kf_bytes){bytes, (size_t)size});
    return size >= 0;
}

static bool read_string(const struct kf_message *message, struct kf_value *value,
                        const struct kf_json *json)
{
    struct kf_bytes text = {(const uint8_t *)json->text, json->size};
    uint8_t uuid[KF_UUID_SIZE];
    if (value->field->type == KF_BYTES)
        return read_base64(message, value, text);
    if (value->field->type == KF_UUID) {
        if (!kf_uuid_parse(json->text, uuid))
            return false;
        text = (struct kf_bytes){uuid, sizeof uuid};
    }
    kf_set_bytes(message, value, text);
    return true;
}

static bool read_scalar(const struct kf_message *message, struct kf_value *value,
                        const struct kf_json *json)
{
    enum kf_type type = value->field->type;
    int64_t number = kf_json_as_integer(json);
    double real = json->type == JSON_REAL ? json->real : (double)number;
    if (type == KF_STRING || type == KF_BYTES || type == KF_UUID)
        return kf_json_is(json, JSON_STRING) && read_string(message, value, json);
    if (type == KF_RECORDS) {
        value->length = (int32_t)number;
        return kf_json_is(json, JSON_INTEGER) && number >= 0 && number <= INT32_MAX;
    }
    if (type == KF_FLOAT64)
        memcpy(&number, &real, sizeof number);
    kf_set_number(value, type == KF_BOOL ? kf_json_is(json, JSON_TRUE) : number);
    if (type == KF_BOOL)
        return json->type == JSON_TRUE || json->type == JSON_FALSE;
    if (type == KF_FLOAT64)
        return json->type == JSON_REAL || json->type == JSON_INTEGER || json->type == JSON_NULL;
    return kf_json_is(json, JSON_INTEGER) &&
           (type == KF_INT64 || (number >= INT32_MIN && number <= INT32_MAX));
}

static bool read_value(const struct kf_message *message, struct kf_value *value,
                       const struct kf_json *json, struct kf_error *error)
{
    const struct kf_field *field = value->field;
    bool can_be_null = value->is_array || field->type == KF_STRING || field->type == KF_BYTES ||
                       field->type == KF_RECORDS ||
                       (!field->array && kf_versions_contain(field->nullable, message->version));
    if (kf_json_is(json, JSON_NULL) && can_be_null) {
        kf_set_null(value);
        return true;
    }
    kf_set_empty(message, value);
    if (value->is_array && kf_json_is(json, JSON_ARRAY)) {
        for (const struct kf_json *each = json->first; each; each = each->next)
            if (!read_value(message, kf_append(message, value), each, error))
                return false;
        return true;
    }
    if (!value->is_array && field->type == KF_STRUCT && kf_json_is(json, JSON_OBJECT)) {
        const struct kf_json *likely = json->first;
        for (size_t i = 0; i < field->child_count; i++) {
            const struct kf_json *child =
                value->items[i].absent ? NULL
                                       : kf_json_find(json, field->children[i].name, &likely);
            if (child && !read_value(message, &value->items[i], child, error))
                return false;
        }
        return true;
    }
    if (!value->is_array && field->type != KF_STRUCT && read_scalar(message, value, json))
        return true;
    return KF_FAIL(error, "%s is not a valid %s", field->name,
                   value->is_array ? "list" : kf_type_name(field->type));
}

bool kf_message_from_json(struct kf_message *message, const struct kf_json *json,
                          struct kf_error *error)
{
    return read_value(message, &message->root, json, error);
}
