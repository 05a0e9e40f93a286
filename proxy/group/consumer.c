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
    if (!topics || topics->is_null)
        return false;
    beat->member->subscription = 0;
    KF_EACH (topic, topics)
        beat->member->subscription += kf_hash(kf_bytes_of(topic));
    return before && beat->member->subscription != before;
}

/* Answers on different connections race, so the epoch that a cause brought may be here before it.
 */
static void weigh(struct kf_group *group, const struct kf_cause *cause, int64_t now_ms)
{
    group->needs_generation &= group->last_epoch_ms < cause->at_ms;
    group->last_change_ms = now_ms;
}

static void expel(struct kf_seat *seat, int64_t at_ms)
{
    struct kf_group *group = seat->member->group;
    bool was_silent = at_ms - seat->heard_ms > 2 * group->heartbeat_interval_ms;
    struct kf_cause cause = {was_silent ? KF_CAUSE_SESSION_EXPIRED : KF_CAUSE_UNKNOWN, seat->member,
                             at_ms, true, kf_fault_behind_silence(seat)};
    if (seat->leaving.at_ms)
        cause = seat->leaving;
    else if (group->rebalance && !group->rebalance->cause.member)
        cause.at_ms = group->rebalance->start_ms;
    kf_seat_remove(seat, &cause);
    weigh(group, &cause, at_ms);
}

static void forwarded(const struct beat *beat)
{
    if (!beat->seat || kf_get_number(body(beat), "MemberEpoch") != EPOCH_TO_LEAVE)
        return;
    bool faked =
        kf_get_number(&beat->call->messages[KF_RECEIVED]->root, "MemberEpoch") != EPOCH_TO_LEAVE;
    beat->seat->leaving =
        (struct kf_cause){faked ? KF_CAUSE_EVICTED : KF_CAUSE_LEFT, beat->member, time_of(beat),
                          .fault = faked ? kf_call_fault(beat->call) : KF_UNKNOWN};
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
    bool joins = asked_epoch == EPOCH_TO_JOIN && !kf_member_is_counted(member);
    if (joins || subscription_changed) {
        cause.kind = joins ? KF_CAUSE_JOINED : KF_CAUSE_SUBSCRIPTION;
        kf_rebalance_confirm(group, &cause);
        weigh(group, &cause, time_of(beat));
    }
    if (asked_epoch != EPOCH_TO_JOIN)
        kf_seat_alive(beat->seat, cause.at_ms);
    kf_seat_enrol(beat->seat, cause.at_ms);

    int64_t epoch = beat->seat->generation = kf_get_number(body(beat), "MemberEpoch");
    const struct kf_value *assignment = kf_get(kf_get(body(beat), "Assignment"), "TopicPartitions");
    group->heartbeat_interval_ms = kf_get_number(body(beat), "HeartbeatIntervalMs");
    beat->seat->synced = !assignment;
    visit_partitions(beat, assignment, expel_previous_owner);
    if (epoch > group->generation)
        group->last_epoch_ms = time_of(beat);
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
    bool is_gone = code ? code == KF_ERR_UNKNOWN_MEMBER_ID : asked_epoch == EPOCH_TO_LEAVE;
    if (is_gone && beat->seat->counted)
        expel(beat->seat, time_of(beat));
    else if (!code && asked_epoch >= EPOCH_TO_JOIN)
        accepted(beat, asked_epoch);
    beat->seat->leaving.at_ms = 0;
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

/* Whether every member has been heard again, well after the last change, with nothing new. */
static bool is_quiet(const struct kf_group *group)
{
    for (size_t i = 0; i < group->counted.count; i++)
        if (group->counted.items[i]->heard_ms < group->last_change_ms + ASSIGNMENT_SPACING_MS)
            return false;
    return true;
}

/*
 * Members reach the new epoch before all partitions have been handed on. But a partition may stay
 * without an owner for good, and a rejoin may bring no epoch, which only quiet shows.
 */
static void settle(struct kf_group *group, int64_t at_ms)
{
    if (!group->rebalance)
        return;
    bool some_unowned = !group->partitions.count;
    for (size_t i = 0; i < group->partitions.count; i++)
        some_unowned |= !group->partitions.items[i]->owner;
    bool quiet = is_quiet(group);
    group->awaits_owners = some_unowned && !quiet;
    group->needs_generation &= !quiet;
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
        else if (beat.stage == KF_FORWARDED)
            forwarded(&beat);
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
