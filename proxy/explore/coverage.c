#include "explore/coverage.h"

#include <stdlib.h>

#include "wire/api.h"

/* In place of any outcome but success. */
enum { ANY_FAILURE = -4 };

static bool is_first(struct kf_coverage *coverage, const struct kf_reaction *reaction)
{
    size_t before = coverage->seen.count;
    kf_map_put(&coverage->seen, (struct kf_bytes){(const uint8_t *)reaction, sizeof *reaction},
               coverage);
    return coverage->seen.count > before;
}

static enum kf_group_phase phase_of(const struct kf_model *model, const struct kf_client *client)
{
    const struct kf_group *group =
        client->groups.count ? client->groups.items[0] : kf_group_or_readers(model, 0);
    if (!group || !group->stable_since_ms ||
        (group->rebalances.count == 1 && kf_group_unfetched(group)))
        return KF_GROUP_IS_FORMING;
    return group->rebalance || kf_group_unfetched(group) ? KF_GROUP_IS_REBALANCING
                                                         : KF_GROUP_IS_STABLE;
}

static int16_t outcome_of(const struct kf_call_event *call)
{
    if (!call->stage_ms[KF_DELIVERED])
        return KF_OUTCOME_LOST;
    return (int16_t)(!call->error && call->faults.count ? KF_OUTCOME_DELAYED : call->error);
}

void kf_coverage_on_call(struct kf_coverage *coverage, const struct kf_model *model,
                         const struct kf_event *event)
{
    const struct kf_call_event *call = &event->call;
    const struct kf_client *client = kf_model_client(model, event->connection);
    if (!client || model->stop_ms || !kf_api_by_key((int)call->key))
        return;
    struct kf_reaction *last = kf_map_get(&coverage->last_calls, kf_text_key(client->key));
    if (last && call->first_new_stage > KF_RECEIVED) {
        if (last->request == call->key)
            last->outcome = outcome_of(call);
        return;
    }
    if (last) {
        last->next = (int16_t)call->key;
        if (is_first(coverage, last))
            KF_PUSH(&coverage->reactions, *last);
    }
    last = kf_map_get_or_add(&coverage->last_calls, kf_text_key(client->key), sizeof *last);
    *last = (struct kf_reaction){(int16_t)phase_of(model, client), (int16_t)call->key,
                                 outcome_of(call)};
}

bool kf_coverage_add(struct kf_coverage *all, const struct kf_coverage *run, bool *is_new)
{
    bool has_new = false;
    for (size_t i = 0; i < run->reactions.count; i++) {
        struct kf_reaction reaction = run->reactions.items[i];
        if (!is_first(all, &reaction))
            continue;
        KF_PUSH(&all->reactions, reaction);
        bool has_failed = reaction.outcome;
        reaction.outcome = ANY_FAILURE;
        if (has_failed && !is_first(all, &reaction))
            continue;
        has_new = is_new[reaction.next] = true;
        is_new[reaction.request] |= !has_failed && reaction.phase == KF_GROUP_IS_REBALANCING;
    }
    return has_new;
}

void kf_coverage_free(struct kf_coverage *coverage)
{
    free(coverage->reactions.items);
    kf_map_free(&coverage->seen, NULL);
    kf_map_free(&coverage->last_calls, free);
}
