/* A member keeps its id, and a cooperative one its partitions, until it is told otherwise. */
#include "check/kinds.h"

/* Whether it was told, or had cause to think, that it has lost its place. */
static bool may_start_over(const struct kf_member *member)
{
    const struct kf_client_state *client_state = &member->client_state;
    return kf_member_has_left(member) || kf_member_is_fenced(member) || client_state->timed_out ||
           client_state->was_redirected || !client_state->assigned_ms || kf_member_kill(member);
}

static void judge_id(struct kf_check *check, const struct kf_observation *join)
{
    const struct kf_member *member = join->member;
    if (join->keeps_id || !kf_member_is_in_group(member) || may_start_over(member))
        return;
    /* The application closed its consumer and made another, and no leave got through. */
    if (member->client->disconnected_ms >= member->client_state.last_request.at_ms)
        return;
    /* A join without an id, from a client of several members, may be a newcomer's. */
    if (kf_member_is_classic(member) && kf_member_shares_client(member))
        kf_check_skip(check,
                      "a consumer joined from the client of %s, and may or may not be that member; "
                      "give each a client.id",
                      member->name);
    else
        kf_check_find(check, kf_finding_of(join, NULL, member->client_state.last_request),
                      "%s joined as a newcomer while the coordinator still counted it, though "
                      "nothing had told it to start over",
                      member->name);
}

static void judge_partitions(struct kf_check *check, const struct kf_observation *claim)
{
    const struct kf_member *member = claim->member;
    const struct kf_previous_join *previous = claim->previous;
    if (previous->protocol != KF_PROTOCOL_COOPERATIVE ||
        member->protocol != KF_PROTOCOL_COOPERATIVE || !claim->keeps_id ||
        previous->subscription_differs || may_start_over(member))
        return;
    struct kf_partition_set claimed = kf_partition_set_of(claim->partitions);
    for (size_t i = 0; i < previous->assigned.count; i++) {
        const struct kf_partition *partition = previous->assigned.items[i];
        if (kf_partition_set_has(&claimed, partition) || partition->owner != member ||
            partition->known->partitions == 0)
            continue;
        kf_check_find(
            check,
            kf_finding_of(claim, partition, kf_partition_ownership(partition, member)->since),
            "%s rejoined without %s/%d, though nothing had told it to give that up", member->name,
            partition->topic, partition->index);
    }
    kf_partition_set_free(&claimed);
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    if (observation->kind == KF_OBSERVED_JOIN)
        judge_id(check, observation);
    else if (observation->kind == KF_OBSERVED_CLAIM && observation->previous)
        judge_partitions(check, observation);
}

const struct kf_check_kind kf_check_keeps_membership = {"keeps-membership", KF_IN_ALL_GROUPS,
                                                        .on_observation = on_observation};
