/* What the coordinator of a classic group gets, and what it answers. */
#include "base/text.h"
#include "model/cause.h"
#include "model/classic_call.h"
#include "model/client_state.h"
#include "model/consumer_protocol.h"
#include "model/epoch.h"
#include "model/ownership.h"
#include "model/rebalance.h"
#include "model/registration.h"

/* From this version a newcomer's first JoinGroup only fetches its member id. */
enum { JOIN_NEEDS_MEMBER_ID = 4 };

static void forwarded_join(const struct kf_classic_call *classic, struct kf_open_call *join)
{
    const struct kf_value *request = kf_classic_body(classic, KF_FORWARDED);
    struct kf_member *member = join->member;
    member->session_timeout_ms = kf_get_number(request, "SessionTimeoutMs");
    member->rebalance_timeout_ms =
        kf_number(kf_get(request, "RebalanceTimeoutMs"), member->session_timeout_ms);
    kf_read_forwarded_join(member, request);
    if (!classic->caller.member_id && !classic->caller.instance_id &&
        classic->call->version >= JOIN_NEEDS_MEMBER_ID)
        return;
    kf_open_call_set_awaiting(join, true);
    kf_own_end_revocation(member);
    join->cause.at_ms = kf_classic_time(classic, KF_FORWARDED);
    if (join->cause.kind != KF_CAUSE_JOINED)
        kf_rebalance_note_progress(member, join->cause.at_ms);
    /* One that rejoins in the same millisecond as it is told to has started nothing. */
    if (!classic->group->rebalance || join->cause.kind != KF_CAUSE_REQUESTED)
        kf_rebalance_add_cause(classic->group, &join->cause, KF_GROUP_MAYBE_REBALANCING);
}

/* The entries that name who leaves: the request itself before version 3, a list from then on. */
static struct kf_list leave_entries(const struct kf_value *request_or_response)
{
    const struct kf_value *list = kf_get(request_or_response, "Members");
    return list ? (struct kf_list){kf_first(list), kf_length(list)}
                : (struct kf_list){request_or_response, 1};
}

static struct kf_registration *registration_of_entry(const struct kf_group *group,
                                                     const struct kf_value *entry)
{
    struct kf_caller named = {.member_id = kf_nonempty(kf_get_text(entry, "MemberId")),
                              .instance_id = kf_get_text(entry, "GroupInstanceId")};
    if (named.member_id)
        return kf_group_registration(group, named.member_id);
    const struct kf_member *member = kf_member_find(group, &named);
    return member ? kf_member_registration(member) : NULL;
}

static void forwarded_leave(const struct kf_classic_call *classic)
{
    struct kf_list entries = leave_entries(kf_classic_body(classic, KF_FORWARDED));
    for (size_t i = 0; i < entries.count; i++) {
        const struct kf_value *entry = (const struct kf_value *)entries.items + i;
        struct kf_registration *registration = registration_of_entry(classic->group, entry);
        if (!registration)
            continue;
        const char *reason =
            kf_group_keep_text(classic->group, kf_nonempty(kf_get_text(entry, "Reason")));
        struct kf_cause cause = kf_cause_of_leave(registration->member, reason);
        bool faked = classic->call->key != KF_API_LEAVE_GROUP;
        bool says_why = cause.kind == KF_CAUSE_POLL_INTERVAL && !cause.inferred;
        if (!says_why && (faked || registration->member->client != classic->caller.client))
            cause = (struct kf_cause){KF_CAUSE_EVICTED, registration->member, .fault = KF_UNKNOWN,
                                      .reason = reason};
        if (faked) {
            cause.fault = kf_call_fault(classic->call);
            cause.reason = NULL;
        }
        cause.at_ms = kf_classic_time(classic, KF_FORWARDED);
        registration->leaving = cause;
    }
}

void kf_classic_forwarded(const struct kf_classic_call *classic)
{
    struct kf_open_call *call = kf_classic_open_call(classic);
    int64_t key = classic->call->messages[KF_FORWARDED]->api->key;
    if (key == KF_API_LEAVE_GROUP) {
        forwarded_leave(classic);
    } else if (key == KF_API_JOIN_GROUP && call) {
        forwarded_join(classic, call);
    } else if (key == KF_API_SYNC_GROUP && call) {
        kf_open_call_set_awaiting(call, true);
        kf_read_leader_sync(classic->group,
                            kf_get(kf_classic_body(classic, KF_FORWARDED), "Assignments"));
        kf_rebalance_note_progress(call->member, kf_classic_time(classic, KF_FORWARDED));
    }
}

static void drop_registrations_behind(struct kf_group *group, bool spare_awaiting, int64_t at_ms)
{

    for (size_t i = group->active.count; i-- > 0;) {
        struct kf_registration *registration = group->active.items[i];
        if (registration->generation == group->generation ||
            (spare_awaiting && registration->member->awaiting_calls))
            continue;
        bool was_waited_for = group->rebalance && registration->member->client &&
                              kf_registration_expiry_ms(registration) > group->rebalance->start_ms;
        /* This generation is already the one that its removal called for. */
        kf_registration_missing(registration, at_ms, KF_GROUP_COMPLETING_REBALANCE);
        if (was_waited_for)
            kf_rebalance_charge_wait(registration->member, group->rebalance->join_wait_ms);
    }

    group->member_list_seen = true;
}

static void add_to_generation(struct kf_registration *registration, int64_t at_ms)
{
    kf_registration_admit(registration, KF_REGISTRATION_JOINED, at_ms);
    registration->generation = registration->member->group->generation;
}

static bool awaits_member_id(const struct kf_group *group)
{
    for (size_t i = 0; i < group->tracked.count; i++)
        if (group->tracked.items[i]->awaiting_calls &&
            group->tracked.items[i]->client_state.joined_without_id)
            return true;
    return false;
}

static void add_listed(struct kf_group *group, const struct kf_value *entry, int64_t at_ms)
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
        registration = kf_member_register(kf_member_find_or_add(group, &listed), listed.member_id);
    struct kf_member *member = registration->member;
    struct kf_rebalance *rebalance = group->rebalance;
    if (!member->client)
        kf_read_listed_subscription(member, kf_get(entry, "Metadata"));
    /* Without an earlier list, one that bypasses the proxy may have been there all along. */
    if (!member->client && !kf_member_is_in_group(member) && rebalance &&
        group->any_member_list_seen)
        kf_rebalance_add_cause(
            group,
            &(struct kf_cause){KF_CAUSE_JOINED, member, rebalance->start_ms, true, KF_UNKNOWN},
            KF_GROUP_MAYBE_REBALANCING);
    add_to_generation(registration, at_ms);
}

/* Only the leader is told who is in the generation. */
static void read_member_list(const struct kf_classic_call *classic, const struct kf_value *members)
{
    int64_t at_ms = kf_classic_time(classic, KF_ANSWERED);
    KF_EACH (entry, members)
        add_listed(classic->group, entry, at_ms);
    drop_registrations_behind(classic->group, false, at_ms);
    classic->group->any_member_list_seen = true;
}

/* A KIP-848 group gives each classic member its own epoch for a generation, and names no leader. */
static void joined_converted_group(const struct kf_classic_call *classic,
                                   const struct kf_open_call *join,
                                   struct kf_registration *registration, int64_t epoch)
{
    struct kf_group *group = classic->group;
    int64_t at_ms = kf_classic_time(classic, KF_ANSWERED);
    group->broker_assigns = true;
    group->protocol = KF_PROTOCOL_CONSUMER;
    group->leader = NULL;
    group->last_change_ms = at_ms;
    if (!kf_member_is_in_group(join->member) || join->cause.kind == KF_CAUSE_SUBSCRIPTION)
        kf_epoch_expect(group, &join->cause, at_ms);
    kf_registration_admit(registration, KF_REGISTRATION_JOINED, at_ms);
    kf_epoch_reach(registration, epoch, at_ms);
}

static void joined_classic_group(const struct kf_classic_call *classic,
                                 struct kf_registration *registration, int64_t generation)
{
    const struct kf_value *response = kf_classic_body(classic, KF_ANSWERED);
    struct kf_group *group = classic->group;
    group->protocol =
        kf_chosen_protocol(registration->member, kf_get_text(response, "ProtocolName"));
    group->broker_assigns = false;
    if (generation != group->generation)
        kf_rebalance_begin_generation(group, generation, kf_classic_time(classic, KF_ANSWERED));
    add_to_generation(registration, kf_classic_time(classic, KF_ANSWERED));
    kf_replace(&group->assignor, kf_get_text(response, "ProtocolName"));
    if (kf_length(kf_get(response, "Members")))
        read_member_list(classic, kf_get(response, "Members"));
    const struct kf_registration *leader =
        kf_group_registration(group, kf_get_text(response, "Leader"));
    if (leader)
        group->leader = leader->member;
}

static void answered_join(const struct kf_classic_call *classic, const struct kf_open_call *join)
{
    const struct kf_value *response = kf_classic_body(classic, KF_ANSWERED);
    int64_t code = kf_get_number(response, "ErrorCode");
    int64_t generation = kf_get_number(response, "GenerationId");
    const char *member_id = kf_nonempty(kf_get_text(response, "MemberId"));
    /* An id that never reaches its client is no member's. */
    if (!member_id || (code && (code != KF_ERR_MEMBER_ID_REQUIRED || classic->connection->hung_up)))
        return;
    struct kf_registration *in_use = kf_member_registration(join->member);
    struct kf_registration *registration = kf_member_register(join->member, member_id);
    if (in_use && classic->connection->hung_up)
        kf_member_use(in_use);
    if (!code && kf_nonempty(kf_get_text(response, "Leader")))
        joined_classic_group(classic, registration, generation);
    else if (!code)
        joined_converted_group(classic, join, registration, generation);
}

/* The proxy will see no SyncGroup from members that bypass it; the leader's tells their share. */
static void assign_unseen_members(const struct kf_classic_call *classic)
{
    const struct kf_value *assignments =
        kf_get(kf_classic_body(classic, KF_FORWARDED), "Assignments");
    int64_t at_ms = kf_classic_time(classic, KF_ANSWERED);
    KF_EACH (entry, assignments) {
        struct kf_registration *registration =
            kf_group_registration(classic->group, kf_get_text(entry, "MemberId"));
        if (!registration || !kf_registration_is_active(registration) ||
            registration->member->client)
            continue;
        kf_registration_set_assigned(registration, true);
        kf_read_broker_assignment(registration->member, kf_get(entry, "Assignment"), at_ms);
        kf_read_assignment(registration->member, kf_get(entry, "Assignment"), at_ms);
    }
}

static void answered_sync(const struct kf_classic_call *classic)
{
    struct kf_group *group = classic->group;
    int64_t at_ms = kf_classic_time(classic, KF_ANSWERED);
    int64_t generation = kf_get_number(kf_classic_body(classic, KF_FORWARDED), "GenerationId");
    if (generation !=
        (group->broker_assigns ? classic->registration->generation : group->generation))
        return;
    /* The leader has had its answer, since the generation has its assignments. */
    if (!group->broker_assigns && !group->member_list_seen) {
        group->leader_bypasses |= group->round > 0 && !(group->leader && group->leader->client);
        drop_registrations_behind(group, true, at_ms);
    }
    kf_read_broker_assignment(classic->registration->member,
                              kf_get(kf_classic_body(classic, KF_ANSWERED), "Assignment"), at_ms);
    assign_unseen_members(classic);
}

static void answered_leave(const struct kf_classic_call *classic)
{
    const struct kf_value *response = kf_classic_body(classic, KF_ANSWERED);
    struct kf_list asked = leave_entries(kf_classic_body(classic, KF_FORWARDED));
    struct kf_list results = leave_entries(response);
    for (size_t i = 0; i < asked.count; i++) {
        struct kf_registration *registration =
            registration_of_entry(classic->group, (const struct kf_value *)asked.items + i);
        bool accepted = !kf_get_number(response, "ErrorCode") && i < results.count &&
                        !kf_get_number((const struct kf_value *)results.items + i, "ErrorCode");
        if (!registration)
            continue;
        if (accepted && registration->leaving.at_ms && kf_registration_is_active(registration) &&
            classic->group->broker_assigns)
            kf_epoch_remove(registration, kf_classic_time(classic, KF_ANSWERED));
        else if (accepted && registration->leaving.at_ms)
            kf_registration_remove(registration, &registration->leaving,
                                   KF_GROUP_PREPARING_REBALANCE);
        registration->leaving.at_ms = 0;
    }
}

/* A member that joined before the proxy started shows itself by a heartbeat that is accepted. */
static struct kf_registration *adopt_heartbeating_member(const struct kf_classic_call *classic)
{
    struct kf_group *group = classic->group;
    struct kf_registration *registration = kf_member_register(
        kf_member_find_or_add(group, &classic->caller), classic->caller.member_id);
    registration->generation =
        kf_get_number(kf_classic_body(classic, KF_FORWARDED), "GenerationId");
    kf_registration_admit(registration, KF_REGISTRATION_ASSIGNED,
                          kf_classic_time(classic, KF_FORWARDED));
    if (!kf_member_is_classic(registration->member))
        registration->member->protocol = KF_PROTOCOL_EAGER;
    kf_client_state_on_request(registration->member, classic->connection,
                               kf_classic_time(classic, KF_RECEIVED));
    kf_client_state_on_earlier_join(registration->member);
    if (group->generation == KF_UNKNOWN)
        group->generation = registration->generation;
    return registration;
}

static void told_to_rejoin(const struct kf_classic_call *classic)
{
    struct kf_group *group = classic->group;
    struct kf_registration *registration = classic->registration;
    struct kf_cause unseen = {.at_ms = kf_classic_time(classic, KF_ANSWERED), .fault = KF_UNKNOWN};
    if (registration->state != KF_REGISTRATION_ASSIGNED ||
        kf_classic_time(classic, KF_FORWARDED) < registration->member->client_state.assigned_ms)
        return;
    /* In a converted group this is also how a member learns that partitions are ready for it. */
    if (group->broker_assigns) {
        kf_rebalance_add_cause(group, &unseen, KF_GROUP_MAYBE_REBALANCING);
        kf_registration_set_assigned(registration, false);
    } else if (registration->generation == group->generation) {
        kf_rebalance_add_cause(group, &unseen, KF_GROUP_PREPARING_REBALANCE);
    }
}

static void answered_with_error(const struct kf_classic_call *classic, int16_t code)
{
    struct kf_registration *registration = classic->registration;
    int64_t at_ms = kf_classic_time(classic, KF_ANSWERED);
    /* A SyncGroup that is given up has been waiting for the leader's. */
    if (classic->call->key == KF_API_SYNC_GROUP && code == KF_ERR_REBALANCE_IN_PROGRESS &&
        classic->group->leader &&
        kf_member_registration(classic->group->leader)->state != KF_REGISTRATION_ASSIGNED)
        kf_rebalance_note_progress(classic->group->leader, at_ms);
    if (code == KF_ERR_UNKNOWN_MEMBER_ID) {
        if (classic->group->broker_assigns && kf_registration_is_active(registration))
            kf_epoch_remove(registration, at_ms);
        kf_registration_missing(registration, at_ms, KF_GROUP_PREPARING_REBALANCE);
    } else if (code == KF_ERR_FENCED_INSTANCE_ID) {
        kf_registration_replace(registration, at_ms);
        kf_rebalance_confirm_takeover(registration->member);
    } else if (code == KF_ERR_REBALANCE_IN_PROGRESS) {
        told_to_rejoin(classic);
    }
}

void kf_classic_answered(struct kf_classic_call *classic)
{
    const struct kf_message *response = classic->call->messages[KF_ANSWERED];
    int64_t key = response->api->key;
    int16_t code = kf_message_error(response);
    /* A request that comes too late, or is refused outright, restarts no timer. */
    bool is_accepted = !code || code == KF_ERR_REBALANCE_IN_PROGRESS;
    struct kf_open_call *call = kf_classic_open_call(classic);
    if (call)
        kf_open_call_set_awaiting(call, false);
    if (key == KF_API_LEAVE_GROUP) {
        answered_leave(classic);
        return;
    }
    if (key == KF_API_JOIN_GROUP && call)
        answered_join(classic, call);
    if (key == KF_API_HEARTBEAT && is_accepted && !classic->registration &&
        classic->caller.member_id)
        classic->registration = adopt_heartbeating_member(classic);
    if (key == KF_API_HEARTBEAT)
        classic->connection->last_heartbeat = classic->registration;
    /* Where the broker assigns, a commit neither keeps a session alive nor tells of its end. */
    bool commits = key == KF_API_OFFSET_COMMIT;
    if (!classic->registration || key == KF_API_OFFSET_FETCH ||
        (commits && classic->group->broker_assigns))
        return;
    if (is_accepted)
        kf_registration_alive(classic->registration,
                              kf_classic_time(classic, call ? KF_ANSWERED : KF_FORWARDED));
    if (key == KF_API_HEARTBEAT && !code)
        classic->registration->stable_ms = kf_classic_time(classic, KF_FORWARDED);
    if (code)
        answered_with_error(classic, code);
    else if (key == KF_API_SYNC_GROUP)
        answered_sync(classic);
}
