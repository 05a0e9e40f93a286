/* What keeps a member from doing its part, through no fault of its own. */
#ifndef KF_MODEL_GRACE_H
#define KF_MODEL_GRACE_H

#include "model/model.h"

void kf_grace_on_call(struct kf_client *client, const struct kf_event *event);
/* For a hangup or a close. */
void kf_grace_on_close(struct kf_model *model, const struct kf_known_connection *connection,
                       const struct kf_event *event);
void kf_grace_end_kill(const struct kf_member *member, int64_t at_ms);

/*
 * When the member was last hindered, which is now while it still is, and may lie ahead while it
 * backs off from reconnecting. 0 if it never was.
 */
int64_t kf_grace_until_ms(const struct kf_member *member);

#endif
