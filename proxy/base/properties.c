#include "base/properties.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define BLANKS " \t\f"

static void add_character(struct kf_buffer *out, unsigned code)
{
    if (code < 0x80)
        kf_buffer_printf(out, "%c", code ? (int)code : ' ');
    else if (code < 0x800)
        kf_buffer_printf(out, "%c%c", 0xc0 | code >> 6, 0x80 | (code & 0x3f));
    else
        kf_buffer_printf(out, "%c%c%c", 0xe0 | code >> 12, 0x80 | (code >> 6 & 0x3f),
                         0x80 | (code & 0x3f));
}

static char *as_utf8(struct kf_bytes bytes)
{
    struct kf_buffer text = {0};
    bool is_little = bytes.size >= 2 && memcmp(bytes.data, "\xff\xfe", 2) == 0;
    size_t mark = kf_text_byte_order_mark((const char *)bytes.data, bytes.size);
    if (is_little || (bytes.size >= 2 && memcmp(bytes.data, "\xfe\xff", 2) == 0))
        for (size_t i = 2; i + 1 < bytes.size; i += 2)
            add_character(&text,
                          (unsigned)bytes.data[i + is_little] << 8 | bytes.data[i + !is_little]);
    else if (kf_text_is_clean(bytes))
        kf_buffer_add(&text, bytes.data + mark, bytes.size - mark);
    else
        for (size_t i = 0; i < bytes.size; i++)
            add_character(&text, bytes.data[i]);
    return kf_buffer_text(&text);
}

/* `at` is past the backslash. Returns what follows the escape. */
static const char *read_escape(const char *at, struct kf_buffer *out)
{
    static const char letters[] = "tnrf";
    char digits[5] = "";
    if (*at == '\r' || *at == '\n') {
        at += at[0] == '\r' && at[1] == '\n' ? 2 : 1;
        return at + strspn(at, BLANKS);
    }
    if (*at == 'u' && strspn(at + 1, "0123456789abcdefABCDEF") >= 4) {
        add_character(out, (unsigned)strtoul(memcpy(digits, at + 1, 4), NULL, 16));
        return at + 5;
    }
    const char *letter = *at ? strchr(letters, *at) : NULL;
    kf_buffer_add(out, letter ? &"\t\n\r\f"[letter - letters] : at, *at != '\0');
    return at + (*at != '\0');
}

static const char *read_until(const char *at, const char *ends, struct kf_buffer *out)
{
    while (*at && !strchr(ends, *at)) {
        if (*at == '\\')
            at = read_escape(at + 1, out);
        else
            kf_buffer_add(out, at++, 1);
    }
    return at;
}

json_t *kf_properties_parse(struct kf_bytes bytes)
{
    json_t *properties = json_object();
    char *text = as_utf8(bytes);
    for (const char *at = text; *(at += strspn(at, BLANKS "\r\n"));) {
        if (*at == '#' || *at == '!') {
            at += strcspn(at, "\r\n");
            continue;
        }
        struct kf_buffer key = {0};
        struct kf_buffer value = {0};
        at = read_until(at, "=:\r\n" BLANKS, &key);
        at += strspn(at, BLANKS);
        at += *at == '=' || *at == ':';
        at = read_until(at, "\r\n", &value);
        /* Kafka trims what it is given. */
        json_object_set_new(properties, kf_buffer_text(&key),
                            json_string(kf_text_trim(kf_buffer_text(&value))));
        kf_buffer_free(&key);
        kf_buffer_free(&value);
    }
    free(text);
    return properties;
}
