/* With no fault behind it, no member is lost again and again, and no group keeps rebalancing. */
#include <inttypes.h>
#include <stdlib.h>

#include "check/kinds.h"

/* Connect rebalances for each connector and each change of tasks, so its start takes several. */
enum { MOST_LOSSES = 3, STORM = KF_MOST_EVIDENCE, CONNECT_STORM = 20 };

/* Members that come and go, and changes in the cluster, are what rebalances are for. */
static bool is_needless(const struct kf_cause *cause)
{
    return cause->fault == KF_UNKNOWN && !cause->in_outage &&
           (cause->kind == KF_CAUSE_REQUESTED || cause->kind == KF_CAUSE_FENCED);
}

/* How many such rebalances, up to one more than `most`, end with the last. */
static size_t streak_of(const struct kf_check *check, const struct kf_group *group, size_t most)
{
    struct kf_rebalance *const *rebalances = group->rebalances.items;
    size_t last = group->rebalances.count - 1;
    size_t count = 0;
    while (count <= KF_MIN(last, most) && is_needless(&rebalances[last - count]->cause) &&
           (!count || rebalances[last - count + 1]->start_ms - rebalances[last - count]->end_ms <
                          check->settle_ms))
        count++;
    return count;
}

static void judge_streak(struct kf_check *check, const struct kf_group *group)
{
    size_t most = group->protocol == KF_PROTOCOL_OTHER ? CONNECT_STORM : STORM;
    if (streak_of(check, group, most) != most)
        return;
    struct kf_rebalance *const *storm = group->rebalances.items + group->rebalances.count - most;
    const struct kf_rebalance *latest = storm[most - 1];
    struct kf_finding finding = {group->id,
                                 latest->cause.member ? latest->cause.member->name : NULL,
                                 .at_ms = latest->start_ms};
    for (size_t i = 0; i < STORM; i++)
        finding.events[i] = storm[i]->began;
    char *cause = kf_cause_words(&latest->cause);
    kf_check_find(
        check, finding,
        "%zu rebalances followed one another within %s, with no fault behind them; in the last, %s",
        most, kf_duration_show(latest->end_ms - storm[0]->start_ms).text, cause);
    free(cause);
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    const struct kf_member *member = observation->member;
    if (observation->kind == KF_OBSERVED_REBALANCE_END)
        judge_streak(check, observation->group);
    else if (observation->kind == KF_OBSERVED_LOSS &&
             kf_check_count_is_due(check, member->losses.count, MOST_LOSSES,
                                   member->losses.first_ms))
        kf_check_find(check, kf_finding_of(observation, NULL, (struct kf_event_ref){0}),
                      "%s was lost %" PRId64
                      " times within %s, with no fault behind that; the last time, %s",
                      member->name, member->losses.count,
                      kf_duration_show(member->losses.last.at_ms - member->losses.first_ms).text,
                      member->losses.kind == KF_CAUSE_POLL_INTERVAL ? "it did not poll in time"
                                                                    : "its session expired");
}

const struct kf_check_kind kf_check_no_storm = {"no-storm", KF_IN_ALL_GROUPS,
                                                .on_observation = on_observation};
