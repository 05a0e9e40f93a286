/*
 * The subscriptions and assignments inside JoinGroup and SyncGroup, which are bytes on the wire.
 * Unfolding puts a struct in the place of each, with the fields of the newest version.
 */
#ifndef KF_WIRE_EMBEDDED_H
#define KF_WIRE_EMBEDDED_H

#include "wire/message.h"

/* What a field of this API holds if the protocol type is "consumer", or NULL. */
const struct kf_field *kf_embedded_schema(const struct kf_api *api, const struct kf_field *field);
bool kf_api_embeds(const struct kf_api *api);

/* Bytes that do not decode stay bytes. The message cannot be encoded until it is folded again. */
void kf_unfold(struct kf_message *message);
/* What was not changed gets its old bytes. The rest keeps its version, unless that lacks a field.
 */
void kf_fold(struct kf_message *message);

bool kf_is_unfolded(const struct kf_value *value);
/* Gives `value` default fields. One that was unfolded keeps its version and its unknown tail. */
void kf_unfold_blank(struct kf_arena *arena, struct kf_value *value, const struct kf_field *schema);
/* Stands in for the message when the fields of an unfolded value are set. */
struct kf_message kf_embedded_layout(struct kf_arena *arena, const struct kf_field *schema);

#endif
