/* The one meaning of waiting for a group to be stable, and to catch up, for Lua, HTTP and ctl. */
#ifndef KF_API_AWAIT_H
#define KF_API_AWAIT_H

#include "fault/faults.h"

struct kf_stable_goal {
    int64_t members; /* KF_UNKNOWN for any but 0 */
    int64_t cursor;  /* it must have rebalanced after this time, unless that is 0 */
    int64_t calm_ms; /* it must have been stable for so long */
    bool fetching;   /* each new owner must have fetched its partitions */
};

/* A group, as one proxy or several see it. */
struct kf_group_status {
    int64_t members, calm_ms;
    bool is_unsettled;  /* it is rebalancing, or a killed member has yet to be removed */
    bool passed_cursor; /* the goal's */
    bool is_fetching;
};

struct kf_group_status kf_group_status_of(const struct kf_faults *faults,
                                          const struct kf_group *group,
                                          const struct kf_stable_goal *goal);
/* NULL if the goal is met. Otherwise what to add to a description of the group, which may be "". */
const char *kf_goal_shortfall(const struct kf_stable_goal *goal,
                              const struct kf_group_status *status);

/*
 * To catch up is to commit what was there when the wait began. This gives those ends, as a list of
 * {topic, partition, offset}, once each partition has been fetched since; until then it is NULL.
 */
json_t *kf_group_ends(const struct kf_group *group, int64_t since_ms);
/* Whether the group will not read anything before that offset again. */
bool kf_group_has_passed(const struct kf_group *group, const char *topic, int64_t partition,
                         int64_t offset);

#endif
