/* /v1/scopes: one test's groups, with faults, checks and a verdict of their own. */
#ifndef KF_HTTP_SCOPES_H
#define KF_HTTP_SCOPES_H

#include "http/state.h"

kf_handler kf_get_scopes;
kf_handler kf_post_scope;
kf_handler kf_delete_scope;

void kf_scopes_on_event(const struct kf_control *control, const struct kf_event *event);
void kf_scopes_on_observation(const struct kf_control *control,
                              const struct kf_observation *observation);
/* Closes those that have outlived their ttl. */
void kf_scopes_sweep(struct kf_control *control);
void kf_scopes_free(struct kf_control *control);

#endif
