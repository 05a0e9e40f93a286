#include "model/reconciliation.h"

#include <stdlib.h>

#include "model/broker_assignment.h"
#include "model/cause.h"
#include "model/client_state.h"
#include "model/epoch.h"
#include "model/ownership.h"
#include "model/rebalance.h"
#include "model/registration.h"
#include "model/streams.h"
#include "model/subscription.h"

/* A static member leaves with -2, and keeps its place. */
enum { EPOCH_TO_JOIN = 0, EPOCH_TO_LEAVE = -1 };

struct heartbeat {
    struct kf_group *group;
    const struct kf_known_connection *connection;
    const struct kf_call_event *call;
    struct kf_member *member;
    struct kf_registration *registration; /* NULL until the member has an id */
    enum kf_stage stage;
    kf_partitions listed; /* by the message at this stage */
};

static const struct kf_value *body(const struct heartbeat *heartbeat)
{
    return &heartbeat->call->messages[heartbeat->stage]->root;
}

static int64_t time_of(const struct heartbeat *heartbeat)
{
    return heartbeat->call->stage_ms[heartbeat->stage];
}

static int64_t epoch_at(const struct heartbeat *heartbeat, enum kf_stage stage)
{
    return kf_get_number(&heartbeat->call->messages[stage]->root, "MemberEpoch");
}

/* What a request holds, or a response assigns. Returns false if it says nothing of that. */
static bool read_partitions(struct heartbeat *heartbeat)
{
    heartbeat->listed.count = 0;
    if (heartbeat->member->protocol == KF_PROTOCOL_STREAMS)
        return kf_streams_read_partitions(heartbeat->group, body(heartbeat), &heartbeat->listed);
    const struct kf_value *holder =
        heartbeat->stage >= KF_ANSWERED ? kf_get(body(heartbeat), "Assignment") : body(heartbeat);
    const struct kf_value *topics = kf_get(holder, "TopicPartitions");
    KF_EACH (topic, topics) {
        struct kf_place place = {.topic_id = kf_get(topic, "TopicId")->bytes};
        const struct kf_value *numbers = kf_get(topic, "Partitions");
        KF_EACH (number, numbers) {
            place.partition = (int32_t)number->number;
            struct kf_partition *partition = kf_partition_at(heartbeat->group, &place);
            if (partition)
                KF_PUSH(&heartbeat->listed, partition);
        }
    }
    return topics && !topics->is_null;
}

static void acknowledge(const struct heartbeat *heartbeat)
{
    struct kf_member *member = heartbeat->member;
    struct kf_partition_set assigned = kf_partition_set_of(&member->claimed);
    for (size_t i = 0; i < heartbeat->listed.count; i++) {
        struct kf_partition *partition = heartbeat->listed.items[i];
        if (member->client_state.assignment_unseen)
            kf_own_discover(member, partition, time_of(heartbeat));
        else if (kf_partition_set_has(&assigned, partition) && !partition->owner &&
                 kf_member_is_in_group(member))
            kf_own_grant(member, partition, time_of(heartbeat));
        struct kf_ownership *ownership = kf_partition_ownership(partition, member);
        if (ownership && ownership->owned)
            ownership->acknowledged = true;
    }
    kf_partition_set_free(&assigned);
    if (heartbeat->stage == KF_RECEIVED)
        kf_observe((struct kf_observation){KF_OBSERVED_CLAIM, member->group, member,
                                           .partitions = &heartbeat->listed});
}

/* `claimed` is the last assignment. What the member has yet to acknowledge, it has not given up. */
static void release_unlisted(const struct heartbeat *heartbeat)
{
    struct kf_member *member = heartbeat->member;
    size_t owned_before = member->owned.count;
    acknowledge(heartbeat);
    struct kf_partition_set kept = kf_partition_set_of(&heartbeat->listed);
    for (size_t i = 0; i < member->claimed.count; i++) {
        const struct kf_ownership *ownership =
            kf_partition_ownership(member->claimed.items[i], member);
        if (ownership && !ownership->acknowledged)
            kf_partition_set_add(&kept, member->claimed.items[i]);
    }
    kf_own_release_all_but(member, &kept, heartbeat->stage == KF_RECEIVED, time_of(heartbeat));
    kf_partition_set_free(&kept);

    if (!member->revoking || member->owned.count == owned_before)
        return;
    kf_own_update_revocation(member);
    heartbeat->group->last_change_ms = time_of(heartbeat);
    kf_rebalance_note_progress(member, time_of(heartbeat));
}

static void received(struct heartbeat *heartbeat)
{
    struct kf_member *member = heartbeat->member;
    int64_t epoch = epoch_at(heartbeat, KF_RECEIVED);
    if (epoch == EPOCH_TO_JOIN) {
        kf_client_state_on_join(member, kf_member_is_joining(member), time_of(heartbeat));
        kf_own_lose_everything(member, time_of(heartbeat));
    } else if (epoch < EPOCH_TO_JOIN) {
        kf_client_state_on_leave(member, time_of(heartbeat));
    } else if (read_partitions(heartbeat)) {
        release_unlisted(heartbeat);
    }
    kf_client_state_on_request(member, heartbeat->connection, time_of(heartbeat));
}

static void forwarded(struct heartbeat *heartbeat)
{
    const struct kf_call_event *call = heartbeat->call;
    int64_t epoch = epoch_at(heartbeat, KF_FORWARDED);
    if (heartbeat->member->protocol == KF_PROTOCOL_STREAMS)
        kf_streams_on_request(heartbeat->member, body(heartbeat));
    bool is_edited = call->messages[KF_FORWARDED] != call->messages[KF_RECEIVED];
    if (is_edited && epoch > EPOCH_TO_JOIN && read_partitions(heartbeat))
        release_unlisted(heartbeat);
    if (!heartbeat->registration || epoch != EPOCH_TO_LEAVE)
        return;
    heartbeat->registration->leaving =
        epoch_at(heartbeat, KF_RECEIVED) == EPOCH_TO_LEAVE
            ? kf_cause_of_leave(heartbeat->member, NULL)
            : (struct kf_cause){KF_CAUSE_EVICTED, heartbeat->member, .fault = kf_call_fault(call)};
    heartbeat->registration->leaving.at_ms = time_of(heartbeat);
}

/* Returns whether its subscription differs from its last. */
static bool read_settings(const struct heartbeat *heartbeat)
{
    struct kf_member *member = heartbeat->member;
    const struct kf_value *request = &heartbeat->call->messages[KF_FORWARDED]->root;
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
        kf_replace(&heartbeat->group->assignor, kf_get_text(request, "ServerAssignor"));
    kf_member_set_rack(member,
                       kf_get_text(&heartbeat->call->messages[KF_RECEIVED]->root, "RackId"));
    if (!member->rack)
        kf_member_set_rack(member, kf_get_text(request, "RackId"));
    return changed;
}

static void note_cause(const struct heartbeat *heartbeat, bool joins, bool subscription_changed)
{
    struct kf_group *group = heartbeat->group;
    struct kf_member *member = heartbeat->member;
    bool is_back = joins && kf_member_is_in_group(member);
    /* A static member that returns, or one whose answer was lost, only takes up its place. */
    if (is_back && !member->client_state.assigned_ms && !subscription_changed)
        return;
    struct kf_cause cause = {KF_CAUSE_SUBSCRIPTION, member, .fault = KF_UNKNOWN};
    if (joins)
        cause = kf_cause_of_join(member, subscription_changed, NULL);
    cause.at_ms = heartbeat->call->stage_ms[KF_FORWARDED];
    /* The broker has no cause for a new epoch when a member rejoins as it was. */
    if (is_back && !subscription_changed && kf_registration_is_active(heartbeat->registration)) {
        kf_rebalance_add_cause(group, &cause, KF_GROUP_COMPLETING_REBALANCE);
        group->last_change_ms = time_of(heartbeat);
    } else {
        kf_epoch_expect(group, &cause, time_of(heartbeat));
    }
}

static void accepted(struct heartbeat *heartbeat, int64_t asked_epoch)
{
    struct kf_group *group = heartbeat->group;
    int64_t seen_ms = heartbeat->call->stage_ms[KF_FORWARDED];
    if (!group->broker_assigns) {
        group->broker_assigns = true;
        group->leader = NULL;
        kf_replace(&group->assignor, NULL);
    }
    group->protocol = heartbeat->member->protocol;
    group->heartbeat_interval_ms = kf_get_number(body(heartbeat), "HeartbeatIntervalMs");
    bool subscription_changed = read_settings(heartbeat);
    if (asked_epoch == EPOCH_TO_JOIN || subscription_changed)
        note_cause(heartbeat, asked_epoch == EPOCH_TO_JOIN, subscription_changed);
    if (asked_epoch != EPOCH_TO_JOIN)
        kf_registration_alive(heartbeat->registration, seen_ms);
    bool assigns = read_partitions(heartbeat);
    kf_registration_admit(heartbeat->registration,
                          assigns ? KF_REGISTRATION_JOINED : KF_REGISTRATION_ASSIGNED, seen_ms);
    if (assigns) {
        heartbeat->registration->epoch_rose = epoch_at(heartbeat, KF_ANSWERED) > asked_epoch;
        kf_broker_assigns_to(heartbeat->member, &heartbeat->listed, time_of(heartbeat));
        group->last_change_ms = time_of(heartbeat);
    }
    kf_epoch_reach(heartbeat->registration, epoch_at(heartbeat, KF_ANSWERED), time_of(heartbeat));
}

static void answered(struct heartbeat *heartbeat)
{
    int64_t asked_epoch = epoch_at(heartbeat, KF_FORWARDED);
    int64_t code = kf_get_number(body(heartbeat), "ErrorCode");
    const char *given_id = kf_get_text(body(heartbeat), "MemberId");
    if (!heartbeat->registration && !code && given_id && *given_id)
        heartbeat->registration = kf_member_register(heartbeat->member, given_id);
    if (!heartbeat->registration)
        return;
    bool is_gone = code ? code == KF_ERR_UNKNOWN_MEMBER_ID : asked_epoch == EPOCH_TO_LEAVE;
    if (is_gone && kf_registration_is_active(heartbeat->registration))
        kf_epoch_remove(heartbeat->registration, time_of(heartbeat));
    else if (!code && asked_epoch >= EPOCH_TO_JOIN)
        accepted(heartbeat, asked_epoch);
    else if (!code)
        heartbeat->registration->seen_ms = time_of(heartbeat);
    /* A leave may be waiting behind this heartbeat. */
    if (asked_epoch == EPOCH_TO_LEAVE ||
        heartbeat->call->stage_ms[KF_FORWARDED] > heartbeat->registration->leaving.at_ms)
        heartbeat->registration->leaving.at_ms = 0;
}

static void assign(struct heartbeat *heartbeat)
{
    struct kf_member *member = heartbeat->member;
    size_t owned_before = member->owned.count;
    member->claimed.count = 0;
    for (size_t i = 0; i < heartbeat->listed.count; i++) {
        if (member->client_state.assignment_unseen && !heartbeat->group->rebalance)
            kf_own_discover(member, heartbeat->listed.items[i], time_of(heartbeat));
        kf_own_grant(member, heartbeat->listed.items[i], time_of(heartbeat));
        KF_PUSH(&member->claimed, heartbeat->listed.items[i]);
    }
    if (member->owned.count != owned_before)
        kf_rebalance_note_progress(member, time_of(heartbeat));
    if (member->protocol == KF_PROTOCOL_SHARE)
        kf_own_release_unclaimed(member, time_of(heartbeat));
    if (member->protocol == KF_PROTOCOL_STREAMS)
        kf_streams_on_assignment(member, body(heartbeat), time_of(heartbeat));
    kf_own_update_revocation(member);
    kf_registration_set_assigned(heartbeat->registration, true);
    heartbeat->group->last_change_ms = time_of(heartbeat);
    kf_client_state_on_assignment(member, time_of(heartbeat));
}

static void delivered(struct heartbeat *heartbeat)
{
    struct kf_member *member = heartbeat->member;
    int64_t code = kf_get_number(body(heartbeat), "ErrorCode");
    kf_client_state_on_answer(member, heartbeat->call);
    if (code == KF_ERR_UNKNOWN_MEMBER_ID || code == KF_ERR_FENCED_MEMBER_EPOCH) {
        kf_client_state_on_loss(member, true, time_of(heartbeat));
    } else if (code || !heartbeat->registration ||
               !kf_registration_is_active(heartbeat->registration) || kf_member_has_left(member)) {
        return;
    } else if (read_partitions(heartbeat)) {
        assign(heartbeat);
    } else if (epoch_at(heartbeat, KF_RECEIVED) == EPOCH_TO_JOIN) {
        kf_client_state_on_assignment(member, time_of(heartbeat));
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
    const struct kf_member *holder = caller->instance_id ? kf_member_find(group, caller) : NULL;
    return holder && holder->client != caller->client &&
           !kf_group_registration(group, caller->member_id);
}

struct kf_member *kf_reconciliation_on_event(struct kf_group *group,
                                             struct kf_known_connection *connection,
                                             const struct kf_call_event *call)
{
    struct kf_call_event whole = *call;
    struct kf_caller caller = kf_caller_of(connection, call->messages[KF_RECEIVED]);
    struct heartbeat heartbeat = {group, connection, &whole,
                                  .registration = kf_group_registration(group, caller.member_id)};
    bool restarts = contests_instance_id(group, &caller);
    if (restarts &&
        (!kf_call_shows(call, KF_ANSWERED) || kf_message_error(call->messages[KF_ANSWERED])))
        return NULL;
    /* A static member's old process must not take the member back from its new one. */
    if (heartbeat.registration &&
        heartbeat.registration != kf_member_registration(heartbeat.registration->member) &&
        heartbeat.registration->member->client != caller.client)
        return NULL;

    heartbeat.member = kf_member_find_or_add(group, &caller);
    heartbeat.member->protocol = protocol_of(call->key);
    if (!group->active.count && !group->awaiting_calls)
        group->protocol = heartbeat.member->protocol;
    if (restarts) {
        kf_client_state_on_restart(heartbeat.member, call->stage_ms[KF_RECEIVED]);
        whole.first_new_stage = KF_RECEIVED;
    }
    if (!heartbeat.member->registrations.count && epoch_at(&heartbeat, KF_RECEIVED) > EPOCH_TO_JOIN)
        kf_client_state_on_earlier_join(heartbeat.member);
    if (caller.member_id)
        heartbeat.registration = kf_member_register(heartbeat.member, caller.member_id);

    static void (*const steps[KF_STAGES])(struct heartbeat *) = {received, forwarded, answered,
                                                                 delivered};
    for (heartbeat.stage = KF_RECEIVED; heartbeat.stage < KF_STAGES; heartbeat.stage++)
        if (kf_call_shows(&whole, heartbeat.stage) &&
            !(heartbeat.stage == KF_DELIVERED && connection->hung_up))
            steps[heartbeat.stage](&heartbeat);
    connection->last_heartbeat = heartbeat.registration;
    free(heartbeat.listed.items);
    return heartbeat.member;
}
