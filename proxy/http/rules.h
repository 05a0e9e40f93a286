/* /v1/rules, /v1/racks and /v1/reset: faults of every sort. */
#ifndef KF_HTTP_RULES_H
#define KF_HTTP_RULES_H

#include "http/state.h"

kf_handler kf_get_rules;
kf_handler kf_post_rule;
kf_handler kf_get_rule;
kf_handler kf_put_rule, kf_delete_rule;
kf_handler kf_await_hit;
kf_handler kf_post_release;
kf_handler kf_put_rack;
kf_handler kf_delete_rack;
kf_handler kf_post_reset;

/*
 * Reads `ttl` and `scope`, for faults on `group`, which may be NULL. Refuses the request if nothing
 * may be armed there now.
 */
KF_MUST_USE bool kf_input_limits(struct kf_control *control, struct kf_exchange *exchange,
                                 const char *group, struct kf_fault_limits *limits);
/* Takes `keys`. `member`, unless NULL, is whom they name. NULL if the request was refused. */
struct kf_fault *kf_arm_for(struct kf_control *control, struct kf_exchange *exchange, json_t *keys,
                            const struct kf_member *member);
json_t *kf_fault_json(const struct kf_control *control, const struct kf_fault *fault);
/* Adds when something ends by itself, which for 0 is never. Returns `json`. */
json_t *kf_with_expiry(json_t *json, int64_t expires_ms);
/* The answer to a change: {"undone": ids, "cursor": now}. Takes `ids`. */
void kf_reply_undone(struct kf_exchange *exchange, json_t *ids);

#endif
