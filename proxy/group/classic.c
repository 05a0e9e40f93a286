#include "group/classic.h"

#include "base/text.h"
#include "group/consumer_protocol.h"
#include "group/identity.h"
#include "group/ownership.h"
#include "group/rebalance.h"
#include "wire/places.h"

/* From this version a newcomer's first JoinGroup only fetches its member id. */
enum { JOIN_NEEDS_MEMBER_ID = 4 };

/* One call, as every step below needs it. */
struct turn {
    const struct kf_model *model;
    struct kf_connection *connection;
    struct kf_group *group;
    const struct kf_call_event *call;
    struct kf_caller caller;
    struct kf_seat *seat; /* that the request names, or NULL */
};

static const struct kf_value *body(const struct turn *turn, enum kf_stage stage)
{
    return &turn->call->messages[stage]->root;
}

static int64_t time_of(const struct turn *turn, enum kf_stage stage)
{
    return turn->call->stage_ms[stage];
}

static const char *nonempty(const char *text)
{
    return text && *text ? text : NULL;
}

static struct kf_open_call *open_call(const struct turn *turn)
{
    for (size_t i = 0; i < turn->connection->open_calls.count; i++)
        if (turn->connection->open_calls.items[i].correlation_id == turn->call->correlation_id)
            return &turn->connection->open_calls.items[i];
    return NULL;
}

static void set_parked(struct kf_open_call *call, bool parked)
{
    call->member->parked_calls += parked - call->parked;
    call->parked = parked;
}

/* What the client sent. */

static struct kf_cause cause_of_join(const struct turn *turn, const struct kf_member *member,
                                     bool subscription_changed)
{
    const struct kf_model *model = turn->model;
    struct kf_cause cause = {.kind = KF_CAUSE_REQUESTED, .member = member, .fault = KF_UNKNOWN};
    const char *reason = nonempty(kf_get_text(body(turn, KF_RECEIVED), "Reason"));
    bool says_metadata = reason && strstr(reason, "metadata has changed");
    bool saw_new_racks = model->rack_fault && model->rack_fault_ms >= turn->group->calm_since_ms;
    if (!kf_member_is_counted(member)) {
        cause.kind = KF_CAUSE_JOINED;
    } else if (subscription_changed) {
        cause.kind = KF_CAUSE_SUBSCRIPTION;
    } else if (says_metadata || (saw_new_racks && member->has_rack && !reason)) {
        cause.kind = KF_CAUSE_METADATA;
        cause.inferred = !says_metadata;
        cause.fault = saw_new_racks ? model->rack_fault : KF_UNKNOWN;
    } else if (member->faked_error_fault) {
        cause.fault = member->faked_error_fault;
    }
    return cause;
}

static void received_join(struct turn *turn)
{
    const struct kf_value *request = body(turn, KF_RECEIVED);
    struct kf_member *member = kf_admit(turn->group, &turn->caller);
    if (turn->caller.member_id)
        turn->seat = kf_take_seat(member, turn->caller.member_id);
    member->disowned = member->revoking = false;
    member->joins_without_id = !turn->caller.member_id;

    uint64_t old_subscription = member->subscription;
    kf_read_subscription(member, request);
    kf_own_release(member, true, time_of(turn, KF_RECEIVED));
    struct kf_cause cause = cause_of_join(turn, member, member->subscription != old_subscription);
    KF_PUSH(&turn->connection->open_calls,
            (struct kf_open_call){turn->call->correlation_id, member, cause, false});
}

static void lose_everything(struct kf_member *member, int64_t at_ms)
{
    kf_own_release(member, false, at_ms);
    member->revoking = false;
}

static void received(struct turn *turn)
{
    int64_t key = turn->call->key;
    struct kf_member *member = turn->seat ? turn->seat->member : NULL;
    if (key == KF_API_JOIN_GROUP) {
        received_join(turn);
        return;
    }
    if (!member || member->client != turn->caller.client)
        return;
    if (!member->connection || key == KF_API_SYNC_GROUP)
        member->connection = turn->caller.connection;
    if (key == KF_API_SYNC_GROUP) {
        KF_PUSH(&turn->connection->open_calls,
                (struct kf_open_call){turn->call->correlation_id, .member = member});
    } else if (key == KF_API_LEAVE_GROUP && turn->seat == kf_member_seat(member)) {
        lose_everything(member, time_of(turn, KF_RECEIVED));
        member->disowned = true;
    }
}

/* What the broker got. */

static void forwarded_join(const struct turn *turn, struct kf_open_call *join)
{
    const struct kf_value *request = body(turn, KF_FORWARDED);
    join->member->session_timeout_ms = kf_get_number(request, "SessionTimeoutMs");
    if (!turn->caller.member_id && !turn->caller.instance_id &&
        turn->call->version >= JOIN_NEEDS_MEMBER_ID)
        return;
    set_parked(join, true);
    if (turn->group->rebalance)
        return;
    struct kf_cause cause = join->cause;
    cause.at_ms = time_of(turn, KF_FORWARDED);
    if (cause.kind != KF_CAUSE_JOINED)
        cause.reason = nonempty(kf_get_text(request, "Reason"));
    kf_rebalance_suspect(turn->group, &cause);
}

/* The entries that name who leaves: the request itself before version 3, a list from then on. */
static struct kf_list leavers(const struct kf_value *request_or_response)
{
    const struct kf_value *list = kf_get(request_or_response, "Members");
    return list ? (struct kf_list){kf_first(list), kf_length(list)}
                : (struct kf_list){request_or_response, 1};
}

static struct kf_seat *seat_of_leaver(const struct kf_group *group, const struct kf_value *leaver)
{
    struct kf_caller named = {.member_id = nonempty(kf_get_text(leaver, "MemberId")),
                              .instance_id = kf_get_text(leaver, "GroupInstanceId")};
    if (named.member_id)
        return kf_group_seat(group, named.member_id);
    const struct kf_member *member = kf_identify(group, &named);
    return member ? kf_member_seat(member) : NULL;
}

static void forwarded_leave(const struct turn *turn)
{
    struct kf_list entries = leavers(body(turn, KF_FORWARDED));
    for (size_t i = 0; i < entries.count; i++) {
        const struct kf_value *leaver = (const struct kf_value *)entries.items + i;
        struct kf_seat *seat = seat_of_leaver(turn->group, leaver);
        if (!seat)
            continue;
        const char *reason = nonempty(kf_get_text(leaver, "Reason"));
        bool faked = turn->call->key != KF_API_LEAVE_GROUP;
        struct kf_cause cause = {KF_CAUSE_LEFT, seat->member, time_of(turn, KF_FORWARDED),
                                 .fault = faked ? kf_call_fault(turn->call) : KF_UNKNOWN};
        if (reason && strstr(reason, "poll timeout has expired"))
            cause.kind = KF_CAUSE_POLL_INTERVAL;
        else if (faked || seat->member->client != turn->caller.client)
            cause.kind = KF_CAUSE_EVICTED;
        if (reason && !faked)
            cause.reason = kf_arena_copy(&turn->group->texts, reason, strlen(reason));
        seat->leaving = cause;
    }
}

static void forwarded(const struct turn *turn)
{
    struct kf_open_call *call = open_call(turn);
    int64_t key = turn->call->messages[KF_FORWARDED]->api->key;
    if (key == KF_API_LEAVE_GROUP)
        forwarded_leave(turn);
    else if (key == KF_API_JOIN_GROUP && call)
        forwarded_join(turn, call);
    else if (key == KF_API_SYNC_GROUP && call)
        set_parked(call, true);
}

/* What the broker said. */

static void drop_seats_behind(struct kf_group *group, bool spare_parked, int64_t at_ms)
{
    bool needed_generation = group->needs_generation;
    for (size_t i = group->counted.count; i-- > 0;) {
        struct kf_seat *seat = group->counted.items[i];
        if (seat->generation != group->generation && !(spare_parked && seat->member->parked_calls))
            kf_seat_missing(seat, at_ms);
    }
    /* This generation is the one that their going called for. */
    group->needs_generation = needed_generation;
    group->roster_known = true;
}

static void enrol(struct kf_seat *seat, int64_t at_ms)
{
    kf_seat_enrol(seat, at_ms);
    seat->synced = false;
    seat->generation = seat->member->group->generation;
}

static bool awaits_member_id(const struct kf_group *group)
{
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i]->parked_calls && group->members.items[i]->joins_without_id)
            return true;
    return false;
}

/* Only the leader is told who is in the generation. */
static void read_roster(const struct turn *turn, const struct kf_value *roster)
{
    struct kf_group *group = turn->group;
    int64_t at_ms = time_of(turn, KF_ANSWERED);
    KF_EACH (entry, roster) {
        struct kf_caller listed = {.member_id = nonempty(kf_get_text(entry, "MemberId")),
                                   .instance_id = kf_get_text(entry, "GroupInstanceId")};
        struct kf_seat *seat = kf_group_seat(group, listed.member_id);
        if (!listed.member_id || (seat && seat->generation == group->generation))
            continue;
        /* Before version 4 a newcomer learns its id from an answer that may still be on its way. */
        if (!seat && !listed.instance_id && awaits_member_id(group))
            continue;
        enrol(seat ? seat : kf_take_seat(kf_admit(group, &listed), listed.member_id), at_ms);
    }
    drop_seats_behind(group, false, at_ms);
}

static void answered_join(const struct turn *turn, const struct kf_open_call *join)
{
    const struct kf_value *response = body(turn, KF_ANSWERED);
    struct kf_group *group = turn->group;
    int64_t code = kf_get_number(response, "ErrorCode");
    int64_t generation = kf_get_number(response, "GenerationId");
    const char *member_id = nonempty(kf_get_text(response, "MemberId"));
    if (!member_id || (code && code != KF_ERR_MEMBER_ID_REQUIRED))
        return;
    struct kf_seat *seat = kf_take_seat(join->member, member_id);
    if (code)
        return;
    if (generation != group->generation)
        kf_rebalance_begin_generation(group, generation, time_of(turn, KF_ANSWERED));
    enrol(seat, time_of(turn, KF_ANSWERED));
    kf_replace(&group->assignor, kf_get_text(response, "ProtocolName"));
    if (kf_length(kf_get(response, "Members")))
        read_roster(turn, kf_get(response, "Members"));
    const struct kf_seat *leader = kf_group_seat(group, kf_get_text(response, "Leader"));
    if (leader)
        group->leader = leader->member;
}

/* The proxy will see no SyncGroup from members that bypass it; the leader's tells their share. */
static void assign_unseen_members(const struct turn *turn)
{
    const struct kf_value *assignments = kf_get(body(turn, KF_FORWARDED), "Assignments");
    KF_EACH (entry, assignments) {
        struct kf_seat *seat = kf_group_seat(turn->group, kf_get_text(entry, "MemberId"));
        if (!seat || !seat->counted || seat->member->client)
            continue;
        seat->synced = true;
        kf_read_assignment(seat->member, kf_get(entry, "Assignment"), time_of(turn, KF_ANSWERED));
    }
}

static void answered_leave(const struct turn *turn)
{
    const struct kf_value *response = body(turn, KF_ANSWERED);
    struct kf_list asked = leavers(body(turn, KF_FORWARDED));
    struct kf_list results = leavers(response);
    for (size_t i = 0; i < asked.count; i++) {
        struct kf_seat *seat =
            seat_of_leaver(turn->group, (const struct kf_value *)asked.items + i);
        bool accepted = !kf_get_number(response, "ErrorCode") && i < results.count &&
                        !kf_get_number((const struct kf_value *)results.items + i, "ErrorCode");
        if (seat && accepted && seat->leaving.at_ms)
            kf_seat_remove(seat, &seat->leaving);
        if (seat)
            seat->leaving.at_ms = 0;
    }
}

/* A member that joined before the proxy started shows itself by a heartbeat that is accepted. */
static struct kf_seat *adopt_heartbeating_member(const struct turn *turn)
{
    struct kf_group *group = turn->group;
    struct kf_seat *seat = kf_take_seat(kf_admit(group, &turn->caller), turn->caller.member_id);
    seat->generation = kf_get_number(body(turn, KF_FORWARDED), "GenerationId");
    seat->synced = true;
    kf_seat_count(seat);
    if (group->generation == KF_UNKNOWN)
        group->generation = seat->generation;
    return seat;
}

static void answered_with_error(const struct turn *turn, int16_t code)
{
    struct kf_seat *seat = turn->seat;
    int64_t at_ms = time_of(turn, KF_ANSWERED);
    if (code == KF_ERR_UNKNOWN_MEMBER_ID) {
        kf_seat_missing(seat, at_ms);
        seat->presumed_gone = false;
    } else if (code == KF_ERR_FENCED_INSTANCE_ID) {
        kf_seat_replace(seat, at_ms);
    } else if (code == KF_ERR_REBALANCE_IN_PROGRESS && seat->synced &&
               seat->generation == turn->group->generation &&
               time_of(turn, KF_FORWARDED) >= turn->group->calm_since_ms) {
        kf_rebalance_confirm(turn->group, &(struct kf_cause){.at_ms = at_ms, .fault = KF_UNKNOWN});
    }
}

static void answered(struct turn *turn)
{
    const struct kf_message *response = turn->call->messages[KF_ANSWERED];
    int64_t key = response->api->key;
    int16_t code = kf_message_error(response);
    struct kf_open_call *call = open_call(turn);
    if (call)
        set_parked(call, false);
    if (key == KF_API_LEAVE_GROUP) {
        answered_leave(turn);
        return;
    }
    if (key == KF_API_JOIN_GROUP && call)
        answered_join(turn, call);
    if (key == KF_API_HEARTBEAT && !code && !turn->seat && turn->caller.member_id)
        turn->seat = adopt_heartbeating_member(turn);
    if (key == KF_API_HEARTBEAT)
        turn->connection->beating = turn->seat;
    if (!turn->seat || key == KF_API_OFFSET_FETCH)
        return;

    /* A request that comes too late, or is refused outright, restarts no timer. */
    if (!code || code == KF_ERR_REBALANCE_IN_PROGRESS)
        kf_seat_alive(turn->seat, time_of(turn, call ? KF_ANSWERED : KF_FORWARDED));
    if (code) {
        answered_with_error(turn, code);
    } else if (key == KF_API_SYNC_GROUP) {
        if (!turn->group->roster_known)
            drop_seats_behind(turn->group, true, time_of(turn, KF_ANSWERED));
        assign_unseen_members(turn);
    }
}

/* What the client was told. */

static void delivered_to(const struct turn *turn, struct kf_seat *seat)
{
    const struct kf_message *answer = turn->call->messages[KF_ANSWERED];
    struct kf_member *member = seat->member;
    int64_t key = turn->call->key;
    int64_t at_ms = time_of(turn, KF_DELIVERED);
    int16_t code = kf_message_error(turn->call->messages[KF_DELIVERED]);
    if (code && turn->call->faults.count && (!answer || kf_message_error(answer) != code))
        member->faked_error_fault = kf_call_fault(turn->call);

    bool id_is_dead = code == KF_ERR_UNKNOWN_MEMBER_ID || code == KF_ERR_FENCED_INSTANCE_ID;
    if (key == KF_API_OFFSET_COMMIT || key == KF_API_OFFSET_FETCH || seat != kf_member_seat(member))
        return;
    if (id_is_dead || code == KF_ERR_ILLEGAL_GENERATION) {
        lose_everything(member, at_ms);
        member->disowned |= id_is_dead;
    } else if (key == KF_API_SYNC_GROUP && !code && seat->counted &&
               seat->generation == kf_get_number(body(turn, KF_RECEIVED), "GenerationId")) {
        seat->synced = true;
        member->faked_error_fault = 0;
        kf_read_assignment(member, kf_get(body(turn, KF_DELIVERED), "Assignment"), at_ms);
    }
}

static void delivered(const struct turn *turn)
{
    struct kf_open_call *call = open_call(turn);
    if (call) {
        set_parked(call, false);
        KF_SWAP_REMOVE(&turn->connection->open_calls, call - turn->connection->open_calls.items);
    }
    if (turn->seat && !turn->connection->hung_up)
        delivered_to(turn, turn->seat);
}

static bool shows_a_group(const struct kf_call_event *call)
{
    const struct kf_message *answer = call->messages[KF_ANSWERED];
    return call->key == KF_API_JOIN_GROUP ||
           (call->key == KF_API_HEARTBEAT && answer && !kf_message_error(answer));
}

void kf_classic_hear(struct kf_model *model, struct kf_connection *connection, const char *group_id,
                     const struct kf_event *event)
{
    const struct kf_message *request = event->call.messages[KF_RECEIVED];
    struct turn turn = {
        .model = model,
        .connection = connection,
        .group = shows_a_group(&event->call) ? kf_model_add_group(model, group_id)
                                             : kf_model_group(model, group_id),
        .call = &event->call,
        .caller = kf_caller_of(connection, request),
    };
    if (!turn.group)
        return;
    turn.seat = kf_group_seat(turn.group, turn.caller.member_id);
    if (kf_call_shows(turn.call, KF_RECEIVED))
        received(&turn);
    if (kf_call_shows(turn.call, KF_FORWARDED))
        forwarded(&turn);
    if (kf_call_shows(turn.call, KF_ANSWERED))
        answered(&turn);
    if (kf_call_shows(turn.call, KF_DELIVERED))
        delivered(&turn);
    kf_rebalance_settle(turn.group, event->at_ms);
}

void kf_classic_abandon_calls(struct kf_connection *connection, int64_t at_ms)
{
    for (size_t i = 0; i < connection->open_calls.count; i++) {
        struct kf_open_call *call = &connection->open_calls.items[i];
        set_parked(call, false);
        kf_rebalance_settle(call->member->group, at_ms);
    }
}
