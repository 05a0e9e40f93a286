#include "report/ranking.h"

#include <stdlib.h>

#include "base/text.h"

enum { SHORTEST_STALL_MS = 1000 };

const struct kf_loss_kind KF_LOSSES[] = {
    {KF_CAUSE_FENCED, "fencing"},
    {KF_CAUSE_POLL_INTERVAL, "missed poll"},
    {KF_CAUSE_SESSION_EXPIRED, "expired session"},
    {KF_CAUSE_EVICTED, "eviction"},
    {KF_CAUSE_UNKNOWN, "unexplained removal"},
};

size_t kf_loss_index(const struct kf_cause *cause)
{
    size_t index = cause->member ? 0 : KF_LOSS_KINDS;
    while (index < KF_LOSS_KINDS && KF_LOSSES[index].cause != cause->kind)
        index++;
    return index;
}

const struct kf_cause *kf_gravest_cause(const struct kf_rebalance *rebalance)
{
    const struct kf_cause *gravest = &rebalance->cause;
    for (size_t i = 0; i < rebalance->also.count; i++)
        if (kf_loss_index(&rebalance->also.items[i]) < kf_loss_index(gravest))
            gravest = &rebalance->also.items[i];
    return gravest;
}

static void note(struct kf_ranked_group *ranked, enum kf_group_rank rank, int64_t at_ms)
{
    ranked->rank = KF_MIN(ranked->rank, rank);
    ranked->first_trouble_ms = KF_MIN(ranked->first_trouble_ms, at_ms);
}

static void note_findings(struct kf_ranked_group *ranked, const struct kf_check *checks)
{
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        for (size_t f = 0; f < checks[i].findings.count; f++) {
            const struct kf_finding *finding = &checks[i].findings.items[f];
            if (!kf_text_equal(finding->group, ranked->id))
                continue;
            bool fails = checks[i].is_strict || !finding->doubt;
            ranked->verdicts[i] =
                KF_MAX(ranked->verdicts[i], fails ? KF_CHECK_FAILS : KF_CHECK_WARNS);
            note(ranked, fails ? KF_RANK_FAILS : KF_RANK_WARNS, finding->at_ms);
        }
    }
}

static void note_rebalance(struct kf_ranked_group *ranked, const struct kf_rebalance *rebalance)
{
    for (size_t i = 0; i <= rebalance->also.count; i++) {
        const struct kf_cause *cause = i ? &rebalance->also.items[i - 1] : &rebalance->cause;
        size_t loss = kf_loss_index(cause);
        if (loss < KF_LOSS_KINDS) {
            ranked->losses[loss]++;
            note(ranked, KF_RANK_LOST_MEMBER, rebalance->start_ms);
        } else if (cause->fault != KF_UNKNOWN) {
            note(ranked, KF_RANK_DISTURBED, rebalance->start_ms);
        }
    }
    if (rebalance->end_ms == KF_UNKNOWN) {
        ranked->is_rebalancing = true;
        note(ranked, KF_RANK_LOST_MEMBER, rebalance->start_ms);
    }
}

static struct kf_ranked_group rank_group(const struct kf_analysis *analysis,
                                         const struct kf_group *group, size_t order)
{
    bool is_idle = !group->has_read && group->protocol != KF_PROTOCOL_OTHER;
    struct kf_ranked_group ranked = {group->id,
                                     group,
                                     order,
                                     is_idle ? KF_RANK_IDLE : KF_RANK_CALM,
                                     kf_group_costs(analysis, group, 0),
                                     .first_trouble_ms = INT64_MAX};
    note_findings(&ranked, analysis->outcome.checks.all);
    for (size_t i = 0; i < group->rebalances.count; i++)
        if (kf_rebalance_is_told(analysis, group->rebalances.items[i]))
            note_rebalance(&ranked, group->rebalances.items[i]);
    for (size_t i = 0; i < group->members.count; i++)
        ranked.refused += group->members.items[i]->client_state.refusal != 0;
    if (ranked.refused)
        note(&ranked, KF_RANK_LOST_MEMBER, INT64_MAX);
    if (group->fault)
        note(&ranked, KF_RANK_DISTURBED, INT64_MAX);
    kf_stalls stalls = kf_group_stalls(analysis, group);
    for (size_t i = 0; i < stalls.count; i++)
        if (stalls.items[i].to_ms - stalls.items[i].from_ms >= SHORTEST_STALL_MS)
            note(&ranked, KF_RANK_DISTURBED, stalls.items[i].from_ms);
    free(stalls.items);
    return ranked;
}

static int compare_groups(const void *left, const void *right)
{
    const struct kf_ranked_group *a = left;
    const struct kf_ranked_group *b = right;
    int orders[] = {kf_compare(a->rank, b->rank), kf_compare(b->costs.pause_ms, a->costs.pause_ms),
                    kf_compare(b->costs.rebalances, a->costs.rebalances)};
    for (size_t i = 0; i < KF_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return kf_compare((int64_t)a->order, (int64_t)b->order);
}

static void add_unlisted(kf_ranking *ranking, const struct kf_check *checks)
{
    struct kf_map known = {0};
    for (size_t i = 0; i < ranking->count; i++)
        kf_map_put(&known, kf_text_key(ranking->items[i].id), &known);
    for (size_t i = 0; i < KF_CHECK_COUNT; i++) {
        for (size_t f = 0; f < checks[i].findings.count; f++) {
            const char *id = checks[i].findings.items[f].group;
            if (!id || kf_map_get(&known, kf_text_key(id)))
                continue;
            kf_map_put(&known, kf_text_key(id), &known);
            struct kf_ranked_group ranked = {
                id, NULL, ranking->count, KF_RANK_CALM, KF_NO_COSTS, .first_trouble_ms = INT64_MAX};
            note_findings(&ranked, checks);
            KF_PUSH(ranking, ranked);
        }
    }
    kf_map_free(&known, NULL);
}

kf_ranking kf_rank_groups(const struct kf_analysis *analysis)
{
    kf_groups groups = kf_listed_groups(&analysis->model);
    kf_ranking ranking = {0};
    for (size_t i = 0; i < groups.count; i++)
        KF_PUSH(&ranking, rank_group(analysis, groups.items[i], i));
    add_unlisted(&ranking, analysis->outcome.checks.all);
    if (ranking.count)
        qsort(ranking.items, ranking.count, sizeof *ranking.items, compare_groups);
    free(groups.items);
    return ranking;
}
