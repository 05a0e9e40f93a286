#include "base/buffer.h"

#include <stdlib.h>
#include <string.h>

enum { SMALLEST_CAPACITY = 128 };

uint8_t *kf_buffer_extend(struct kf_buffer *buffer, size_t size)
{
    if (!buffer->data || size > buffer->capacity - buffer->size) {
        size_t doubled = KF_MAX(buffer->capacity * 2, SMALLEST_CAPACITY);
        buffer->capacity = KF_MAX(buffer->size + size, doubled);
        buffer->data = kf_realloc(buffer->data, buffer->capacity);
    }
    buffer->size += size;
    return buffer->data + buffer->size - size;
}

void kf_buffer_add(struct kf_buffer *buffer, const void *data, size_t size)
{
    if (size)
        memcpy(kf_buffer_extend(buffer, size), data, size);
}

void kf_buffer_puts(struct kf_buffer *buffer, const char *text)
{
    kf_buffer_add(buffer, text, strlen(text));
}

void kf_buffer_printf(struct kf_buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = kf_vformat(format, arguments);
    va_end(arguments);
    kf_buffer_puts(buffer, text);
    free(text);
}

char *kf_buffer_text(struct kf_buffer *buffer)
{
    *kf_buffer_extend(buffer, 1) = '\0';
    buffer->size--;
    return (char *)buffer->data;
}

void kf_buffer_free(struct kf_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct kf_buffer){0};
}
