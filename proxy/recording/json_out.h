/*
 * Appends JSON to a buffer. Recording is on the path of every request, where building a jansson
 * tree for each event would cost more than relaying the request does.
 */
#ifndef KF_RECORDING_JSON_OUT_H
#define KF_RECORDING_JSON_OUT_H

#include "base/buffer.h"

/* Starts a member of an object. The key needs no escapes. */
void kf_json_key(struct kf_buffer *out, const char *key);
/* Starts an element of an array. */
void kf_json_element(struct kf_buffer *out);
void kf_json_integer(struct kf_buffer *out, int64_t number);
/* NULL is null. Bytes that are not UTF-8 become U+FFFD. */
void kf_json_string(struct kf_buffer *out, const char *text);

#endif
