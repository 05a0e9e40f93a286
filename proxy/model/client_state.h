/* The client's side of a member, in any protocol: what it says, what it is told, what it gives up.
 */
#ifndef KF_MODEL_CLIENT_STATE_H
#define KF_MODEL_CLIENT_STATE_H

#include "model/model.h"

/* Each of the first four is for a request, at the time that it was received. */
void kf_client_state_on_request(struct kf_member *member,
                                const struct kf_known_connection *connection, int64_t at_ms);
/* `keeps_id` is false for a join as a newcomer's. */
void kf_client_state_on_join(struct kf_member *member, bool keeps_id, int64_t at_ms);
void kf_client_state_on_leave(struct kf_member *member, int64_t at_ms);
void kf_client_state_claim(const struct kf_member *member, const struct kf_partition *partition);
/* A static member's new process owes nothing that the old one did. */
void kf_client_state_on_restart(struct kf_member *member, int64_t at_ms);

/* For a delivered answer to any call to the coordinator. */
void kf_client_state_on_answer(struct kf_member *member, const struct kf_call_event *call);
void kf_client_state_on_heartbeats(struct kf_member *member,
                                   const struct kf_known_connection *connection, int64_t at_ms);
void kf_client_state_on_assignment(struct kf_member *member, int64_t at_ms);
/* Whether it was told, or had cause to think, that it has lost its place. */
bool kf_client_state_may_start_over(const struct kf_member *member);

#endif
