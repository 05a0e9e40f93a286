/* Frames: a four-byte size, a header, a body. A frame here always includes its size. */
#ifndef KF_WIRE_FRAME_H
#define KF_WIRE_FRAME_H

#include "wire/message.h"

enum { KF_SIZE_WIDTH = 4, KF_DEFAULT_LARGEST_FRAME = 128 << 20 };

enum kf_frame_status { KF_FRAME_WHOLE, KF_FRAME_PARTIAL, KF_FRAME_BAD_SIZE };

/* Sets `size` to that of the frame that `in` starts with, as far as it is known. */
enum kf_frame_status kf_frame_peek(struct kf_bytes in, size_t largest, size_t *size);

/* Its bytes are borrowed from the frame. */
struct kf_request {
    const struct kf_api *api; /* NULL if the table lacks the key */
    int16_t key, version;
    int32_t correlation_id;
    struct kf_bytes client_id; /* NULL data for null */
    struct kf_bytes header, body;
    bool readable; /* false if the header ends early after the correlation id */
};

struct kf_response {
    struct kf_bytes header;
    struct kf_message *message; /* NULL if it does not decode */
};

KF_MUST_USE bool kf_request_parse(struct kf_bytes frame, struct kf_request *request);
KF_MUST_USE bool kf_response_correlation_id(struct kf_bytes frame, int32_t *correlation_id);
/* A response names neither API nor version; they are its request's. */
struct kf_response kf_response_parse(struct kf_arena *arena, struct kf_bytes frame,
                                     const struct kf_api *api, int version);

/* As kf_missing_records, for the beginning of a frame. */
size_t kf_response_missing_records(struct kf_bytes start, const struct kf_api *api, int version);

/* Writes a frame that keeps the header it came with. */
void kf_frame_write(struct kf_buffer *out, struct kf_bytes header,
                    const struct kf_message *message);
void kf_request_write(struct kf_buffer *out, int32_t correlation_id, const char *client_id,
                      const struct kf_message *message);
void kf_response_write(struct kf_buffer *out, int32_t correlation_id,
                       const struct kf_message *message);

#endif
