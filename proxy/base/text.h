/* Text from peers and users, which may hold any bytes. */
#ifndef KF_BASE_TEXT_H
#define KF_BASE_TEXT_H

#include <stdbool.h>

#include "base/buffer.h"

/* Two NULLs are equal; NULL and "" are not. */
bool kf_text_equal(const char *a, const char *b);
/* Whether the bytes are UTF-8 without a NUL. */
bool kf_text_is_clean(struct kf_bytes text);
/* Appends the text with U+FFFD in place of every byte that makes it unclean. */
void kf_text_add_clean(struct kf_buffer *out, struct kf_bytes text);
/* A clean copy, for the caller to free. */
char *kf_text_clean_copy(const char *text);
/* Appends the text with escapes in place of whatever could steer a terminal or start a line. */
void kf_text_add_printable(struct kf_buffer *out, const char *text);
/* The columns that printable text takes in a terminal. */
size_t kf_text_width(const char *text);
/* How many of its bytes fit in so many columns. */
size_t kf_text_fit(const char *text, size_t columns);
/* The length of the UTF-8 byte-order mark that the bytes start with, or 0. */
size_t kf_text_byte_order_mark(const char *text, size_t size);
/* A copy with `new` in place of each `old`, for the caller to free. */
char *kf_text_replace(const char *text, const char *old, const char *new);
/* Cuts spaces from both ends, in place. */
char *kf_text_trim(char *text);
KF_MUST_USE bool kf_text_to_integer(const char *text, int64_t least, int64_t most, int64_t *number);

/* NULL for empty text. */
static inline const char *kf_nonempty(const char *text)
{
    return text && *text ? text : NULL;
}

static inline const char *kf_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
