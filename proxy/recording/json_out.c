#include "recording/json_out.h"

#include <string.h>

#include "base/text.h"

void kf_json_element(struct kf_buffer *out)
{
    uint8_t last = out->data[out->size - 1];
    if (last != '{' && last != '[')
        *kf_buffer_extend(out, 1) = ',';
}

void kf_json_key(struct kf_buffer *out, const char *key)
{
    kf_json_element(out);
    *kf_buffer_extend(out, 1) = '"';
    kf_buffer_puts(out, key);
    kf_buffer_add(out, "\":", 2);
}

void kf_json_integer(struct kf_buffer *out, int64_t number)
{
    char digits[20];
    size_t at = sizeof digits;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        digits[--at] = (char)('0' + rest % 10);
    } while (rest /= 10);
    if (number < 0)
        digits[--at] = '-';
    kf_buffer_add(out, digits + at, sizeof digits - at);
}

static bool needs_escape(uint8_t byte)
{
    return byte < 0x20 || byte == '"' || byte == '\\';
}

void kf_json_string(struct kf_buffer *out, const char *text)
{
    if (!text) {
        kf_buffer_puts(out, "null");
        return;
    }
    *kf_buffer_extend(out, 1) = '"';
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        struct kf_bytes plain = {at, 0};
        for (; !needs_escape(*at); at++)
            plain.size++;
        if (kf_text_is_clean(plain))
            kf_buffer_add(out, plain.data, plain.size);
        else
            kf_text_add_clean(out, plain);
        if (*at >= 0x20)
            kf_buffer_printf(out, "\\%c", *at++);
        else if (*at)
            kf_buffer_printf(out, "\\u%04x", *at++);
    }
    *kf_buffer_extend(out, 1) = '"';
}
