#ifndef KF_BASE_BUFFER_H
#define KF_BASE_BUFFER_H

#include <stdint.h>

#include "base/memory.h"

/* Borrowed bytes. */
struct kf_bytes {
    const uint8_t *data;
    size_t size;
};

/* Owned, growable bytes. Zeroed is empty. */
struct kf_buffer {
    uint8_t *data;
    size_t size, capacity;
};

/* Adds `size` bytes for the caller to fill. The pointer lasts until the next addition. */
KF_NONNULL_RESULT uint8_t *kf_buffer_extend(struct kf_buffer *buffer, size_t size);
void kf_buffer_add(struct kf_buffer *buffer, const void *data, size_t size);
void kf_buffer_puts(struct kf_buffer *buffer, const char *text);
KF_PRINTF(2) void kf_buffer_printf(struct kf_buffer *buffer, const char *format, ...);
/* The contents, ended with a NUL that `size` does not count. */
KF_NONNULL_RESULT char *kf_buffer_text(struct kf_buffer *buffer);
void kf_buffer_free(struct kf_buffer *buffer);

static inline struct kf_bytes kf_buffer_bytes(const struct kf_buffer *buffer)
{
    return (struct kf_bytes){buffer->data, buffer->size};
}

#endif
