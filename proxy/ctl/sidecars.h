/* A group whose members are spread over several proxies, none of which sees it whole. */
#ifndef KF_CTL_SIDECARS_H
#define KF_CTL_SIDECARS_H

#include "ctl/client.h"

/* The one proxy that the member comes through. NULL if there is none, or more than one. */
const struct kf_target *kf_sidecars_find(const struct kf_ctl_client *client, const char *group,
                                         const char *selector, struct kf_error *error);
/* `fields` are those of /await. The answers are each proxy's last word on the group. */
KF_MUST_USE bool kf_sidecars_await(const struct kf_ctl_client *client, const char *group,
                                   const json_t *fields, kf_answers *answers, bool *is_late,
                                   struct kf_error *error);

#endif
