/*
 * Messages as JSON objects with Kafka's own field names. Bytes are base64, topic ids are as Kafka's
 * tools show them, and records are only their size.
 */
#ifndef KF_RECORDING_MESSAGE_JSON_H
#define KF_RECORDING_MESSAGE_JSON_H

#include "recording/json_in.h"
#include "wire/message.h"

void kf_message_to_json(const struct kf_message *message, struct kf_buffer *out);
/* Fills a new message. A missing field keeps its default, and an unknown one is passed over. */
KF_MUST_USE bool kf_message_from_json(struct kf_message *message, const struct kf_json *json,
                                      struct kf_error *error);

#endif
