/* All wire data is read through these: each checks the bytes left and advances past what it read.
 */
#ifndef KF_WIRE_CURSOR_H
#define KF_WIRE_CURSOR_H

#include <stdbool.h>

#include "base/buffer.h"

KF_MUST_USE static inline bool kf_read_bytes(struct kf_bytes *in, size_t size, struct kf_bytes *out)
{
    if (size > in->size)
        return false;
    *out = (struct kf_bytes){in->data, size};
    in->data += size;
    in->size -= size;
    return true;
}

/* A big-endian, signed number of 1 to 8 bytes. */
KF_MUST_USE static inline bool kf_read_number(struct kf_bytes *in, size_t width, int64_t *out)
{
    struct kf_bytes bytes;
    if (!kf_read_bytes(in, width, &bytes))
        return false;
    uint64_t bits = bytes.data[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < width; i++)
        bits = bits << 8 | bytes.data[i];
    *out = (int64_t)bits;
    return true;
}

KF_MUST_USE static inline bool kf_read_varint(struct kf_bytes *in, uint32_t *out)
{
    uint64_t number = 0;
    struct kf_bytes byte;
    for (unsigned shift = 0; shift < 35 && kf_read_bytes(in, 1, &byte); shift += 7) {
        number |= (uint64_t)(byte.data[0] & 0x7f) << shift;
        if (!(byte.data[0] & 0x80)) {
            *out = (uint32_t)number;
            return number <= UINT32_MAX;
        }
    }
    return false;
}

/* One entry of a tag section. */
KF_MUST_USE static inline bool kf_read_tag(struct kf_bytes *in, uint32_t *tag,
                                           struct kf_bytes *content)
{
    uint32_t size;
    return kf_read_varint(in, tag) && kf_read_varint(in, &size) && kf_read_bytes(in, size, content);
}

static inline void kf_store_number(uint8_t *at, size_t width, int64_t number)
{
    for (size_t i = 0; i < width; i++)
        at[i] = (uint8_t)((uint64_t)number >> (8 * (width - 1 - i)));
}

static inline void kf_write_number(struct kf_buffer *out, size_t width, int64_t number)
{
    kf_store_number(kf_buffer_extend(out, width), width, number);
}

static inline void kf_write_varint(struct kf_buffer *out, uint32_t number)
{
    for (; number >= 0x80; number >>= 7)
        *kf_buffer_extend(out, 1) = (uint8_t)(number | 0x80);
    *kf_buffer_extend(out, 1) = (uint8_t)number;
}

#endif
