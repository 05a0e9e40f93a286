/* What groups and members look like now, for scripts and the control port. */
#ifndef KF_API_QUERY_H
#define KF_API_QUERY_H

#include "fault/faults.h"

json_t *kf_api_group(const struct kf_faults *faults, const struct kf_group *group);
json_t *kf_api_member(const struct kf_member *member);
/* As in "it is stable, with 2 members: c0, c1". The caller frees it. */
char *kf_api_describe(const struct kf_group *group);

#endif
