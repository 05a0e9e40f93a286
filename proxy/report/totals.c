#include "report/totals.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/pause.h"
#include "model/unseen.h"

enum { STEP_MS = 1000 };

static void add_known(int64_t *total, int64_t number)
{
    if (number >= 0)
        *total = kf_saturated_sum(KF_MAX(*total, 0), number);
}

void kf_costs_add(struct kf_costs *costs, const struct kf_rebalance *rebalance)
{
    int64_t duration_ms =
        rebalance->end_ms == KF_UNKNOWN ? 0 : rebalance->end_ms - rebalance->start_ms;
    costs->rebalances++;
    add_known(&costs->duration_ms, duration_ms);
    costs->longest_ms = KF_MAX(costs->longest_ms, duration_ms);
    add_known(&costs->fewest_moves, rebalance->fewest_moves);
    for (size_t i = 0; i < rebalance->reassignments.count; i++) {
        const struct kf_reassignment *reassignment = &rebalance->reassignments.items[i];
        costs->moved += kf_reassignment_moves(reassignment);
        costs->first_assigned += reassignment->is_first;
        costs->paused += reassignment->paused;
        add_known(&costs->pause_ms, reassignment->pause_ms);
        costs->longest_pause_ms = KF_MAX(costs->longest_pause_ms, reassignment->pause_ms);
        add_known(&costs->reread, reassignment->reread);
        costs->longest_overlap_ms = KF_MAX(costs->longest_overlap_ms, reassignment->overlap_ms);
    }
    /* Where no reader has started over, nothing is read again. */
    if (rebalance->reassignments.count == 0 && rebalance->fewest_moves != KF_UNKNOWN)
        add_known(&costs->reread, 0);
}

kf_stalls kf_group_stalls(const struct kf_analysis *analysis, const struct kf_group *group)
{
    kf_stalls stalls = {0};
    for (size_t i = 0; i < group->stalls.count; i++)
        if (group->stalls.items[i].to_ms >= analysis->outcome.start_ms)
            KF_PUSH(&stalls, group->stalls.items[i]);
    for (size_t i = 0; i < group->partitions.count; i++) {
        struct kf_stall stall = kf_open_stall(group->partitions.items[i]);
        if (stall.to_ms >= analysis->outcome.start_ms && stall.to_ms)
            KF_PUSH(&stalls, stall);
    }
    return stalls;
}

struct kf_costs kf_group_costs(const struct kf_analysis *analysis, const struct kf_group *group,
                               int64_t since_ms)
{
    struct kf_costs costs = KF_NO_COSTS;
    for (size_t i = 0; i < group->rebalances.count; i++) {
        const struct kf_rebalance *rebalance = group->rebalances.items[i];
        if (rebalance->confirmed && rebalance->start_ms >= since_ms &&
            !kf_rebalance_is_shutdown(analysis, rebalance))
            kf_costs_add(&costs, rebalance);
    }
    kf_stalls stalls = kf_group_stalls(analysis, group);
    for (const struct kf_stall *stall = stalls.items; stall && stall < stalls.items + stalls.count;
         stall++) {
        if (stall->to_ms < since_ms)
            continue;
        /* Its rebalance has counted one whose new owner has yet to fetch. */
        const struct kf_reassignment *reassignment =
            stall->is_open ? kf_partition_reassignment(stall->partition) : NULL;
        costs.paused += !(reassignment && reassignment->awaits_fetch && reassignment->paused);
        add_known(&costs.pause_ms, stall->to_ms - stall->from_ms);
        costs.longest_pause_ms = KF_MAX(costs.longest_pause_ms, stall->to_ms - stall->from_ms);
    }
    free(stalls.items);
    if (group->reread)
        add_known(&costs.reread, group->reread);
    return costs;
}

const struct kf_rebalance *kf_first_faulted_rebalance(const struct kf_group *group)
{
    for (size_t i = 0; i < group->rebalances.count; i++)
        if (group->rebalances.items[i]->cause.fault != KF_UNKNOWN)
            return group->rebalances.items[i];
    return NULL;
}

static double share_of(double part, double rest)
{
    return part + rest > 0 ? part / (part + rest) : -1;
}

struct kf_locality kf_group_locality(const struct kf_group *group)
{
    double counts[KF_SERVED_REMOTELY + 1] = {0};
    for (size_t i = 0; i < group->partitions.count; i++)
        counts[group->partitions.items[i]->served]++;
    return (struct kf_locality){share_of(counts[KF_SERVED_LOCALLY], counts[KF_SERVED_REMOTELY]),
                                share_of((double)group->local_bytes, (double)group->remote_bytes)};
}

int64_t kf_member_idle_ms(const struct kf_analysis *analysis, const struct kf_member *member)
{
    int64_t open_ms = member->idle_since_ms ? analysis->outcome.last_ms - member->idle_since_ms : 0;
    int64_t idle_ms = member->idle_ms + KF_MAX(open_ms, 0);
    return member->idle_since_ms || idle_ms >= STEP_MS ? KF_MAX(idle_ms, 1) : 0;
}

KF_PRINTF(3)
static void describe(struct kf_blind_spot *spot, const char *kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    spot->kind = kind;
    vsnprintf(spot->message, sizeof spot->message, format, arguments);
    va_end(arguments);
}

size_t kf_group_blind_spots(const struct kf_group *group,
                            struct kf_blind_spot spots[KF_MOST_BLIND_SPOTS])
{
    size_t count = 0;
    size_t bypassing = 0;
    for (size_t i = 0; i < group->members.count; i++)
        bypassing += !group->members.items[i]->client && group->protocol != KF_PROTOCOL_ASSIGN;
    if (group->formed_earlier)
        describe(&spots[count++], "started-mid-life",
                 "the group had formed before the proxy started; until its next rebalance, "
                 "ownership is inferred from members' commits and claims");
    if (bypassing)
        describe(
            &spots[count++], "bypassing-members",
            "%zu member%s the proxy: only the leader's word of %s was seen, and no fetch or commit",
            bypassing, bypassing == 1 ? " bypasses" : "s bypass", bypassing == 1 ? "it" : "them");
    if (group->leader_bypasses)
        describe(&spots[count++], "bypassing-leader",
                 "a leader bypasses the proxy, so other members may be missing here, with the "
                 "rebalances' causes");
    if (group->has_unseen_owners)
        describe(&spots[count++], "unseen-owners",
                 "some subscribed partitions went to no member seen here, so members may bypass "
                 "the proxy");
    if (group->topology_unseen)
        describe(
            &spots[count++], "unseen-topology",
            "the topics of some tasks were not on the wire, so their partitions are missing here");
    struct kf_gaps gaps = kf_group_gaps(group->model, group);
    if (memcmp(&gaps, &(struct kf_gaps){0}, sizeof gaps) != 0)
        describe(&spots[count++], "capture-gaps", "the capture may lack %s",
                 gaps.until_ms[KF_UNSEEN_CALLS]
                     ? "some of its calls, so members, owners and causes may be missing or wrong"
                 : gaps.until_ms[KF_UNSEEN_TOPIC_NAMES]
                     ? "the names of its topics, so one may be listed by its id, and pauses may be "
                       "missing"
                     : "some of its fetching, so pauses and positions may be missing or wrong");
    /* An excerpt's copy also counts those before its window. */
    size_t forgotten = group->forgotten ? kf_model_group(group->model, group->id)->forgotten : 0;
    if (forgotten)
        describe(&spots[count++], "forgotten-history",
                 "the first %zu rebalance%s checked, and then dropped to bound memory", forgotten,
                 forgotten == 1 ? " was" : "s were");
    return count;
}

kf_groups kf_listed_groups(const struct kf_model *model)
{
    kf_groups listed = {0};
    struct kf_group *group;
    for (size_t i = 0; (group = kf_group_or_readers(model, i)); i++)
        if (kf_group_is_listed(group))
            KF_PUSH(&listed, group);
    return listed;
}
