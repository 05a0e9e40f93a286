/* What the coordinator of a classic group gets, and what it answers. */
#include "base/text.h"
#include "model/cause.h"
#include "model/classic.h"
#include "model/client_state.h"
#include "model/consumer_protocol.h"
#include "model/epoch.h"
#include "model/rebalance.h"
#include "model/registration.h"

/* From this version a newcomer's first JoinGroup only fetches its member id. */
enum { JOIN_NEEDS_MEMBER_ID = 4 };

static void forwarded_join(const struct kf_turn *turn, struct kf_open_call *join)
{
    const struct kf_value *request = kf_turn_body(turn, KF_FORWARDED);
    struct kf_member *member = join->member;
    member->session_timeout_ms = kf_get_number(request, "SessionTimeoutMs");
    member->rebalance_timeout_ms =
        kf_number(kf_get(request, "RebalanceTimeoutMs"), member->session_timeout_ms);
    kf_read_forwarded_join(member, request);
    if (!turn->caller.member_id && !turn->caller.instance_id &&
        turn->call->version >= JOIN_NEEDS_MEMBER_ID)
        return;
    kf_open_call_park(join, true);
    member->revoking = false;
    join->cause.at_ms = kf_turn_time(turn, KF_FORWARDED);
    if (join->cause.kind != KF_CAUSE_JOINED)
        kf_rebalance_step(member, join->cause.at_ms);
    /* One that rejoins in the same millisecond as it is told to has started nothing. */
    if (!turn->group->rebalance || join->cause.kind != KF_CAUSE_REQUESTED)
        kf_rebalance_suspect(turn->group, &join->cause);
}

/* The entries that name who leaves: the request itself before version 3, a list from then on. */
static struct kf_list leavers(const struct kf_value *request_or_response)
{
    const struct kf_value *list = kf_get(request_or_response, "Members");
    return list ? (struct kf_list){kf_first(list), kf_length(list)}
                : (struct kf_list){request_or_response, 1};
}

static struct kf_registration *registration_of_leaver(const struct kf_group *group,
                                                      const struct kf_value *leaver)
{
    struct kf_caller named = {.member_id = kf_nonempty(kf_get_text(leaver, "MemberId")),
                              .instance_id = kf_get_text(leaver, "GroupInstanceId")};
    if (named.member_id)
        return kf_group_registration(group, named.member_id);
    const struct kf_member *member = kf_identify(group, &named);
    return member ? kf_member_registration(member) : NULL;
}

static void forwarded_leave(const struct kf_turn *turn)
{
    struct kf_list entries = leavers(kf_turn_body(turn, KF_FORWARDED));
    for (size_t i = 0; i < entries.count; i++) {
        const struct kf_value *leaver = (const struct kf_value *)entries.items + i;
        struct kf_registration *registration = registration_of_leaver(turn->group, leaver);
        if (!registration)
            continue;
        const char *reason =
            kf_group_keep_text(turn->group, kf_nonempty(kf_get_text(leaver, "Reason")));
        struct kf_cause cause = kf_cause_of_leave(registration->member, reason);
        bool faked = turn->call->key != KF_API_LEAVE_GROUP;
        bool says_why = cause.kind == KF_CAUSE_POLL_INTERVAL && !cause.inferred;
        if (!says_why && (faked || registration->member->client != turn->caller.client))
            cause = (struct kf_cause){KF_CAUSE_EVICTED, registration->member, .fault = KF_UNKNOWN,
                                      .reason = reason};
        if (faked) {
            cause.fault = kf_call_fault(turn->call);
            cause.reason = NULL;
        }
        cause.at_ms = kf_turn_time(turn, KF_FORWARDED);
        registration->leaving = cause;
    }
}

void kf_classic_forwarded(const struct kf_turn *turn)
{
    struct kf_open_call *call = kf_turn_open_call(turn);
    int64_t key = turn->call->messages[KF_FORWARDED]->api->key;
    if (key == KF_API_LEAVE_GROUP) {
        forwarded_leave(turn);
    } else if (key == KF_API_JOIN_GROUP && call) {
        forwarded_join(turn, call);
    } else if (key == KF_API_SYNC_GROUP && call) {
        kf_open_call_park(call, true);
        kf_read_decision(turn->group, kf_get(kf_turn_body(turn, KF_FORWARDED), "Assignments"));
        kf_rebalance_step(call->member, kf_turn_time(turn, KF_FORWARDED));
    }
}

static void drop_registrations_behind(struct kf_group *group, bool spare_parked, int64_t at_ms)
{
    bool needed_generation = group->needs_generation;
    for (size_t i = group->counted.count; i-- > 0;) {
        struct kf_registration *registration = group->counted.items[i];
        if (registration->generation == group->generation ||
            (spare_parked && registration->member->parked_calls))
            continue;
        bool was_waited_for = group->rebalance && registration->member->client &&
                              kf_registration_expiry_ms(registration) > group->rebalance->start_ms;
        kf_registration_missing(registration, at_ms);
        if (was_waited_for)
            kf_rebalance_blame_wait(registration->member, group->rebalance->vain_wait_ms);
    }
    /* This generation is the one that their going called for. */
    group->needs_generation = needed_generation;
    group->roster_known = true;
}

static void enrol(struct kf_registration *registration, int64_t at_ms)
{
    kf_registration_add(registration, at_ms);
    registration->synced = false;
    registration->generation = registration->member->group->generation;
}

static bool awaits_member_id(const struct kf_group *group)
{
    for (size_t i = 0; i < group->watched.count; i++)
        if (group->watched.items[i]->parked_calls && group->watched.items[i]->joins_without_id)
            return true;
    return false;
}

static void enrol_listed(struct kf_group *group, const struct kf_value *entry, int64_t at_ms)
{
    struct kf_caller listed = {.member_id = kf_nonempty(kf_get_text(entry, "MemberId")),
                               .instance_id = kf_get_text(entry, "GroupInstanceId")};
    struct kf_registration *registration = kf_group_registration(group, listed.member_id);
    if (!listed.member_id || (registration && registration->generation == group->generation))
        return;
    /* Before version 4 a newcomer learns its id from an answer that may still be on its way. */
    if (!registration && !listed.instance_id && awaits_member_id(group))
        return;
    if (!registration)
        registration = kf_member_register(kf_admit(group, &listed), listed.member_id);
    struct kf_member *member = registration->member;
    struct kf_rebalance *rebalance = group->rebalance;
    if (!member->client)
        kf_read_listed_subscription(member, kf_get(entry, "Metadata"));
    /* Without an earlier list, one that bypasses the proxy may have been there all along. */
    if (!member->client && !kf_member_is_counted(member) && rebalance && group->had_roster)
        kf_rebalance_suspect(group, &(struct kf_cause){KF_CAUSE_JOINED, member, rebalance->start_ms,
                                                       true, KF_UNKNOWN});
    enrol(registration, at_ms);
}

/* Only the leader is told who is in the generation. */
static void read_roster(const struct kf_turn *turn, const struct kf_value *roster)
{
    int64_t at_ms = kf_turn_time(turn, KF_ANSWERED);
    KF_EACH (entry, roster)
        enrol_listed(turn->group, entry, at_ms);
    drop_registrations_behind(turn->group, false, at_ms);
    turn->group->had_roster = true;
}

/* A KIP-848 group gives each classic member its own epoch for a generation, and names no leader. */
static void joined_converted_group(const struct kf_turn *turn, const struct kf_open_call *join,
                                   struct kf_registration *registration, int64_t epoch)
{
    struct kf_group *group = turn->group;
    int64_t at_ms = kf_turn_time(turn, KF_ANSWERED);
    group->broker_assigns = true;
    group->protocol = KF_PROTOCOL_CONSUMER;
    group->leader = NULL;
    group->last_change_ms = at_ms;
    if (!kf_member_is_counted(join->member) || join->cause.kind == KF_CAUSE_SUBSCRIPTION)
        kf_epoch_expect(group, &join->cause, at_ms);
    kf_registration_add(registration, at_ms);
    registration->synced = false;
    kf_epoch_reach(registration, epoch, at_ms);
}

static void joined_classic_group(const struct kf_turn *turn, struct kf_registration *registration,
                                 int64_t generation)
{
    const struct kf_value *response = kf_turn_body(turn, KF_ANSWERED);
    struct kf_group *group = turn->group;
    if (group->broker_assigns)
        group->protocol = registration->member->protocol;
    group->broker_assigns = group->awaits_owners = false;
    if (generation != group->generation)
        kf_rebalance_begin_generation(group, generation, kf_turn_time(turn, KF_ANSWERED));
    enrol(registration, kf_turn_time(turn, KF_ANSWERED));
    kf_replace(&group->assignor, kf_get_text(response, "ProtocolName"));
    if (kf_length(kf_get(response, "Members")))
        read_roster(turn, kf_get(response, "Members"));
    const struct kf_registration *leader =
        kf_group_registration(group, kf_get_text(response, "Leader"));
    if (leader)
        group->leader = leader->member;
}

static void answered_join(const struct kf_turn *turn, const struct kf_open_call *join)
{
    const struct kf_value *response = kf_turn_body(turn, KF_ANSWERED);
    int64_t code = kf_get_number(response, "ErrorCode");
    int64_t generation = kf_get_number(response, "GenerationId");
    const char *member_id = kf_nonempty(kf_get_text(response, "MemberId"));
    if (!member_id || (code && code != KF_ERR_MEMBER_ID_REQUIRED))
        return;
    struct kf_registration *registration = kf_member_register(join->member, member_id);
    if (!code && kf_nonempty(kf_get_text(response, "Leader")))
        joined_classic_group(turn, registration, generation);
    else if (!code)
        joined_converted_group(turn, join, registration, generation);
}

/* The proxy will see no SyncGroup from members that bypass it; the leader's tells their share. */
static void assign_unseen_members(const struct kf_turn *turn)
{
    const struct kf_value *assignments = kf_get(kf_turn_body(turn, KF_FORWARDED), "Assignments");
    int64_t at_ms = kf_turn_time(turn, KF_ANSWERED);
    KF_EACH (entry, assignments) {
        struct kf_registration *registration =
            kf_group_registration(turn->group, kf_get_text(entry, "MemberId"));
        if (!registration || !registration->counted || registration->member->client)
            continue;
        registration->synced = true;
        kf_read_broker_assignment(registration->member, kf_get(entry, "Assignment"), at_ms);
        kf_read_assignment(registration->member, kf_get(entry, "Assignment"), at_ms);
    }
}

static void answered_sync(const struct kf_turn *turn)
{
    struct kf_group *group = turn->group;
    int64_t at_ms = kf_turn_time(turn, KF_ANSWERED);
    int64_t generation = kf_get_number(kf_turn_body(turn, KF_FORWARDED), "GenerationId");
    if (generation != (group->broker_assigns ? turn->registration->generation : group->generation))
        return;
    /* The leader has had its answer, since the generation has its assignments. */
    if (!group->broker_assigns && !group->roster_known) {
        group->leader_bypasses |= group->round > 0 && !(group->leader && group->leader->client);
        drop_registrations_behind(group, true, at_ms);
    }
    kf_read_broker_assignment(turn->registration->member,
                              kf_get(kf_turn_body(turn, KF_ANSWERED), "Assignment"), at_ms);
    assign_unseen_members(turn);
}

static void answered_leave(const struct kf_turn *turn)
{
    const struct kf_value *response = kf_turn_body(turn, KF_ANSWERED);
    struct kf_list asked = leavers(kf_turn_body(turn, KF_FORWARDED));
    struct kf_list results = leavers(response);
    for (size_t i = 0; i < asked.count; i++) {
        struct kf_registration *registration =
            registration_of_leaver(turn->group, (const struct kf_value *)asked.items + i);
        bool accepted = !kf_get_number(response, "ErrorCode") && i < results.count &&
                        !kf_get_number((const struct kf_value *)results.items + i, "ErrorCode");
        if (!registration)
            continue;
        if (accepted && registration->leaving.at_ms && registration->counted &&
            turn->group->broker_assigns)
            kf_epoch_expel(registration, kf_turn_time(turn, KF_ANSWERED));
        else if (accepted && registration->leaving.at_ms)
            kf_registration_remove(registration, &registration->leaving);
        registration->leaving.at_ms = 0;
    }
}

/* A member that joined before the proxy started shows itself by a heartbeat that is accepted. */
static struct kf_registration *adopt_heartbeating_member(const struct kf_turn *turn)
{
    struct kf_group *group = turn->group;
    struct kf_registration *registration =
        kf_member_register(kf_admit(group, &turn->caller), turn->caller.member_id);
    registration->generation = kf_get_number(kf_turn_body(turn, KF_FORWARDED), "GenerationId");
    registration->synced = true;
    kf_registration_add(registration, kf_turn_time(turn, KF_FORWARDED));
    if (!kf_member_is_classic(registration->member))
        registration->member->protocol = KF_PROTOCOL_EAGER;
    kf_client_state_speak(registration->member, turn->connection, kf_turn_time(turn, KF_RECEIVED));
    group->formed_earlier = registration->member->assignment_unseen = true;
    if (group->generation == KF_UNKNOWN)
        group->generation = registration->generation;
    return registration;
}

static void told_to_rejoin(const struct kf_turn *turn)
{
    struct kf_group *group = turn->group;
    struct kf_registration *registration = turn->registration;
    struct kf_cause unseen = {.at_ms = kf_turn_time(turn, KF_ANSWERED), .fault = KF_UNKNOWN};
    if (!registration->synced ||
        kf_turn_time(turn, KF_FORWARDED) < registration->member->client_state.assigned_ms)
        return;
    /* In a converted group this is also how a member hears that partitions are ready for it. */
    if (group->broker_assigns) {
        kf_rebalance_suspect(group, &unseen);
        registration->synced = false;
    } else if (registration->generation == group->generation) {
        kf_rebalance_confirm(group, &unseen);
    }
}

static void answered_with_error(const struct kf_turn *turn, int16_t code)
{
    struct kf_registration *registration = turn->registration;
    int64_t at_ms = kf_turn_time(turn, KF_ANSWERED);
    /* A SyncGroup that is given up has been waiting for the leader's. */
    if (turn->call->key == KF_API_SYNC_GROUP && code == KF_ERR_REBALANCE_IN_PROGRESS &&
        turn->group->leader && !kf_member_registration(turn->group->leader)->synced)
        kf_rebalance_step(turn->group->leader, at_ms);
    if (code == KF_ERR_UNKNOWN_MEMBER_ID) {
        if (turn->group->broker_assigns && registration->counted)
            kf_epoch_expel(registration, at_ms);
        kf_registration_missing(registration, at_ms);
        registration->presumed_gone = false;
    } else if (code == KF_ERR_FENCED_INSTANCE_ID) {
        kf_registration_replace(registration, at_ms);
        kf_rebalance_confirm_takeover(registration->member);
    } else if (code == KF_ERR_REBALANCE_IN_PROGRESS) {
        told_to_rejoin(turn);
    }
}

void kf_classic_answered(struct kf_turn *turn)
{
    const struct kf_message *response = turn->call->messages[KF_ANSWERED];
    int64_t key = response->api->key;
    int16_t code = kf_message_error(response);
    /* A request that comes too late, or is refused outright, restarts no timer. */
    bool is_heard = !code || code == KF_ERR_REBALANCE_IN_PROGRESS;
    struct kf_open_call *call = kf_turn_open_call(turn);
    if (call)
        kf_open_call_park(call, false);
    if (key == KF_API_LEAVE_GROUP) {
        answered_leave(turn);
        return;
    }
    if (key == KF_API_JOIN_GROUP && call)
        answered_join(turn, call);
    if (key == KF_API_HEARTBEAT && is_heard && !turn->registration && turn->caller.member_id)
        turn->registration = adopt_heartbeating_member(turn);
    if (key == KF_API_HEARTBEAT)
        turn->connection->beating = turn->registration;
    /* Where the broker assigns, a commit neither keeps a session alive nor tells of its end. */
    bool commits = key == KF_API_OFFSET_COMMIT;
    if (!turn->registration || key == KF_API_OFFSET_FETCH ||
        (commits && turn->group->broker_assigns))
        return;
    if (is_heard)
        kf_registration_alive(turn->registration,
                              kf_turn_time(turn, call ? KF_ANSWERED : KF_FORWARDED));
    if (code)
        answered_with_error(turn, code);
    else if (key == KF_API_SYNC_GROUP)
        answered_sync(turn);
}
