#include "model/wrong_broker.h"

#include "model/identity.h"
#include "model/partition.h"
#include "wire/places.h"

struct refusal {
    const struct kf_member *member;
    int64_t broker;
    struct kf_event_ref event;
};

static struct kf_wrong_broker *state_at(const struct refusal *refusal, const struct kf_place *place)
{
    const struct kf_partition *partition = kf_partition_at(refusal->member->group, place);
    struct kf_ownership *ownership =
        partition ? kf_partition_ownership(partition, refusal->member) : NULL;
    return ownership && ownership->owned ? &ownership->wrong_broker : NULL;
}

/* From Fetch v16 on, the answer names the leader (KIP-951). */
static void read_leader(const struct kf_place *place, void *context)
{
    const struct refusal *refusal = context;
    struct kf_wrong_broker *state = state_at(refusal, place);
    if (!state)
        return;
    const struct kf_value *named = kf_get(place->entry, "CurrentLeader");
    int64_t leader = kf_get_number(named, "LeaderId"), epoch = kf_get_number(named, "LeaderEpoch");
    if (kf_get_number(place->entry, "ErrorCode") != KF_ERR_NOT_LEADER_OR_FOLLOWER || leader < 0 ||
        epoch < 0 || leader == refusal->broker) {
        *state = (struct kf_wrong_broker){0};
        return;
    }
    if (state->leader != leader || state->epoch != epoch)
        *state = (struct kf_wrong_broker){.leader = (int32_t)leader, .epoch = (int32_t)epoch};
    state->named_in = refusal->event.number;
}

/* A client learns an epoch only together with its leader, so one that sends it knows the leader. */
static void read_known_epoch(const struct kf_place *place, void *context)
{
    const struct refusal *refusal = context;
    struct kf_wrong_broker *state = state_at(refusal, place);
    if (!state || state->named_in != refusal->event.number ||
        kf_get_number(place->entry, "CurrentLeaderEpoch") != state->epoch)
        return;
    if (!state->count++)
        state->first_ms = refusal->event.at_ms;
    state->last = refusal->event;
}

void kf_wrong_broker_on_refusal(const struct kf_model *model,
                                const struct kf_known_connection *connection,
                                const struct kf_call_event *call)
{
    struct refusal refusal = {kf_client_sole_member(connection->client), connection->broker,
                              model->now};
    if (!refusal.member || refusal.broker == KF_UNKNOWN || !call->stage_ms[KF_DELIVERED] ||
        !call->messages[KF_RECEIVED] || !call->messages[KF_ANSWERED])
        return;
    refusal.event.what = kf_apis[KF_API_FETCH].name;
    refusal.event.error = KF_ERR_NOT_LEADER_OR_FOLLOWER;
    kf_places_visit(call->messages[KF_ANSWERED], read_leader, &refusal);
    kf_places_visit(call->messages[KF_RECEIVED], read_known_epoch, &refusal);
}
