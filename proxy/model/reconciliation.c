#include "model/reconciliation.h"

#include <stdlib.h>

#include "model/broker_assignment.h"
#include "model/cause.h"
#include "model/client_state.h"
#include "model/cluster.h"
#include "model/epoch.h"
#include "model/ownership.h"
#include "model/rebalance.h"
#include "model/registration.h"
#include "model/streams.h"
#include "model/subscription.h"

/* A static member leaves with -2, and keeps its place. */
enum { EPOCH_TO_JOIN = 0, EPOCH_TO_LEAVE = -1 };

struct beat {
    struct kf_group *group;
    const struct kf_known_connection *connection;
    const struct kf_call_event *call;
    struct kf_member *member;
    struct kf_registration *registration; /* NULL until the member has an id */
    enum kf_stage stage;
    kf_partitions listed; /* by the message at this stage */
};

static const struct kf_value *body(const struct beat *beat)
{
    return &beat->call->messages[beat->stage]->root;
}

static int64_t time_of(const struct beat *beat)
{
    return beat->call->stage_ms[beat->stage];
}

static int64_t epoch_at(const struct beat *beat, enum kf_stage stage)
{
    return kf_get_number(&beat->call->messages[stage]->root, "MemberEpoch");
}

/* What a request holds, or a response assigns. Returns false if it says nothing of that. */
static bool read_partitions(struct beat *beat)
{
    beat->listed.count = 0;
    if (beat->member->protocol == KF_PROTOCOL_STREAMS)
        return kf_streams_read_partitions(beat->group, body(beat), &beat->listed);
    const struct kf_value *holder =
        beat->stage >= KF_ANSWERED ? kf_get(body(beat), "Assignment") : body(beat);
    const struct kf_value *topics = kf_get(holder, "TopicPartitions");
    KF_EACH (topic, topics) {
        struct kf_place place = {.topic_id = kf_get(topic, "TopicId")->bytes};
        const struct kf_value *numbers = kf_get(topic, "Partitions");
        KF_EACH (number, numbers) {
            place.partition = (int32_t)number->number;
            if (place.partition >= 0)
                KF_PUSH(&beat->listed, kf_partition_at(beat->group, &place));
        }
    }
    return topics && !topics->is_null;
}

static void acknowledge(const struct beat *beat, struct kf_partition *partition)
{
    struct kf_member *member = beat->member;
    if (member->assignment_unseen)
        kf_own_discover(member, partition, time_of(beat));
    else if (partition->marked && !partition->owner && kf_member_is_counted(member))
        kf_own_grant(member, partition, time_of(beat));
    struct kf_ownership *ownership = kf_partition_ownership(partition, member);
    if (ownership && ownership->held)
        ownership->acknowledged = true;
    else if (beat->stage == KF_RECEIVED)
        kf_client_state_claim(member, partition);
}

/* `claimed` is the last assignment. What the member has yet to acknowledge, it has not given up. */
static void release_unlisted(const struct beat *beat)
{
    struct kf_member *member = beat->member;
    size_t owned_before = member->owned.count;
    kf_partitions_mark(&member->claimed, true);
    for (size_t i = 0; i < beat->listed.count; i++)
        acknowledge(beat, beat->listed.items[i]);
    for (size_t i = 0; i < member->claimed.count; i++) {
        const struct kf_ownership *ownership =
            kf_partition_ownership(member->claimed.items[i], member);
        member->claimed.items[i]->marked = ownership && !ownership->acknowledged;
    }
    kf_partitions_mark(&beat->listed, true);
    kf_own_release_unmarked(member, beat->stage == KF_RECEIVED, time_of(beat));
    kf_partitions_mark(&beat->listed, false);
    kf_partitions_mark(&member->claimed, false);
    if (!member->revoking || member->owned.count == owned_before)
        return;
    member->revoking = kf_own_exceeds(member, &member->claimed);
    beat->group->last_change_ms = time_of(beat);
    kf_rebalance_step(member, time_of(beat));
}

static void received(struct beat *beat)
{
    struct kf_member *member = beat->member;
    int64_t epoch = epoch_at(beat, KF_RECEIVED);
    if (epoch == EPOCH_TO_JOIN) {
        kf_client_state_join(member, member->client_state.rejoining, time_of(beat));
        kf_own_lose_everything(member, time_of(beat));
    } else if (epoch < EPOCH_TO_JOIN) {
        kf_client_state_leave(member, time_of(beat));
    } else if (read_partitions(beat)) {
        release_unlisted(beat);
    }
    kf_client_state_speak(member, beat->connection, time_of(beat));
}

static void forwarded(struct beat *beat)
{
    const struct kf_call_event *call = beat->call;
    int64_t epoch = epoch_at(beat, KF_FORWARDED);
    if (beat->member->protocol == KF_PROTOCOL_STREAMS)
        kf_streams_on_request(beat->member, body(beat));
    bool is_edited = call->messages[KF_FORWARDED] != call->messages[KF_RECEIVED];
    if (is_edited && epoch > EPOCH_TO_JOIN && read_partitions(beat))
        release_unlisted(beat);
    if (!beat->registration || epoch != EPOCH_TO_LEAVE)
        return;
    beat->registration->leaving =
        epoch_at(beat, KF_RECEIVED) == EPOCH_TO_LEAVE
            ? kf_cause_of_leave(beat->member, NULL)
            : (struct kf_cause){KF_CAUSE_EVICTED, beat->member, .fault = kf_call_fault(call)};
    beat->registration->leaving.at_ms = time_of(beat);
}

/* Returns whether its subscription differs from its last. */
static bool read_settings(const struct beat *beat)
{
    struct kf_member *member = beat->member;
    const struct kf_value *request = &beat->call->messages[KF_FORWARDED]->root;
    const struct kf_value *topics = kf_get(request, "SubscribedTopicNames");
    const char *pattern = kf_get_text(request, "SubscribedTopicRegex");
    uint64_t hash = pattern && *pattern ? kf_hash(kf_text_key(pattern)) : 0;
    bool changed = pattern && hash != member->pattern && member->client_state.assigned_ms;
    if (pattern)
        member->pattern = hash;
    if (topics && !topics->is_null)
        changed |= kf_member_subscribe(member, topics);
    if (kf_get_number(request, "RebalanceTimeoutMs") > 0)
        member->rebalance_timeout_ms = kf_get_number(request, "RebalanceTimeoutMs");
    if (kf_get_text(request, "ServerAssignor"))
        kf_replace(&beat->group->assignor, kf_get_text(request, "ServerAssignor"));
    kf_member_set_rack(member, kf_get_text(&beat->call->messages[KF_RECEIVED]->root, "RackId"));
    if (!member->rack)
        kf_member_set_rack(member, kf_get_text(request, "RackId"));
    return changed;
}

static void note_cause(const struct beat *beat, bool joins, bool subscription_changed)
{
    struct kf_group *group = beat->group;
    struct kf_member *member = beat->member;
    bool is_back = joins && kf_member_is_counted(member);
    /* A static member that returns, or one whose answer was lost, only takes up its place. */
    if (is_back && !member->client_state.assigned_ms && !subscription_changed)
        return;
    struct kf_cause cause = {KF_CAUSE_SUBSCRIPTION, member, .fault = KF_UNKNOWN};
    if (joins)
        cause = kf_cause_of_join(member, subscription_changed, NULL);
    cause.at_ms = beat->call->stage_ms[KF_FORWARDED];
    bool needed_generation = group->needs_generation;
    kf_epoch_expect(group, &cause, time_of(beat));
    if (is_back && !subscription_changed && beat->registration->counted)
        group->needs_generation = needed_generation;
}

static void accepted(struct beat *beat, int64_t asked_epoch)
{
    struct kf_group *group = beat->group;
    int64_t heard_ms = beat->call->stage_ms[KF_FORWARDED];
    if (!group->broker_assigns) {
        group->broker_assigns = true;
        group->leader = NULL;
        kf_replace(&group->assignor, NULL);
    }
    group->protocol = beat->member->protocol;
    group->heartbeat_interval_ms = kf_get_number(body(beat), "HeartbeatIntervalMs");
    bool subscription_changed = read_settings(beat);
    if (asked_epoch == EPOCH_TO_JOIN || subscription_changed)
        note_cause(beat, asked_epoch == EPOCH_TO_JOIN, subscription_changed);
    if (asked_epoch != EPOCH_TO_JOIN)
        kf_registration_alive(beat->registration, heard_ms);
    kf_registration_add(beat->registration, heard_ms);

    bool assigns = read_partitions(beat);
    beat->registration->synced = !assigns;
    if (assigns) {
        beat->registration->owes_nothing = epoch_at(beat, KF_ANSWERED) > asked_epoch;
        kf_broker_assigns_to(beat->member, &beat->listed, time_of(beat));
        group->last_change_ms = time_of(beat);
    }
    kf_epoch_reach(beat->registration, epoch_at(beat, KF_ANSWERED), time_of(beat));
}

static void answered(struct beat *beat)
{
    int64_t asked_epoch = epoch_at(beat, KF_FORWARDED);
    int64_t code = kf_get_number(body(beat), "ErrorCode");
    const char *given_id = kf_get_text(body(beat), "MemberId");
    if (!beat->registration && !code && given_id && *given_id)
        beat->registration = kf_member_register(beat->member, given_id);
    if (!beat->registration)
        return;
    bool is_gone = code ? code == KF_ERR_UNKNOWN_MEMBER_ID : asked_epoch == EPOCH_TO_LEAVE;
    if (is_gone && beat->registration->counted)
        kf_epoch_expel(beat->registration, time_of(beat));
    else if (!code && asked_epoch >= EPOCH_TO_JOIN)
        accepted(beat, asked_epoch);
    else if (!code)
        beat->registration->heard_ms = time_of(beat);
    /* A leave may be waiting behind this heartbeat. */
    if (asked_epoch == EPOCH_TO_LEAVE ||
        beat->call->stage_ms[KF_FORWARDED] > beat->registration->leaving.at_ms)
        beat->registration->leaving.at_ms = 0;
}

static void assign(struct beat *beat)
{
    struct kf_member *member = beat->member;
    size_t owned_before = member->owned.count;
    member->claimed.count = 0;
    for (size_t i = 0; i < beat->listed.count; i++) {
        if (member->assignment_unseen && !beat->group->rebalance)
            kf_own_discover(member, beat->listed.items[i], time_of(beat));
        kf_own_grant(member, beat->listed.items[i], time_of(beat));
        KF_PUSH(&member->claimed, beat->listed.items[i]);
    }
    if (member->owned.count != owned_before)
        kf_rebalance_step(member, time_of(beat));
    if (member->protocol == KF_PROTOCOL_SHARE)
        kf_own_release_unclaimed(member, time_of(beat));
    if (member->protocol == KF_PROTOCOL_STREAMS)
        kf_streams_on_assignment(member, body(beat), time_of(beat));
    member->revoking = kf_own_exceeds(member, &member->claimed);
    beat->registration->synced = true;
    beat->group->last_change_ms = time_of(beat);
    kf_client_state_assigned(member, time_of(beat));
}

static void delivered(struct beat *beat)
{
    struct kf_member *member = beat->member;
    int64_t code = kf_get_number(body(beat), "ErrorCode");
    kf_client_state_on_answer(member, beat->call);
    if (code == KF_ERR_UNKNOWN_MEMBER_ID || code == KF_ERR_FENCED_MEMBER_EPOCH) {
        kf_own_lose_everything(member, time_of(beat));
        member->disowned = true;
    } else if (code || !beat->registration || !beat->registration->counted ||
               member->client_state.left) {
        return;
    } else if (read_partitions(beat)) {
        assign(beat);
    } else if (epoch_at(beat, KF_RECEIVED) == EPOCH_TO_JOIN) {
        kf_client_state_assigned(member, time_of(beat));
    }
}

static enum kf_protocol protocol_of(int64_t key)
{
    if (key == KF_API_SHARE_GROUP_HEARTBEAT)
        return KF_PROTOCOL_SHARE;
    return key == KF_API_STREAMS_GROUP_HEARTBEAT ? KF_PROTOCOL_STREAMS : KF_PROTOCOL_CONSUMER;
}

/* Here the newcomer loses if its instance id is in use, so it counts only once it is let in. */
static bool contests_instance_id(const struct kf_group *group, const struct kf_caller *caller)
{
    const struct kf_member *holder = caller->instance_id ? kf_identify(group, caller) : NULL;
    return holder && holder->client != caller->client &&
           !kf_group_registration(group, caller->member_id);
}

struct kf_member *kf_reconciliation_on_event(struct kf_group *group,
                                             struct kf_known_connection *connection,
                                             const struct kf_call_event *call)
{
    struct kf_call_event whole = *call;
    struct kf_caller caller = kf_caller_of(connection, call->messages[KF_RECEIVED]);
    struct beat beat = {group, connection, &whole,
                        .registration = kf_group_registration(group, caller.member_id)};
    bool restarts = contests_instance_id(group, &caller);
    if (restarts &&
        (!kf_call_shows(call, KF_ANSWERED) || kf_message_error(call->messages[KF_ANSWERED])))
        return NULL;
    /* A static member's old process must not take the member back from its new one. */
    if (beat.registration &&
        beat.registration != kf_member_registration(beat.registration->member) &&
        beat.registration->member->client != caller.client)
        return NULL;

    beat.member = kf_admit(group, &caller);
    beat.member->protocol = protocol_of(call->key);
    if (!group->counted.count && !group->parked_calls)
        group->protocol = beat.member->protocol;
    if (restarts) {
        kf_client_state_restart(beat.member, call->stage_ms[KF_RECEIVED]);
        whole.first_new_stage = KF_RECEIVED;
    }
    if (!beat.member->registrations.count && epoch_at(&beat, KF_RECEIVED) > EPOCH_TO_JOIN)
        group->formed_earlier = beat.member->assignment_unseen = true;
    if (caller.member_id)
        beat.registration = kf_member_register(beat.member, caller.member_id);

    static void (*const steps[KF_STAGES])(struct beat *) = {received, forwarded, answered,
                                                            delivered};
    for (beat.stage = KF_RECEIVED; beat.stage < KF_STAGES; beat.stage++)
        if (kf_call_shows(&whole, beat.stage) &&
            !(beat.stage == KF_DELIVERED && connection->hung_up))
            steps[beat.stage](&beat);
    connection->beating = beat.registration;
    free(beat.listed.items);
    return beat.member;
}
