/* Five rebalances do not follow one another without calm, unless faults are behind them. */
#include <stdlib.h>

#include "check/kinds.h"

enum { STORM = 5 };

/* How many rebalances, up to one more than a storm, end with the one at `last`. */
static size_t streak_to(const struct kf_check *check, const struct kf_group *group, size_t last)
{
    struct kf_rebalance *const *rebalances = group->rebalances.items;
    size_t count = 0;
    while (count <= KF_MIN(last, STORM) && rebalances[last - count]->cause.fault == KF_UNKNOWN &&
           (!count || rebalances[last - count + 1]->start_ms - rebalances[last - count]->end_ms <
                          check->settle_ms))
        count++;
    return count;
}

/* Members that leave one by one are shutting down, unless something else follows. */
static bool completes_storm(const struct kf_check *check, const struct kf_group *group,
                            size_t index)
{
    return group->rebalances.items[index]->cause.kind != KF_CAUSE_LEFT &&
           streak_to(check, group, index) >= STORM;
}

static bool continues_storm(const struct kf_check *check, const struct kf_group *group,
                            size_t index)
{
    for (; index > 0 && streak_to(check, group, index) > STORM; index--)
        if (completes_storm(check, group, index - 1))
            return true;
    return false;
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    const struct kf_group *group = observation->group;
    if (observation->kind != KF_OBSERVED_REBALANCE_END)
        return;
    size_t last = group->rebalances.count - 1;
    const struct kf_rebalance *latest = group->rebalances.items[last];
    if (!completes_storm(check, group, last) || continues_storm(check, group, last))
        return;
    const struct kf_rebalance *first = group->rebalances.items[last + 1 - STORM];
    struct kf_finding finding = {group->id,
                                 latest->cause.member ? latest->cause.member->name : NULL,
                                 .at_ms = latest->start_ms};
    for (size_t i = 0; i < STORM; i++)
        finding.events[i] = group->rebalances.items[last + 1 - STORM + i]->began;
    char *cause = kf_cause_words(&latest->cause);
    kf_check_find(
        check, finding,
        "%d rebalances followed one another within %s, with no fault behind them; in the last, %s",
        STORM, kf_duration_show(latest->end_ms - first->start_ms).text, cause);
    free(cause);
}

const struct kf_check_kind kf_check_no_storm = {"no-storm", KF_STRICT, KF_IN_ALL_GROUPS,
                                                .on_observation = on_observation};
