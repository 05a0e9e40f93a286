#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool kf_text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* The length of the character at `at`, or 0 if it is NUL or not UTF-8. */
static size_t decode_character(const uint8_t *at, size_t left, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    *character = at[0];
    if (at[0] < 0x80)
        return at[0] != 0;
    size_t size = at[0] >= 0xf0 ? 4 : at[0] >= 0xe0 ? 3 : 2;
    if (at[0] < 0xc0 || at[0] > 0xf4 || size > left)
        return 0;
    *character &= 0xffU >> (size + 1);
    for (size_t i = 1; i < size; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *character = *character << 6 | (at[i] & 0x3fU);
    }
    bool surrogate = *character >= 0xd800 && *character <= 0xdfff;
    return *character < smallest[size] || *character > 0x10ffff || surrogate ? 0 : size;
}

bool kf_text_is_clean(struct kf_bytes text)
{
    uint32_t character;
    for (size_t at = 0, size; at < text.size; at += size) {
        size = decode_character(text.data + at, text.size - at, &character);
        if (!size)
            return false;
    }
    return true;
}

void kf_text_add_clean(struct kf_buffer *out, struct kf_bytes text)
{
    uint32_t character;
    for (size_t at = 0; at < text.size;) {
        size_t size = decode_character(text.data + at, text.size - at, &character);
        if (size)
            kf_buffer_add(out, text.data + at, size);
        else
            kf_buffer_puts(out, "\xef\xbf\xbd");
        at += KF_MAX(size, 1);
    }
}

char *kf_text_clean_copy(const char *text)
{
    struct kf_buffer copy = {0};
    kf_text_add_clean(&copy, (struct kf_bytes){(const uint8_t *)text, strlen(text)});
    return kf_buffer_text(&copy);
}

static bool steers_terminal(uint32_t character)
{
    bool control = character < 0x20 || (character >= 0x7f && character < 0xa0);
    bool separator_or_override = (character >= 0x2028 && character <= 0x202e) ||
                                 (character >= 0x2066 && character <= 0x2069);
    return control || separator_or_override;
}

void kf_text_add_printable(struct kf_buffer *out, const char *text)
{
    const uint8_t *at = (const uint8_t *)text;
    const uint8_t *end = at + strlen(text);
    while (at < end) {
        uint32_t character;
        size_t size = decode_character(at, (size_t)(end - at), &character);
        if (size && !steers_terminal(character))
            kf_buffer_add(out, at, size);
        else if (size > 1)
            kf_buffer_printf(out, "\\u%04x", character);
        else
            kf_buffer_printf(out, "\\x%02x", *at);
        at += KF_MAX(size, 1);
    }
}

/* The main East Asian and emoji blocks. wcwidth would make a report depend on the locale. */
static bool is_wide(uint32_t character)
{
    static const uint32_t ranges[][2] = {
        {0x1100, 0x115f}, {0x2e80, 0xa4cf}, {0xac00, 0xd7a3},   {0xf900, 0xfaff},
        {0xfe30, 0xfe6f}, {0xff00, 0xff60}, {0x1f300, 0x1faff}, {0x20000, 0x3fffd},
    };
    for (size_t i = 0; character >= ranges[0][0] && i < KF_COUNT(ranges); i++)
        if (character >= ranges[i][0] && character <= ranges[i][1])
            return true;
    return false;
}

static size_t measure(const char *text, size_t most_columns, size_t *columns)
{
    size_t length = strlen(text);
    size_t at = 0;
    for (*columns = 0; at < length;) {
        uint32_t character;
        size_t size = decode_character((const uint8_t *)text + at, length - at, &character);
        size_t width = size && is_wide(character) ? 2 : 1;
        if (width > most_columns - *columns)
            break;
        *columns += width;
        at += KF_MAX(size, 1);
    }
    return at;
}

size_t kf_text_width(const char *text)
{
    size_t columns;
    measure(text, SIZE_MAX, &columns);
    return columns;
}

size_t kf_text_fit(const char *text, size_t columns)
{
    size_t used;
    return measure(text, columns, &used);
}

size_t kf_text_byte_order_mark(const char *text, size_t size)
{
    return size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

char *kf_text_trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]); end--)
        text[end - 1] = '\0';
    return text;
}

bool kf_text_to_integer(const char *text, int64_t least, int64_t most, int64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return end != text && !*end && !errno && *number >= least && *number <= most;
}

char *kf_text_replace(const char *text, const char *old, const char *new)
{
    struct kf_buffer result = {0};
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old))
        kf_buffer_printf(&result, "%.*s%s", (int)(at - text), text, new);
    kf_buffer_puts(&result, text);
    return kf_buffer_text(&result);
}
