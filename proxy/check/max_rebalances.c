/* The budget --max-rebalances, for each group. */
#include <inttypes.h>
#include <stdlib.h>

#include "check/kinds.h"

static void judge(struct kf_check *check, const struct kf_group *group)
{
    const struct kf_rebalance *last = kf_group_last_rebalance(group);
    size_t number = group->forgotten + group->rebalances.count;
    for (size_t i = 0;
         i < group->rebalances.count && group->rebalances.items[i]->start_ms < check->since_ms; i++)
        number = group->rebalances.count - i - 1;
    if (!last || !last->confirmed || (int64_t)number <= check->limit)
        return;
    char *cause = kf_cause_words(&last->cause);
    kf_check_find(
        check,
        (struct kf_finding){group->id, last->cause.member ? last->cause.member->name : NULL,
                            .at_ms = last->start_ms, .events = {last->began}},
        "rebalance %zu is over the limit of %" PRId64 ": %s", number, check->limit, cause);
    free(cause);
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    if (observation->kind == KF_OBSERVED_REBALANCE_END)
        judge(check, observation->group);
}

static void inspect(struct kf_check *check, const struct kf_group *group)
{
    if (check->is_final && group->rebalance)
        judge(check, group);
}

const struct kf_check_kind kf_check_max_rebalances = {
    "max-rebalances", KF_IN_ALL_GROUPS, .on_observation = on_observation, .inspect_group = inspect,
    .limit_key = "max_rebalances"};
