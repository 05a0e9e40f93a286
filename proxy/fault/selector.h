/* The ways to name a member: a name, member id, instance id or client id, leader, or owner:T/P. */
#ifndef KF_FAULT_SELECTOR_H
#define KF_FAULT_SELECTOR_H

#include "model/group.h"

/* Whether it names a role, which passes from member to member. */
bool kf_selector_is_role(const char *selector);
/* The counted member that it means now, or NULL. A member's own name comes before a client id. */
struct kf_member *kf_select_member(const struct kf_group *group, const char *selector);

#endif
