/*
 *   ACTIVE --joins--> JOINING --leaves--> LEFT       any --an assignment, or a restart--> ACTIVE
 *     |  '--------------leaves------------^ |
 *     |                 JOINING <--joins----'
 *     v a fencing error, unless it has left
 *   FENCED, FENCED_JOINING and FENCED_LEFT, among which it moves in the same way
 */
#include "model/client_state.h"

#include "base/text.h"
#include "model/cause.h"
#include "model/margins.h"
#include "model/ownership.h"

enum input { JOINS, LEAVES, IS_FENCED, IS_ASSIGNED };

/* The one place that changes the phase. */
static void advance(struct kf_member *member, enum input input)
{
    static const enum kf_client_phase next[][IS_ASSIGNED] = {
        [KF_CLIENT_ACTIVE] = {KF_CLIENT_JOINING, KF_CLIENT_LEFT, KF_CLIENT_FENCED},
        [KF_CLIENT_JOINING] = {KF_CLIENT_JOINING, KF_CLIENT_LEFT, KF_CLIENT_FENCED_JOINING},
        [KF_CLIENT_LEFT] = {KF_CLIENT_JOINING, KF_CLIENT_LEFT, KF_CLIENT_LEFT},
        [KF_CLIENT_FENCED] = {KF_CLIENT_FENCED_JOINING, KF_CLIENT_FENCED_LEFT, KF_CLIENT_FENCED},
        [KF_CLIENT_FENCED_JOINING] = {KF_CLIENT_FENCED_JOINING, KF_CLIENT_FENCED_LEFT,
                                      KF_CLIENT_FENCED_JOINING},
        [KF_CLIENT_FENCED_LEFT] = {KF_CLIENT_FENCED_JOINING, KF_CLIENT_FENCED_LEFT,
                                   KF_CLIENT_FENCED_LEFT},
    };
    enum kf_client_phase *phase = &member->client_state.phase;
    *phase = input == IS_ASSIGNED ? KF_CLIENT_ACTIVE : next[*phase][input];
}

void kf_client_state_on_request(struct kf_member *member,
                                const struct kf_known_connection *connection, int64_t at_ms)
{
    struct kf_client_state *client_state = &member->client_state;
    kf_margins_on_request(member, at_ms);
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

void kf_client_state_on_join(struct kf_member *member, bool keeps_id, int64_t at_ms)
{
    struct kf_client_state *client_state = &member->client_state;
    bool had_reason_to_wait = kf_member_is_joining(member) && kf_member_is_classic(member);
    client_state->timed_out |= !had_reason_to_wait && !client_state->rejoin_request.number &&
                               (has_timed_out(member, at_ms) ||
                                (client_state->late_answer_ms &&
                                 client_state->late_answer_ms == client_state->answered_ms));
    kf_observe(
        (struct kf_observation){KF_OBSERVED_JOIN, member->group, member, .keeps_id = keeps_id});

    kf_margins_on_join(member, at_ms);
    /* A static member that left keeps its place, but comes back with no assignment. */
    if (kf_member_has_left(member) && member->instance_id)
        client_state->assigned_ms = 0;
    client_state->id_is_invalid = false;
    client_state->joined_without_id = !keeps_id;
    client_state->rejoin_request = (struct kf_event_ref){0};
    client_state->joined_ms = at_ms;
    advance(member, JOINS);
}

void kf_client_state_on_late_sight(struct kf_member *member)
{
    member->group->formed_earlier = member->client_state.joined_earlier = true;
}

void kf_client_state_on_earlier_join(struct kf_member *member)
{
    kf_client_state_on_late_sight(member);
    member->client_state.assignment_unseen = true;
}

void kf_client_state_on_leave(struct kf_member *member, int64_t at_ms)
{
    struct kf_client_state *client_state = &member->client_state;
    if (!kf_member_has_left(member))
        client_state->stalled_ms = kf_member_stall_ms(member, at_ms);
    kf_margins_on_leave(member, at_ms);
    advance(member, LEAVES);
    /* One that is asked to rejoin may as well close. One that is fenced and leaves has given up. */
    if (!kf_member_is_fenced(member))
        client_state->rejoin_request = (struct kf_event_ref){0};
    else if (!client_state->rejoin_request.number &&
             client_state->fencing.error != KF_ERR_FENCED_INSTANCE_ID)
        client_state->rejoin_request = client_state->fencing;
    kf_client_state_on_loss(member, true, at_ms);
}

void kf_client_state_on_refusal(struct kf_member *member, const struct kf_call_event *call)
{
    if (kf_error_is_refusal((int16_t)call->error) && !call->faults.count)
        member->client_state.refusal = (int16_t)call->error;
}

void kf_client_state_on_fenced(struct kf_member *member)
{
    advance(member, IS_FENCED);
}

void kf_client_state_on_loss(struct kf_member *member, bool of_id_too, int64_t at_ms)
{
    member->client_state.id_is_invalid |= of_id_too;
    kf_own_lose_everything(member, at_ms);
}

void kf_client_state_on_rejoin_request(struct kf_member *member)
{
    member->client_state.rejoin_request = member->group->model->now;
    member->client_state.rejoin_request_kill = kf_member_kill(member);
}

void kf_client_state_on_claim(struct kf_member *member)
{
    member->client_state.has_claimed = true;
}

void kf_client_state_on_commit(struct kf_member *member, int64_t at_ms, bool is_backlog)
{
    kf_margins_on_poll(member, true, at_ms);
    member->client_state.committed_ms = at_ms;
    if (is_backlog)
        member->client_state.backlog_ms = at_ms;
}

void kf_client_state_on_fetch(struct kf_member *member, const struct kf_event_ref *fetch,
                              int64_t wait_ms)
{
    member->client_state.fetch_wait_ms = KF_MAX(member->client_state.fetch_wait_ms, wait_ms);
    if (!fetch)
        return;
    kf_margins_on_poll(member, false, fetch->at_ms);
    member->client_state.last_fetch = *fetch;
}

void kf_client_state_on_restart(struct kf_member *member, int64_t at_ms)
{
    kf_own_lose_everything(member, at_ms);
    member->client_state = (struct kf_client_state){.coordinator = KF_UNKNOWN};
    member->faults.faked_error = 0;
    member->faults.is_told_to_end = false;
}

void kf_client_state_on_gap(struct kf_member *member, int64_t at_ms)
{
    kf_client_state_on_restart(member, at_ms);
    advance(member, LEAVES);
}

static bool is_fencing_error(int16_t code)
{
    return code == KF_ERR_UNKNOWN_MEMBER_ID || code == KF_ERR_ILLEGAL_GENERATION ||
           code == KF_ERR_FENCED_MEMBER_EPOCH || code == KF_ERR_FENCED_INSTANCE_ID;
}

static void note_heartbeat_answer(struct kf_member *member, int64_t asked_ms, int64_t answered_ms)
{
    struct kf_client_state *client_state = &member->client_state;
    if (client_state->answered_ms && has_timed_out(member, answered_ms))
        client_state->late_answer_ms = answered_ms;
    client_state->answered_ms = KF_MAX(client_state->answered_ms, answered_ms);
    if (asked_ms >= client_state->coordinator_moved_ms && !kf_member_is_joining(member)) {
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
    if (kf_member_has_left(member) || call->key == KF_API_LEAVE_GROUP ||
        (is_aside &&
         (kf_member_is_joining(member) || call->stage_ms[KF_RECEIVED] < client_state->assigned_ms)))
        return;
    if (is_fencing_error(code)) {
        advance(member, IS_FENCED);
        client_state->fencing = member->group->model->now;
        client_state->rejoin_request_kill = kf_member_kill(member);
    }
    /* Two processes with one instance id would fence each other for ever. */
    if (is_about_offsets || code == KF_ERR_FENCED_INSTANCE_ID ||
        (client_state->rejoin_request.number &&
         (code == client_state->rejoin_request.error || !is_fencing_error(code))))
        return;
    kf_client_state_on_rejoin_request(member);
}

/* A coordinator repeats REBALANCE_IN_PROGRESS, so a client may count on getting it again. */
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
        member->faults.faked_error = kf_call_fault(call);
    if (kf_api_is(delivered->api, KF_HEARTBEATS) && (!code || code == KF_ERR_REBALANCE_IN_PROGRESS))
        note_heartbeat_answer(member, call->stage_ms[KF_RECEIVED], at_ms);
    if (call->key == KF_API_HEARTBEAT && !code) {
        member->client_state.accepted_ms = at_ms;
        withdraw_rejoin_request(&member->client_state, call);
    }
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
    kf_margins_on_request(member, at_ms);
    if (at_ms >= member->client_state.last_request.at_ms)
        member->client_state.last_request = (struct kf_event_ref){
            member->group->model->now.number, at_ms, connection->id, kf_apis[key].name};
    note_heartbeat_answer(member, at_ms, at_ms);
}

void kf_client_state_on_abandoned_join(struct kf_member *member)
{
    advance(member, IS_ASSIGNED);
}

void kf_client_state_on_assignment(struct kf_member *member, int64_t at_ms)
{
    struct kf_client_state *client_state = &member->client_state;
    advance(member, IS_ASSIGNED);
    client_state->timed_out = client_state->was_redirected = client_state->assignment_unseen =
        false;
    client_state->assigned_ms = client_state->answered_ms = at_ms;
    client_state->stalled_ms = client_state->coordinator_moved_ms = 0;
    client_state->fencing = (struct kf_event_ref){0};
    client_state->refusal = 0;
    member->faults.faked_error = member->faults.removal = 0;
    member->was_lost_in_outage = false;
}
