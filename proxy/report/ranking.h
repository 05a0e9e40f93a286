/* Which groups and rebalances matter most. */
#ifndef KF_REPORT_RANKING_H
#define KF_REPORT_RANKING_H

#include "report/totals.h"

/* The ways to lose a place in a group, the gravest first. */
enum { KF_LOSS_KINDS = 5 };
extern const struct kf_loss_kind {
    enum kf_cause_kind cause;
    const char *noun;
} KF_LOSSES[KF_LOSS_KINDS];

/* Its index among those, or KF_LOSS_KINDS if it is none. */
size_t kf_loss_index(const struct kf_cause *cause);
/* Its own cause, unless a member was lost in a graver way while it lasted. */
const struct kf_cause *kf_gravest_cause(const struct kf_rebalance *rebalance);

/* The worst first. */
enum kf_group_rank {
    KF_RANK_FAILS,
    KF_RANK_WARNS,
    KF_RANK_LOST_MEMBER, /* or one was refused, or a rebalance never ended */
    KF_RANK_DISTURBED,   /* by a fault or a stall */
    KF_RANK_CALM,
    KF_RANK_IDLE,
};

struct kf_ranked_group {
    const char *id;
    const struct kf_group *group; /* NULL if only findings name it, as when none could join it */
    size_t order;                 /* in which it was first seen */
    enum kf_group_rank rank;
    struct kf_costs costs;
    enum kf_check_verdict verdicts[KF_CHECK_COUNT]; /* by its own findings */
    int64_t losses[KF_LOSS_KINDS], refused;
    int64_t first_trouble_ms; /* or INT64_MAX */
    bool is_rebalancing;
};
typedef KF_VEC(struct kf_ranked_group) kf_ranking;

/* Every group that is listed or has a finding, the worst first. The caller frees the items. */
kf_ranking kf_rank_groups(const struct kf_analysis *analysis);

/* Whether the text tells of it. */
static inline bool kf_rebalance_is_told(const struct kf_analysis *analysis,
                                        const struct kf_rebalance *rebalance)
{
    return rebalance->confirmed && !kf_rebalance_is_shutdown(analysis, rebalance);
}

#endif
