#include "group/conduct.h"

#include "base/text.h"
#include "group/cause.h"
#include "group/ownership.h"

void kf_conduct_speak(struct kf_member *member, const struct kf_connection *connection,
                      int64_t at_ms)
{
    struct kf_conduct *conduct = &member->conduct;
    if (at_ms >= conduct->spoke.at_ms)
        conduct->spoke = kf_sighting_at(member->group, at_ms);
    if (connection->broker == KF_UNKNOWN)
        return;
    if (conduct->coordinator != KF_UNKNOWN && conduct->coordinator != connection->broker)
        conduct->misdirected_ms = at_ms;
    conduct->coordinator = connection->broker;
}

/* librdkafka keeps a session timer of its own, which only answers restart. */
static bool has_waited_in_vain(const struct kf_member *member, int64_t at_ms)
{
    int64_t patience_ms = kf_member_is_classic(member) ? member->session_timeout_ms * 3 / 4
                                                       : 3 * member->group->heartbeat_interval_ms;
    return patience_ms > 0 && at_ms - member->conduct.answered_ms >= patience_ms;
}

bool kf_conduct_may_start_over(const struct kf_member *member)
{
    const struct kf_conduct *conduct = &member->conduct;
    return conduct->left || conduct->dismissed || conduct->timed_out || conduct->was_redirected ||
           !conduct->assigned_ms || member->kill;
}

void kf_conduct_join(struct kf_member *member, bool keeps_id, int64_t at_ms)
{
    struct kf_conduct *conduct = &member->conduct;
    bool had_reason_to_wait = conduct->rejoining && kf_member_is_classic(member);
    conduct->timed_out |=
        !had_reason_to_wait && !conduct->summons.number && has_waited_in_vain(member, at_ms);
    if (!keeps_id && kf_member_is_counted(member) && !kf_conduct_may_start_over(member)) {
        kf_deed_tell(
            (struct kf_deed){KF_DEED_DROPPED_ID, member->group, member, .earlier = conduct->spoke});
    }
    /* Having left is as good as having been told, until the next assignment. */
    conduct->assigned_ms = conduct->left && member->instance_id ? 0 : conduct->assigned_ms;
    conduct->left = member->disowned = false;
    conduct->summons = (struct kf_sighting){0};
    conduct->joined_ms = at_ms;
    conduct->rejoining = true;
}

void kf_conduct_leave(struct kf_member *member, int64_t at_ms)
{
    struct kf_conduct *conduct = &member->conduct;
    if (!conduct->left)
        kf_cause_note_stall(member, at_ms);
    conduct->left = member->disowned = true;
    conduct->rejoining = false;
    /* One that is asked to rejoin may as well close. One that is fenced and leaves has given up. */
    if (!conduct->dismissed)
        conduct->summons = (struct kf_sighting){0};
    kf_own_lose_everything(member, at_ms);
}

void kf_conduct_claim(const struct kf_member *member, const struct kf_partition *partition)
{
    const struct kf_stake *stake = kf_partition_stake(partition, member);
    if (stake && !stake->held && stake->knows)
        kf_deed_tell((struct kf_deed){KF_DEED_STRAY_CLAIM, member->group, member,
                                      .partition = partition, .earlier = stake->since});
}

void kf_conduct_restart(struct kf_member *member, int64_t at_ms)
{
    kf_own_lose_everything(member, at_ms);
    member->conduct = (struct kf_conduct){.coordinator = KF_UNKNOWN};
    member->assignment_unseen = false;
    member->faked_error_fault = 0;
}

static bool dismisses(int16_t code)
{
    return code == KF_ERR_UNKNOWN_MEMBER_ID || code == KF_ERR_ILLEGAL_GENERATION ||
           code == KF_ERR_FENCED_MEMBER_EPOCH || code == KF_ERR_FENCED_INSTANCE_ID;
}

static void note_heartbeat_answer(struct kf_member *member, int64_t asked_ms, int64_t answered_ms)
{
    struct kf_conduct *conduct = &member->conduct;
    conduct->answered_ms = KF_MAX(conduct->answered_ms, answered_ms);
    if (asked_ms >= conduct->misdirected_ms && !conduct->rejoining) {
        conduct->misdirected_ms = 0;
        conduct->was_redirected = false;
    }
}

static void hear_membership_error(struct kf_member *member, const struct kf_call_event *call,
                                  int16_t code)
{
    struct kf_conduct *conduct = &member->conduct;
    bool is_about_offsets = call->key == KF_API_OFFSET_COMMIT || call->key == KF_API_OFFSET_FETCH;
    bool is_aside = is_about_offsets || call->key == KF_API_HEARTBEAT;
    /* A call that crosses the member's own rejoin is refused for that alone. */
    if (conduct->left || call->key == KF_API_LEAVE_GROUP ||
        (is_aside && (conduct->rejoining || call->stage_ms[KF_RECEIVED] < conduct->assigned_ms)))
        return;
    conduct->dismissed |= dismisses(code);
    /* Two processes with one instance id would fence each other for ever. */
    if (is_about_offsets || code == KF_ERR_FENCED_INSTANCE_ID ||
        (conduct->summons.number && (code == conduct->summons.error || !dismisses(code))))
        return;
    conduct->summons = member->group->model->now;
    conduct->summoned_by_kill = member->kill;
}

/* A coordinator repeats REBALANCE_IN_PROGRESS, so a client may count on hearing it again. */
static void withdraw_summons(struct kf_conduct *conduct, const struct kf_call_event *heartbeat)
{
    if (conduct->summons.error == KF_ERR_REBALANCE_IN_PROGRESS &&
        kf_text_equal(conduct->summons.what, kf_apis[KF_API_HEARTBEAT].name) &&
        heartbeat->stage_ms[KF_RECEIVED] >= conduct->summons.at_ms)
        conduct->summons = (struct kf_sighting){0};
}

void kf_conduct_hear_answer(struct kf_member *member, const struct kf_call_event *call)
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
        withdraw_summons(&member->conduct, call);
    if (code == KF_ERR_NOT_COORDINATOR || code == KF_ERR_COORDINATOR_NOT_AVAILABLE ||
        (code == KF_ERR_COORDINATOR_LOAD_IN_PROGRESS && call->key != KF_API_OFFSET_COMMIT)) {
        member->conduct.misdirected_ms = at_ms;
        member->conduct.was_redirected = true;
    } else if (dismisses(code) || code == KF_ERR_REBALANCE_IN_PROGRESS) {
        hear_membership_error(member, call, code);
    }
}

void kf_conduct_hear_heartbeats(struct kf_member *member, const struct kf_connection *connection,
                                int64_t at_ms)
{
    static const enum kf_api_key keys[] = {
        [KF_PROTOCOL_CONSUMER] = KF_API_CONSUMER_GROUP_HEARTBEAT,
        [KF_PROTOCOL_SHARE] = KF_API_SHARE_GROUP_HEARTBEAT,
        [KF_PROTOCOL_STREAMS] = KF_API_STREAMS_GROUP_HEARTBEAT,
    };
    enum kf_api_key key = kf_member_is_classic(member) ? KF_API_HEARTBEAT : keys[member->protocol];
    if (at_ms >= member->conduct.spoke.at_ms)
        member->conduct.spoke = (struct kf_sighting){member->group->model->now.number, at_ms,
                                                     connection->id, kf_apis[key].name};
    note_heartbeat_answer(member, at_ms, at_ms);
}

void kf_conduct_assigned(struct kf_member *member, int64_t at_ms)
{
    struct kf_conduct *conduct = &member->conduct;
    conduct->left = conduct->dismissed = conduct->rejoining = conduct->timed_out = false;
    conduct->was_redirected = false;
    conduct->assigned_ms = conduct->answered_ms = at_ms;
    conduct->stalled_ms = conduct->misdirected_ms = 0;
    member->faked_error_fault = member->ousting_fault = 0;
    member->assignment_unseen = false;
}
