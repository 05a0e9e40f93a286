/* The client's side of a member, in any protocol: what it sends, and what it is told. */
#ifndef KF_MODEL_CLIENT_STATE_H
#define KF_MODEL_CLIENT_STATE_H

#include "model/model.h"

/* These are for what it sends, at the time that the proxy received that. */
void kf_client_state_on_request(struct kf_member *member,
                                const struct kf_known_connection *connection, int64_t at_ms);
void kf_client_state_on_heartbeats(struct kf_member *member,
                                   const struct kf_known_connection *connection, int64_t at_ms);
/* `keeps_id` is false if it joins as a new member. */
void kf_client_state_on_join(struct kf_member *member, bool keeps_id, int64_t at_ms);
void kf_client_state_on_leave(struct kf_member *member, int64_t at_ms);
/* Its JoinGroup lists partitions as its own. */
void kf_client_state_on_claim(struct kf_member *member);
/* Its commit has moved an offset on, perhaps through records that it fetched some time ago. */
void kf_client_state_on_commit(struct kf_member *member, int64_t at_ms, bool is_backlog);
/* `fetch` is NULL if the member knows that the partition is not its own. */
void kf_client_state_on_fetch(struct kf_member *member, const struct kf_event_ref *fetch,
                              int64_t wait_ms);
/* It turns out to have joined before the proxy started. */
void kf_client_state_on_earlier_join(struct kf_member *member);
/* Likewise, but the leader has told its assignment. */
void kf_client_state_on_late_sight(struct kf_member *member);
/* A static member's new process inherits nothing from the old one. */
void kf_client_state_on_restart(struct kf_member *member, int64_t at_ms);
/* Nothing is known of it any more, so it counts as gone until it shows itself. */
void kf_client_state_on_gap(struct kf_member *member, int64_t at_ms);

/* These are for what is delivered to it. The first takes any answer from the coordinator. */
void kf_client_state_on_answer(struct kf_member *member, const struct kf_call_event *call);
/* It goes on with the assignment that it had. */
void kf_client_state_on_abandoned_join(struct kf_member *member);
void kf_client_state_on_assignment(struct kf_member *member, int64_t at_ms);
void kf_client_state_on_rejoin_request(struct kf_member *member);
/* For any of its calls to the coordinator, even before it has a member id. */
void kf_client_state_on_refusal(struct kf_member *member, const struct kf_call_event *call);
void kf_client_state_on_fenced(struct kf_member *member);
/* It knows that it has no partitions any more, and perhaps no member id. */
void kf_client_state_on_loss(struct kf_member *member, bool of_id_too, int64_t at_ms);

#endif
