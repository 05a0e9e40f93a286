/*
 *   PENDING --let in--> JOINED <--a new generation or assignment--> ASSIGNED
 *                         |  ^                                       |  ^
 *                         |  '------- it heartbeats ----------.      |  |
 *                         +-- the whole group falls silent --> PRESUMED_EXPIRED
 *                         v                                          v
 *                      REMOVED <--- it leaves, expires, is fenced or is replaced
 *
 * Under KIP-848 the client makes its id, so a removed one can be let in again.
 */
#include "model/registration.h"

#include "base/assert.h"
#include "base/text.h"
#include "model/cause.h"
#include "model/cost.h"
#include "model/identity.h"
#include "model/model.h"
#include "model/observation.h"
#include "model/ownership.h"
#include "model/rebalance.h"
#include "model/unseen.h"

/* How long past its session timeout a member must be silent for that alone to count. */
enum { PRESUMPTION_MARGIN_MS = 1000 };
/* After a join or a sync, the coordinator starts the session's timer before its answer is seen. */
enum { TIMER_LEAD_MS = 500 };
/* The most that a broker allows a KIP-848 group, by default. The true value is not on the wire. */
enum { LONGEST_BROKER_SESSION_MS = 60000 };

/* The one place that changes the state, and the lists and counts that follow from it. */
static void set_state(struct kf_registration *registration, enum kf_registration_state state,
                      int64_t at_ms)
{
    struct kf_member *member = registration->member;
    struct kf_group *group = member->group;
    bool was_active = kf_registration_is_active(registration);
    assert(state != KF_REGISTRATION_PENDING);
    registration->state = state;
    if (kf_registration_is_active(registration) == was_active)
        return;

    group->disturbed_ms = KF_MAX(group->disturbed_ms, at_ms);
    if (!was_active) {
        member->active_registrations++;
        KF_PUSH(&group->active, registration);
        kf_member_track(member);
        return;
    }
    member->active_registrations--;
    registration->removed_ms = at_ms;
    for (size_t i = 0; i < group->active.count; i++)
        if (group->active.items[i] == registration)
            KF_SWAP_REMOVE(&group->active, i);
}

void kf_registration_replace(struct kf_registration *registration, int64_t at_ms)
{
    set_state(registration, KF_REGISTRATION_REMOVED, at_ms);
}

void kf_registration_admit(struct kf_registration *registration, enum kf_registration_state state,
                           int64_t seen_ms)
{
    const struct kf_member *member = registration->member;
    bool replaces = member->instance_id && !kf_registration_is_active(registration);
    for (size_t i = replaces ? member->group->active.count : 0; i-- > 0;) {
        struct kf_registration *older = member->group->active.items[i];
        if (!kf_text_equal(older->member->instance_id, member->instance_id))
            continue;
        kf_registration_replace(older, seen_ms);
        if (older->member != member)
            kf_own_lose_unaware(older->member, seen_ms);
    }
    if (replaces)
        kf_map_put(&member->group->members_by_instance, kf_text_key(member->instance_id),
                   registration->member);
    set_state(registration, state, seen_ms);
    assert(kf_registration_is_active(registration));
    if (!member->admitted_ms)
        registration->member->admitted_ms = member->group->model->now.at_ms;
    registration->seen_ms = KF_MAX(registration->seen_ms, seen_ms);
    kf_observe((struct kf_observation){KF_OBSERVED_ADMISSION, member->group, member,
                                       .registration = registration});
}

void kf_registration_set_assigned(struct kf_registration *registration, bool is_assigned)
{
    if (kf_registration_is_active(registration))
        set_state(registration, is_assigned ? KF_REGISTRATION_ASSIGNED : KF_REGISTRATION_JOINED, 0);
}

void kf_registration_remove(struct kf_registration *registration, const struct kf_cause *cause,
                            enum kf_group_state group_state)
{
    struct kf_member *member = registration->member;
    if (!kf_registration_is_active(registration))
        return;
    set_state(registration, KF_REGISTRATION_REMOVED, cause->at_ms);
    struct kf_cause whole = *cause;
    whole.in_outage =
        cause->kind == KF_CAUSE_SESSION_EXPIRED && cause->fault == KF_UNKNOWN && member->client &&
        kf_trouble_had_outage(&member->group->model->trouble, member->client_state.coordinator,
                              registration->seen_ms);
    kf_rebalance_add_cause(member->group, &whole, group_state);
    if (!kf_member_is_in_group(member)) {
        member->was_lost_in_outage = whole.in_outage;
        kf_member_note_loss(member, &whole);
        kf_own_lose_unaware(member, cause->at_ms);
        kf_cost_end_idleness(member, cause->at_ms);
        member->faults.removal = KF_MAX(cause->fault, 0);
    }
    if (member->group->leader == member && registration == kf_member_registration(member))
        member->group->leader = NULL;
}

int64_t kf_member_session_ms(const struct kf_member *member)
{
    return kf_member_is_classic(member) ? member->session_timeout_ms : LONGEST_BROKER_SESSION_MS;
}

int64_t kf_registration_expiry_ms(const struct kf_registration *registration)
{
    int64_t timeout = kf_member_session_ms(registration->member);
    int64_t seen_ms = KF_MAX(registration->seen_ms, kf_calls_unseen_until_ms(registration->member));
    return timeout > 0 && registration->seen_ms ? seen_ms + timeout : INT64_MAX;
}

/* Heartbeats keep a session alive, but only a JoinGroup keeps a place in the next generation. */
static bool missed_rebalance_timeout(const struct kf_member *member, int64_t at_ms)
{
    const struct kf_rebalance *rebalance = member->group->rebalance;
    return rebalance && member->client_state.rejoin_request.error == KF_ERR_REBALANCE_IN_PROGRESS &&
           member->rebalance_timeout_ms > 0 &&
           at_ms - rebalance->start_ms >= member->rebalance_timeout_ms - PRESUMPTION_MARGIN_MS;
}

/* The others may be told of the rebalance a moment before the session seems to run out. */
static int64_t date_of_expiry(const struct kf_registration *registration, int64_t at_ms)
{
    const struct kf_rebalance *rebalance = registration->member->group->rebalance;
    int64_t expiry_ms = kf_registration_expiry_ms(registration);
    if (rebalance && kf_cause_is_unknown(&rebalance->cause) &&
        expiry_ms <= rebalance->start_ms + TIMER_LEAD_MS)
        expiry_ms = KF_MIN(expiry_ms, rebalance->start_ms);
    return KF_MIN(expiry_ms, at_ms);
}

void kf_registration_missing(struct kf_registration *registration, int64_t at_ms,
                             enum kf_group_state group_state)
{
    const struct kf_member *member = registration->member;
    struct kf_cause cause = {KF_CAUSE_UNKNOWN, member, at_ms, true, KF_UNKNOWN, NULL};
    if (!kf_registration_is_active(registration)) {
        set_state(registration, KF_REGISTRATION_REMOVED, at_ms);
        return;
    }
    if (registration->leaving.at_ms) {
        cause = registration->leaving;
    } else if (member->client && kf_registration_expiry_ms(registration) <= at_ms + TIMER_LEAD_MS) {
        cause.kind = KF_CAUSE_SESSION_EXPIRED;
        cause.at_ms = date_of_expiry(registration, at_ms);
        cause.fault = kf_fault_since(member, registration->seen_ms);
    } else if (missed_rebalance_timeout(member, at_ms)) {
        cause.kind = KF_CAUSE_POLL_INTERVAL;
        cause.fault = kf_fault_since(member, member->client_state.rejoin_request.at_ms);
        kf_observe((struct kf_observation){KF_OBSERVED_REBALANCE_TIMEOUT, member->group, member});
    }
    kf_registration_remove(registration, &cause, group_state);
}

/* A coordinator that was away starts every session timer afresh, so silence removed no one. */
static void reinstate(struct kf_registration *registration)
{
    struct kf_group *group = registration->member->group;
    const struct kf_rebalance *last = kf_group_last_rebalance(group);
    if (last && !last->reached_generation && last->cause.kind == KF_CAUSE_SESSION_EXPIRED)
        kf_rebalance_forget_last(group);
    if (group->generation == KF_UNKNOWN)
        group->generation = registration->generation;
    set_state(registration,
              kf_member_is_joining(registration->member) ? KF_REGISTRATION_JOINED
                                                         : KF_REGISTRATION_ASSIGNED,
              registration->seen_ms);
    registration->member->faults.removal = 0;
    registration->member->was_lost_in_outage = false;
    kf_own_restore(registration->member);
}

void kf_registration_alive(struct kf_registration *registration, int64_t seen_ms)
{
    const struct kf_member *member = registration->member;
    registration->seen_ms = KF_MAX(registration->seen_ms, seen_ms);
    kf_observe((struct kf_observation){KF_OBSERVED_HEARTBEAT, member->group, member,
                                       .registration = registration, .at_ms = seen_ms});
    if (registration->state == KF_REGISTRATION_PRESUMED_EXPIRED)
        reinstate(registration);
}

void kf_group_presume_expiry(struct kf_group *group, int64_t at_ms)
{
    for (size_t i = 0; i < group->active.count; i++) {
        const struct kf_registration *registration = group->active.items[i];
        if (registration->member->client &&
            (registration->member->awaiting_calls ||
             kf_registration_expiry_ms(registration) > at_ms - PRESUMPTION_MARGIN_MS))
            return;
    }
    for (size_t i = group->active.count; i-- > 0;) {
        struct kf_registration *registration = group->active.items[i];
        if (registration->member->client) {
            kf_registration_missing(registration, at_ms, KF_GROUP_PREPARING_REBALANCE);
            set_state(registration, KF_REGISTRATION_PRESUMED_EXPIRED, at_ms);
        }
    }
}
