#include "group/consumer.h"

#include "group/identity.h"
#include "group/ownership.h"
#include "group/rebalance.h"
#include "wire/places.h"
#include "wire/uuid.h"

enum { EPOCH_TO_JOIN = 0, EPOCH_TO_LEAVE = -1 };
enum {
    /* The coordinator spaces its assignments by a second, unless set otherwise. */
    ASSIGNMENT_SPACING_MS = 1500,
    /* The default session timeout is nine heartbeat intervals; it is not on the wire. */
    SILENT_INTERVALS = 10,
};

struct beat {
    const struct kf_model *model;
    struct kf_group *group;
    const struct kf_call_event *call;
    struct kf_member *member;
    struct kf_seat *seat; /* NULL until the member has an id */
    enum kf_stage stage;
};

static const struct kf_value *body(const struct beat *beat)
{
    return &beat->call->messages[beat->stage]->root;
}

static int64_t time_of(const struct beat *beat)
{
    return beat->call->stage_ms[beat->stage];
}

typedef void partition_visitor(const struct beat *beat, struct kf_partition *partition);

static void visit_partitions(const struct beat *beat, const struct kf_value *topics,
                             partition_visitor *visit)
{
    KF_EACH (topic, topics) {
        struct kf_uuid_text id = kf_uuid_show(kf_get(topic, "TopicId")->bytes);
        const char *name = kf_map_get(&beat->model->topic_names, kf_text_key(id.text));
        const struct kf_value *numbers = kf_get(topic, "Partitions");
        KF_EACH (number, numbers)
            visit(beat, kf_group_add_partition(beat->group, name ? name : id.text,
                                               (int32_t)number->number));
    }
}

static void claim(const struct beat *beat, struct kf_partition *partition)
{
    KF_PUSH(&beat->member->claimed, partition);
}

static void lose_everything(const struct beat *beat)
{
    kf_own_release(beat->member, false, time_of(beat));
    beat->member->claimed.count = 0;
    beat->member->revoking = false;
}

/* Between heartbeats `claimed` is the last assignment; whatever else it owns, it must give up. */
static void received(const struct beat *beat)
{
    struct kf_member *member = beat->member;
    const struct kf_value *held = kf_get(body(beat), "TopicPartitions");
    int64_t epoch = kf_get_number(body(beat), "MemberEpoch");
    member->disowned = epoch < EPOCH_TO_JOIN;
    if (epoch <= EPOCH_TO_JOIN) {
        lose_everything(beat);
    } else if (!held->is_null && member->revoking) {
        size_t assigned = member->claimed.count;
        visit_partitions(beat, held, claim);
        kf_own_release(member, true, time_of(beat));
        member->claimed.count = assigned;
        member->revoking = member->owned.count > assigned;
        beat->group->last_change_ms = time_of(beat);
    }
}

/* Returns whether it differs from the member's last. */
static bool read_subscription(const struct beat *beat)
{
    const struct kf_value *topics =
        kf_get(&beat->call->messages[KF_FORWARDED]->root, "SubscribedTopicNames");
    uint64_t before = beat->member->subscription;
    if (topics->is_null)
        return false;
    beat->member->subscription = 0;
    KF_EACH (topic, topics)
        beat->member->subscription += kf_hash(kf_bytes_of(topic));
    return before && beat->member->subscription != before;
}

static void expel(struct kf_seat *seat, int64_t at_ms)
{
    const struct kf_member *member = seat->member;
    struct kf_group *group = member->group;
    bool was_silent = at_ms - seat->heard_ms > 2 * group->heartbeat_interval_ms;
    bool explains_last_epoch = seat->generation != group->generation && !group->needs_generation;
    struct kf_cause cause = {was_silent ? KF_CAUSE_SESSION_EXPIRED : KF_CAUSE_UNKNOWN, member,
                             at_ms, true, kf_fault_behind_silence(seat)};
    if (group->rebalance && !group->rebalance->cause.member)
        cause.at_ms = group->rebalance->start_ms;
    kf_seat_remove(seat, &cause);
    group->needs_generation &= !explains_last_epoch;
}

/* The coordinator gives away only what has been released, or whose owner it has removed. */
static void expel_previous_owner(const struct beat *beat, struct kf_partition *partition)
{
    const struct kf_member *owner = partition->owner;
    if (owner && owner != beat->member && kf_member_is_counted(owner))
        expel(kf_member_seat(owner), time_of(beat));
}

static void accepted(struct beat *beat, int64_t asked_epoch)
{
    struct kf_group *group = beat->group;
    struct kf_member *member = beat->member;
    struct kf_cause cause = {KF_CAUSE_JOINED, member, beat->call->stage_ms[KF_FORWARDED],
                             .fault = KF_UNKNOWN};
    bool subscription_changed = read_subscription(beat);
    if (asked_epoch == EPOCH_TO_JOIN && !kf_member_is_counted(member)) {
        kf_rebalance_confirm(group, &cause);
    } else if (subscription_changed) {
        cause.kind = KF_CAUSE_SUBSCRIPTION;
        kf_rebalance_confirm(group, &cause);
    }
    if (asked_epoch != EPOCH_TO_JOIN)
        kf_seat_alive(beat->seat, cause.at_ms);
    kf_seat_enrol(beat->seat, cause.at_ms);

    int64_t epoch = beat->seat->generation = kf_get_number(body(beat), "MemberEpoch");
    const struct kf_value *assignment = kf_get(kf_get(body(beat), "Assignment"), "TopicPartitions");
    group->heartbeat_interval_ms = kf_get_number(body(beat), "HeartbeatIntervalMs");
    beat->seat->synced = !assignment;
    visit_partitions(beat, assignment, expel_previous_owner);
    if (epoch > group->generation && group->generation == KF_UNKNOWN && !group->rebalance)
        group->generation = epoch;
    else if (epoch > group->generation)
        kf_rebalance_begin_generation(group, epoch, time_of(beat));
    if (assignment || epoch != asked_epoch)
        group->last_change_ms = time_of(beat);
}

static void answered(struct beat *beat)
{
    const struct kf_call_event *call = beat->call;
    int64_t asked_epoch = kf_get_number(&call->messages[KF_FORWARDED]->root, "MemberEpoch");
    int64_t code = kf_get_number(body(beat), "ErrorCode");
    const char *given_id = kf_get_text(body(beat), "MemberId");
    if (!beat->seat && !code && given_id && *given_id)
        beat->seat = kf_take_seat(beat->member, given_id);
    if (!beat->seat)
        return;
    if (code == KF_ERR_UNKNOWN_MEMBER_ID && beat->seat->counted) {
        expel(beat->seat, time_of(beat));
    } else if (!code && asked_epoch == EPOCH_TO_LEAVE) {
        bool faked =
            kf_get_number(&call->messages[KF_RECEIVED]->root, "MemberEpoch") != EPOCH_TO_LEAVE;
        struct kf_cause cause = {faked ? KF_CAUSE_EVICTED : KF_CAUSE_LEFT, beat->member,
                                 call->stage_ms[KF_FORWARDED],
                                 .fault = faked ? kf_call_fault(call) : KF_UNKNOWN};
        kf_seat_remove(beat->seat, &cause);
    } else if (!code && asked_epoch >= EPOCH_TO_JOIN) {
        accepted(beat, asked_epoch);
    }
}

static void grant(const struct beat *beat, struct kf_partition *partition)
{
    kf_own_grant(beat->member, partition, time_of(beat));
    claim(beat, partition);
}

static void delivered(const struct beat *beat)
{
    struct kf_member *member = beat->member;
    int64_t code = kf_get_number(body(beat), "ErrorCode");
    const struct kf_value *assignment = kf_get(kf_get(body(beat), "Assignment"), "TopicPartitions");
    if (code == KF_ERR_UNKNOWN_MEMBER_ID || code == KF_ERR_FENCED_MEMBER_EPOCH) {
        lose_everything(beat);
        member->disowned = true;
    } else if (!code && assignment && beat->seat && beat->seat->counted) {
        member->claimed.count = 0;
        visit_partitions(beat, assignment, grant);
        member->revoking = member->owned.count > member->claimed.count;
        beat->seat->synced = true;
    }
}

/*
 * Members reach the new epoch before all partitions have been handed on. A partition may also stay
 * without an owner for good, which shows once everyone has been heard again with nothing changed.
 */
static bool awaits_owners(const struct kf_group *group)
{
    bool some_unowned = false;
    for (size_t i = 0; i < group->partitions.count; i++)
        some_unowned |= !group->partitions.items[i]->owner;
    for (size_t i = 0; (some_unowned || !group->partitions.count) && i < group->counted.count; i++)
        if (group->counted.items[i]->heard_ms < group->last_change_ms + ASSIGNMENT_SPACING_MS)
            return true;
    return false;
}

static void settle(struct kf_group *group, int64_t at_ms)
{
    group->awaits_owners = group->rebalance && awaits_owners(group);
    kf_rebalance_settle(group, at_ms);
}

void kf_consumer_hear(struct kf_model *model, struct kf_connection *connection,
                      const char *group_id, const struct kf_call_event *call, int64_t at_ms)
{
    struct kf_group *group = kf_model_add_group(model, group_id);
    struct kf_caller caller = kf_caller_of(connection, call->messages[KF_RECEIVED]);
    struct beat beat = {model, group, call, kf_admit(group, &caller)};
    group->protocol = KF_PROTOCOL_CONSUMER;
    if (caller.member_id)
        beat.seat = kf_take_seat(beat.member, caller.member_id);
    for (beat.stage = KF_RECEIVED; beat.stage < KF_STAGES; beat.stage++) {
        if (!kf_call_shows(call, beat.stage))
            continue;
        if (beat.stage == KF_RECEIVED)
            received(&beat);
        else if (beat.stage == KF_ANSWERED)
            answered(&beat);
        else if (beat.stage == KF_DELIVERED && !connection->hung_up)
            delivered(&beat);
    }
    connection->beating = beat.seat;
    settle(group, at_ms);
}

void kf_consumer_tick(struct kf_group *group, int64_t at_ms)
{
    /* The removal of a member without partitions shows only in the others' moving on. */
    for (size_t i = group->counted.count; i-- > 0;) {
        struct kf_seat *seat = group->counted.items[i];
        if (seat->generation < group->generation && !seat->member->owned.count &&
            at_ms - seat->heard_ms > SILENT_INTERVALS * group->heartbeat_interval_ms)
            expel(seat, at_ms);
    }
    settle(group, at_ms);
}
