/* The costs of rebalances and of groups, added up for every kind of report. */
#ifndef KF_REPORT_TOTALS_H
#define KF_REPORT_TOTALS_H

#include "check/analysis.h"

/* Start from KF_NO_COSTS. */
struct kf_costs {
    int64_t rebalances, duration_ms, longest_ms; /* the times are of those that have ended */
    int64_t moved, fewest_moves;                 /* the second is KF_UNKNOWN if known for none */
    int64_t first_assigned;
    int64_t paused, pause_ms, longest_pause_ms;
    int64_t reread; /* KF_UNKNOWN if known for none */
    int64_t longest_overlap_ms;
};
#define KF_NO_COSTS ((struct kf_costs){.fewest_moves = KF_UNKNOWN, .reread = KF_UNKNOWN})

void kf_costs_add(struct kf_costs *costs, const struct kf_rebalance *rebalance);
/* Those that have ended, and then those that have not. The caller frees the items. */
typedef KF_VEC(struct kf_stall) kf_stalls;
kf_stalls kf_group_stalls(const struct kf_analysis *analysis, const struct kf_group *group);
/* Of the stalls and the rebalances from `since_ms` on, but for those of a shutdown. */
struct kf_costs kf_group_costs(const struct kf_analysis *analysis, const struct kf_group *group,
                               int64_t since_ms);

/* The first rebalance that came of a fault, or NULL. */
const struct kf_rebalance *kf_first_faulted_rebalance(const struct kf_group *group);

/* Shares from 0 to 1, or negative if no member's rack and its brokers' are both known. */
struct kf_locality {
    double partitions, bytes;
};
struct kf_locality kf_group_locality(const struct kf_group *group);

/* How long it had nothing to do in a stable group. 0 if that was only for a moment. */
int64_t kf_member_idle_ms(const struct kf_analysis *analysis, const struct kf_member *member);

/* Something that the proxy could not see of a group. */
struct kf_blind_spot {
    const char *kind;
    char message[200];
};
enum { KF_MOST_BLIND_SPOTS = 7 };
/* Returns how many there are. */
size_t kf_group_blind_spots(const struct kf_group *group,
                            struct kf_blind_spot spots[KF_MOST_BLIND_SPOTS]);

/* One that never got an id is left out, unless it was refused. */
static inline bool kf_member_is_listed(const struct kf_member *member)
{
    return member->registrations.count || member->client_state.refusal;
}

/* Readers that went on under a group id, or as members, are told there. */
static inline bool kf_group_is_listed(const struct kf_group *group)
{
    bool has_own_reader =
        group->protocol != KF_PROTOCOL_ASSIGN || group->stalls.count || group->fault;
    for (size_t i = 0; !has_own_reader && i < group->members.count; i++)
        has_own_reader = group->members.items[i]->client;
    return has_own_reader;
}

/* The groups and readers that a report tells of. The caller frees the items. */
kf_groups kf_listed_groups(const struct kf_model *model);

#endif
