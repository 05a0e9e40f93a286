/* What a classic member sends, and what it is told. */
#include <stdlib.h>

#include "base/text.h"
#include "model/cause.h"
#include "model/classic_call.h"
#include "model/client_state.h"
#include "model/consumer_protocol.h"
#include "model/ownership.h"
#include "model/rebalance.h"
#include "model/registration.h"

/* Returns whether the subscription has changed. */
static bool read_claims(struct kf_member *member, const struct kf_value *join, bool keeps_id,
                        int64_t at_ms)
{
    struct kf_previous_join previous = {member->protocol, member->claimed};
    member->claimed = (kf_partitions){0};
    previous.subscription_differs = kf_read_join(member, join);
    for (size_t i = 0; member->client_state.assignment_unseen && i < member->claimed.count; i++)
        kf_own_discover(member, member->claimed.items[i], at_ms);
    kf_observe((struct kf_observation){KF_OBSERVED_CLAIM, member->group, member,
                                       .partitions = &member->claimed, .previous = &previous,
                                       .keeps_id = keeps_id});
    free(previous.assigned.items);
    kf_own_release_unclaimed(member, at_ms);
    return previous.subscription_differs;
}

static void received_join(struct kf_classic_call *classic)
{
    struct kf_group *group = classic->group;
    const struct kf_value *request = kf_classic_body(classic, KF_RECEIVED);
    int64_t at_ms = kf_classic_time(classic, KF_RECEIVED);
    const struct kf_member *known = kf_member_find(group, &classic->caller);
    bool is_other_process = known && known->instance_id && known->client != classic->caller.client;
    /* A static member's old process must not take the member back from its new one. */
    if (is_other_process && classic->registration &&
        classic->registration != kf_member_registration(known))
        return;
    bool is_other_consumer = known && known->instance_id && !classic->caller.member_id &&
                             known->connection != classic->caller.connection &&
                             !known->client_state.id_is_invalid;

    struct kf_member *member = kf_member_find_or_add(group, &classic->caller);
    if (is_other_process || is_other_consumer)
        kf_client_state_on_restart(member, at_ms);
    bool joined_earlier = classic->caller.member_id && !member->registrations.count &&
                          !member->client_state.joined_without_id;
    if (joined_earlier)
        kf_client_state_on_earlier_join(member);
    if (classic->caller.member_id) {
        classic->registration = kf_member_register(member, classic->caller.member_id);
        kf_member_use(classic->registration);
    }

    kf_client_state_on_join(member, classic->caller.member_id, at_ms);
    kf_client_state_on_request(member, classic->connection, at_ms);
    bool changed = read_claims(member, request, classic->caller.member_id, at_ms);
    if (!group->active.count)
        group->protocol = member->protocol;
    struct kf_cause cause =
        kf_cause_of_join(member, changed, kf_nonempty(kf_get_text(request, "Reason")));
    if (joined_earlier)
        cause = (struct kf_cause){.fault = KF_UNKNOWN};
    cause.reason = kf_group_keep_text(group, cause.reason);
    KF_PUSH(&classic->connection->open_calls,
            (struct kf_open_call){classic->call->correlation_id, member, cause, false});
}

void kf_classic_received(struct kf_classic_call *classic)
{
    int64_t key = classic->call->key;
    int64_t at_ms = kf_classic_time(classic, KF_RECEIVED);
    struct kf_member *member = classic->registration ? classic->registration->member : NULL;
    if (key == KF_API_JOIN_GROUP) {
        received_join(classic);
        return;
    }
    /* Only the leader's list had shown it, since a capture began after its own JoinGroup. */
    if (member && !member->client && (key == KF_API_SYNC_GROUP || key == KF_API_HEARTBEAT)) {
        kf_member_find_or_add(classic->group, &classic->caller);
        kf_client_state_on_late_sight(member);
    }
    if (!member || member->client != classic->caller.client)
        return;
    if (!member->connection || key == KF_API_SYNC_GROUP)
        member->connection = classic->caller.connection;
    kf_member_track(member);
    if (key == KF_API_SYNC_GROUP || key == KF_API_HEARTBEAT)
        kf_client_state_on_request(member, classic->connection, at_ms);
    if (key == KF_API_SYNC_GROUP && kf_registration_is_active(classic->registration))
        kf_member_use(classic->registration);
    if (key == KF_API_SYNC_GROUP)
        KF_PUSH(&classic->connection->open_calls,
                (struct kf_open_call){classic->call->correlation_id, .member = member});
    else if (key == KF_API_LEAVE_GROUP && classic->registration == kf_member_registration(member))
        kf_client_state_on_leave(member, at_ms);
}

static void delivered_assignment(const struct kf_classic_call *classic,
                                 struct kf_registration *registration)
{
    struct kf_member *member = registration->member;
    int64_t at_ms = kf_classic_time(classic, KF_DELIVERED);
    if (!kf_registration_is_active(registration) || kf_member_has_left(member) ||
        registration->generation !=
            kf_get_number(kf_classic_body(classic, KF_RECEIVED), "GenerationId"))
        return;
    kf_registration_set_assigned(registration, true);
    kf_read_assignment(member, kf_get(kf_classic_body(classic, KF_DELIVERED), "Assignment"), at_ms);
    kf_client_state_on_assignment(member, at_ms);
    kf_rebalance_note_progress(member, at_ms);
    classic->group->last_change_ms = at_ms;
    if (member->revoking)
        kf_client_state_on_rejoin_request(member);
}

/* Whether the call names no generation, although the coordinator had given the member one. */
static bool forgot_generation(const struct kf_classic_call *classic)
{
    bool is_commit = classic->call->key == KF_API_OFFSET_COMMIT;
    const char *field = is_commit ? "GenerationIdOrMemberEpoch" : "GenerationId";
    return kf_number(kf_get(kf_classic_body(classic, KF_RECEIVED), field), 0) < 0;
}

static void delivered_to(const struct kf_classic_call *classic,
                         struct kf_registration *registration)
{
    struct kf_member *member = registration->member;
    int64_t key = classic->call->key;
    int16_t code = kf_message_error(classic->call->messages[KF_DELIVERED]);
    /* A member that has started over by itself is not excused by the refusal that this earns. */
    if (code == KF_ERR_ILLEGAL_GENERATION && forgot_generation(classic))
        return;
    kf_client_state_on_answer(member, classic->call);
    if (key == KF_API_OFFSET_COMMIT || key == KF_API_OFFSET_FETCH)
        return;
    bool id_is_invalid = code == KF_ERR_UNKNOWN_MEMBER_ID || code == KF_ERR_FENCED_INSTANCE_ID;
    bool is_stale = key == KF_API_HEARTBEAT && code == KF_ERR_ILLEGAL_GENERATION &&
                    !kf_member_is_fenced(member);
    if ((id_is_invalid || code == KF_ERR_ILLEGAL_GENERATION) && !is_stale) {
        kf_client_state_on_fenced(member);
        kf_client_state_on_loss(member, id_is_invalid, kf_classic_time(classic, KF_DELIVERED));
    } else if (key == KF_API_SYNC_GROUP && !code) {
        delivered_assignment(classic, registration);
    }
}

void kf_classic_delivered(const struct kf_classic_call *classic)
{
    struct kf_open_call *call = kf_classic_open_call(classic);
    if (call) {
        kf_open_call_set_awaiting(call, false);
        KF_SWAP_REMOVE(&classic->connection->open_calls,
                       call - classic->connection->open_calls.items);
    }
    if (classic->registration && !classic->connection->hung_up &&
        classic->registration == kf_member_registration(classic->registration->member))
        delivered_to(classic, classic->registration);
}
