/* What the recorded application had around it: its topics and input. And what was wrong with it. */
#ifndef KF_REPLAY_SURROUNDINGS_H
#define KF_REPLAY_SURROUNDINGS_H

#include "replay/steps.h"

/* Call it once the model has had an event of that time. */
void kf_surroundings_look(struct kf_scan *scan, int64_t at_ms);
/* As workload/spec.h has it, or NULL. With "is_guessed", no one has asked for any of it. */
json_t *kf_surroundings_workload(const struct kf_scan *scan, const kf_groups *groups);
/* When that diagnosis of the group first held, or 0. Only an unforced scan knows. */
int64_t kf_diagnosed_ms(const struct kf_scan *scan, const struct kf_group *group, const char *kind);
/* Puts {run} in place of the recorded run's token, in every text. */
void kf_restore_token(const struct kf_scan *scan, json_t *json);

#endif
