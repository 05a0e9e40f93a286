#include "model/client_state.h"

#include "base/text.h"
#include "model/cause.h"
#include "model/ownership.h"

void kf_client_state_on_request(struct kf_member *member,
                                const struct kf_known_connection *connection, int64_t at_ms)
{
    struct kf_client_state *client_state = &member->client_state;
    if (at_ms >= client_state->last_request.at_ms)
        client_state->last_request = kf_event_ref_at(member->group, at_ms);
    if (connection->broker == KF_UNKNOWN)
        return;
    if (client_state->coordinator != KF_UNKNOWN && client_state->coordinator != connection->broker)
        client_state->coordinator_moved_ms = at_ms;
    client_state->coordinator = connection->broker;
}

/* librdkafka keeps a session timer of its own, which only answers restart. */
static bool has_timed_out(const struct kf_member *member, int64_t at_ms)
{
    int64_t timeout_ms = kf_member_is_classic(member) ? member->session_timeout_ms * 3 / 4
                                                      : 3 * member->group->heartbeat_interval_ms;
    return timeout_ms > 0 && at_ms - member->client_state.answered_ms >= timeout_ms;
}

bool kf_client_state_may_start_over(const struct kf_member *member)
{
    const struct kf_client_state *client_state = &member->client_state;
    return client_state->left || client_state->dismissed || client_state->timed_out ||
           client_state->was_redirected || !client_state->assigned_ms || member->kill;
}

void kf_client_state_on_join(struct kf_member *member, bool keeps_id, int64_t at_ms)
{
    struct kf_client_state *client_state = &member->client_state;
    bool had_reason_to_wait = client_state->rejoining && kf_member_is_classic(member);
    client_state->timed_out |=
        !had_reason_to_wait && !client_state->rejoin_request.number && has_timed_out(member, at_ms);
    if (!keeps_id && kf_member_is_in_group(member) && !kf_client_state_may_start_over(member)) {
        kf_observe((struct kf_observation){KF_OBSERVATION_DROPPED_ID, member->group, member,
                                           .earlier = client_state->last_request});
    }
    /* Having left is as good as having been told, until the next assignment. */
    client_state->assigned_ms =
        client_state->left && member->instance_id ? 0 : client_state->assigned_ms;
    client_state->left = member->disowned = false;
    client_state->rejoin_request = (struct kf_event_ref){0};
    client_state->joined_ms = at_ms;
    client_state->rejoining = true;
}

void kf_client_state_on_leave(struct kf_member *member, int64_t at_ms)
{
    struct kf_client_state *client_state = &member->client_state;
    if (!client_state->left)
        kf_cause_note_stall(member, at_ms);
    client_state->left = member->disowned = true;
    client_state->rejoining = false;
    /* One that is asked to rejoin may as well close. One that is fenced and leaves has given up. */
    if (!client_state->dismissed)
        client_state->rejoin_request = (struct kf_event_ref){0};
    kf_own_lose_everything(member, at_ms);
}

void kf_client_state_claim(const struct kf_member *member, const struct kf_partition *partition)
{
    const struct kf_ownership *ownership = kf_partition_ownership(partition, member);
    if (ownership && !ownership->owned && ownership->is_aware)
        kf_observe((struct kf_observation){KF_OBSERVATION_STRAY_CLAIM, member->group, member,
                                           .partition = partition, .earlier = ownership->since});
}

void kf_client_state_on_restart(struct kf_member *member, int64_t at_ms)
{
    kf_own_lose_everything(member, at_ms);
    member->client_state = (struct kf_client_state){.coordinator = KF_UNKNOWN};
    member->assignment_unseen = false;
    member->faked_error_fault = 0;
}

static bool is_fencing_error(int16_t code)
{
    return code == KF_ERR_UNKNOWN_MEMBER_ID || code == KF_ERR_ILLEGAL_GENERATION ||
           code == KF_ERR_FENCED_MEMBER_EPOCH || code == KF_ERR_FENCED_INSTANCE_ID;
}

static void note_heartbeat_answer(struct kf_member *member, int64_t asked_ms, int64_t answered_ms)
{
    struct kf_client_state *client_state = &member->client_state;
    client_state->answered_ms = KF_MAX(client_state->answered_ms, answered_ms);
    if (asked_ms >= client_state->coordinator_moved_ms && !client_state->rejoining) {
        client_state->coordinator_moved_ms = 0;
        client_state->was_redirected = false;
    }
}

static void on_membership_error(struct kf_member *member, const struct kf_call_event *call,
                                int16_t code)
{
    struct kf_client_state *client_state = &member->client_state;
    bool is_about_offsets = call->key == KF_API_OFFSET_COMMIT || call->key == KF_API_OFFSET_FETCH;
    bool is_aside = is_about_offsets || call->key == KF_API_HEARTBEAT;
    /* A call that crosses the member's own rejoin is refused for that alone. */
    if (client_state->left || call->key == KF_API_LEAVE_GROUP ||
        (is_aside &&
         (client_state->rejoining || call->stage_ms[KF_RECEIVED] < client_state->assigned_ms)))
        return;
    client_state->dismissed |= is_fencing_error(code);
    /* Two processes with one instance id would fence each other for ever. */
    if (is_about_offsets || code == KF_ERR_FENCED_INSTANCE_ID ||
        (client_state->rejoin_request.number &&
         (code == client_state->rejoin_request.error || !is_fencing_error(code))))
        return;
    client_state->rejoin_request = member->group->model->now;
    client_state->asked_during_kill = member->kill;
}

/* A coordinator repeats REBALANCE_IN_PROGRESS, so a client may count on hearing it again. */
static void withdraw_rejoin_request(struct kf_client_state *client_state,
                                    const struct kf_call_event *heartbeat)
{
    if (client_state->rejoin_request.error == KF_ERR_REBALANCE_IN_PROGRESS &&
        kf_text_equal(client_state->rejoin_request.what, kf_apis[KF_API_HEARTBEAT].name) &&
        heartbeat->stage_ms[KF_RECEIVED] >= client_state->rejoin_request.at_ms)
        client_state->rejoin_request = (struct kf_event_ref){0};
}

void kf_client_state_on_answer(struct kf_member *member, const struct kf_call_event *call)
{
    const struct kf_message *answer = call->messages[KF_ANSWERED];
    const struct kf_message *delivered = call->messages[KF_DELIVERED];
    int16_t code = kf_message_error(delivered);
    int64_t at_ms = call->stage_ms[KF_DELIVERED];
    if (code && call->faults.count && (!answer || kf_message_error(answer) != code))
        member->faked_error_fault = kf_call_fault(call);
    if (kf_api_is(delivered->api, KF_BEATS) && (!code || code == KF_ERR_REBALANCE_IN_PROGRESS))
        note_heartbeat_answer(member, call->stage_ms[KF_RECEIVED], at_ms);
    if (call->key == KF_API_HEARTBEAT && !code)
        withdraw_rejoin_request(&member->client_state, call);
    if (code == KF_ERR_NOT_COORDINATOR || code == KF_ERR_COORDINATOR_NOT_AVAILABLE ||
        (code == KF_ERR_COORDINATOR_LOAD_IN_PROGRESS && call->key != KF_API_OFFSET_COMMIT)) {
        member->client_state.coordinator_moved_ms = at_ms;
        member->client_state.was_redirected = true;
    } else if (is_fencing_error(code) || code == KF_ERR_REBALANCE_IN_PROGRESS) {
        on_membership_error(member, call, code);
    }
}

void kf_client_state_on_heartbeats(struct kf_member *member,
                                   const struct kf_known_connection *connection, int64_t at_ms)
{
    static const enum kf_api_key keys[] = {
        [KF_PROTOCOL_CONSUMER] = KF_API_CONSUMER_GROUP_HEARTBEAT,
        [KF_PROTOCOL_SHARE] = KF_API_SHARE_GROUP_HEARTBEAT,
        [KF_PROTOCOL_STREAMS] = KF_API_STREAMS_GROUP_HEARTBEAT,
    };
    enum kf_api_key key = kf_member_is_classic(member) ? KF_API_HEARTBEAT : keys[member->protocol];
    if (at_ms >= member->client_state.last_request.at_ms)
        member->client_state.last_request = (struct kf_event_ref){
            member->group->model->now.number, at_ms, connection->id, kf_apis[key].name};
    note_heartbeat_answer(member, at_ms, at_ms);
}

void kf_client_state_on_assignment(struct kf_member *member, int64_t at_ms)
{
    struct kf_client_state *client_state = &member->client_state;
    client_state->left = client_state->dismissed = client_state->rejoining =
        client_state->timed_out = false;
    client_state->was_redirected = false;
    client_state->assigned_ms = client_state->answered_ms = at_ms;
    client_state->stalled_ms = client_state->coordinator_moved_ms = 0;
    member->faked_error_fault = member->removal_fault = 0;
    member->assignment_unseen = false;
}
