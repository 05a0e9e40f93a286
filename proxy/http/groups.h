/* /v1/groups: what groups look like now, waiting for them, and kills. */
#ifndef KF_HTTP_GROUPS_H
#define KF_HTTP_GROUPS_H

#include "http/state.h"

kf_handler kf_get_groups;
kf_handler kf_get_group;
kf_handler kf_await_group, kf_await_commit, kf_await_caught_up;
kf_handler kf_get_member;
kf_handler kf_post_kill;
kf_handler kf_post_revive;

#endif
