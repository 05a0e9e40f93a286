/* Message bodies to and from bytes. Decoding and then encoding gives back the same bytes. */
#ifndef KF_WIRE_CODEC_H
#define KF_WIRE_CODEC_H

#include "wire/message.h"

/* NULL if the table lacks the API or version, or if the bytes do not fit it. */
struct kf_message *kf_decode(struct kf_arena *arena, const struct kf_api *api, int version,
                             bool is_response, struct kf_bytes body);
/* A subscription or an assignment, from inside a JoinGroup or SyncGroup. NULL if it is not one. */
struct kf_message *kf_decode_embedded(struct kf_arena *arena, const struct kf_field *schema,
                                      struct kf_bytes bytes);
/* How many bytes of records are still to come, if the beginning of a body ends among some. */
size_t kf_missing_records(const struct kf_api *api, int version, bool is_response,
                          struct kf_bytes start);
void kf_encode(const struct kf_message *message, struct kf_buffer *out);

#endif
