#include "model/registration.h"

#include "model/cause.h"
#include "model/cost.h"
#include "model/identity.h"
#include "model/observation.h"
#include "model/ownership.h"
#include "model/rebalance.h"

/* How long past its session timeout a member must be silent for that alone to count. */
enum { PRESUMPTION_MARGIN_MS = 1000 };
/* After a join or a sync, the coordinator starts the session's timer before its answer is seen. */
enum { TIMER_LEAD_MS = 500 };
/* The most that a broker allows a KIP-848 group, by default. The true value is not on the wire. */
enum { LONGEST_BROKER_SESSION_MS = 60000 };

static void count(struct kf_registration *registration, int64_t at_ms)
{
    struct kf_group *group = registration->member->group;
    registration->presumed_gone = false;
    if (registration->counted)
        return;
    registration->counted = true;
    registration->member->counted_registrations++;
    KF_PUSH(&group->active, registration);
    kf_member_track(registration->member);
    group->disturbed_ms = KF_MAX(group->disturbed_ms, at_ms);
}

void kf_registration_replace(struct kf_registration *registration, int64_t at_ms)
{
    struct kf_group *group = registration->member->group;
    for (size_t i = 0; i < group->active.count; i++)
        if (group->active.items[i] == registration)
            KF_SWAP_REMOVE(&group->active, i);
    registration->member->counted_registrations -= registration->counted;
    registration->counted = false;
    registration->removed_ms = at_ms;
    group->disturbed_ms = KF_MAX(group->disturbed_ms, at_ms);
}

void kf_registration_add(struct kf_registration *registration, int64_t seen_ms)
{
    const struct kf_member *member = registration->member;
    for (size_t i = 0;
         member->instance_id && !registration->counted && i < member->registrations.count; i++)
        if (member->registrations.items[i]->counted)
            kf_registration_replace(member->registrations.items[i], seen_ms);
    count(registration, seen_ms);
    registration->seen_ms = KF_MAX(registration->seen_ms, seen_ms);
    registration->displaced_from = NULL;
}

void kf_registration_remove(struct kf_registration *registration, const struct kf_cause *cause)
{
    struct kf_member *member = registration->member;
    if (!registration->counted)
        return;
    kf_registration_replace(registration, cause->at_ms);
    kf_rebalance_confirm(member->group, cause);
    if (!kf_member_is_in_group(member)) {
        kf_own_lose_unaware(member, cause->at_ms);
        kf_cost_end_idleness(member, cause->at_ms);
        member->removal_fault = KF_MAX(cause->fault, 0);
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
    return timeout > 0 && registration->seen_ms ? registration->seen_ms + timeout : INT64_MAX;
}

/* Heartbeats keep a session alive, but only a JoinGroup keeps a place in the next generation. */
static bool missed_rebalance_timeout(const struct kf_member *member, int64_t at_ms)
{
    const struct kf_rebalance *rebalance = member->group->rebalance;
    return rebalance && member->client_state.rejoin_request.error == KF_ERR_REBALANCE_IN_PROGRESS &&
           member->rebalance_timeout_ms > 0 &&
           at_ms - rebalance->start_ms >= member->rebalance_timeout_ms - PRESUMPTION_MARGIN_MS;
}

void kf_registration_missing(struct kf_registration *registration, int64_t at_ms)
{
    const struct kf_member *member = registration->member;
    struct kf_cause cause = {KF_CAUSE_UNKNOWN, member, at_ms, true, KF_UNKNOWN, NULL};
    if (!registration->counted)
        return;
    if (registration->leaving.at_ms) {
        cause = registration->leaving;
    } else if (member->client && kf_registration_expiry_ms(registration) <= at_ms + TIMER_LEAD_MS) {
        cause.kind = KF_CAUSE_SESSION_EXPIRED;
        cause.at_ms = KF_MIN(kf_registration_expiry_ms(registration), at_ms);
        cause.fault = kf_fault_since(member, registration->seen_ms);
    } else if (missed_rebalance_timeout(member, at_ms)) {
        cause.kind = KF_CAUSE_POLL_INTERVAL;
        cause.fault = kf_fault_since(member, member->client_state.rejoin_request.at_ms);
        kf_observe((struct kf_observation){KF_OBSERVATION_OUTWAITED, member->group, member,
                                           .earlier = member->client_state.rejoin_request});
    }
    kf_registration_remove(registration, &cause);
}

/* A coordinator that was away starts every session timer afresh, so silence expelled no one. */
static void reinstate(struct kf_registration *registration)
{
    struct kf_group *group = registration->member->group;
    const struct kf_rebalance *last = kf_group_last_rebalance(group);
    if (last && !last->reached_generation && last->cause.kind == KF_CAUSE_SESSION_EXPIRED)
        kf_rebalance_forget_last(group);
    if (group->generation == KF_UNKNOWN)
        group->generation = registration->generation;
    count(registration, registration->seen_ms);
    registration->member->removal_fault = 0;
    kf_own_restore(registration->member);
}

void kf_registration_alive(struct kf_registration *registration, int64_t seen_ms)
{
    struct kf_member *member = registration->member;
    const struct kf_partition *lost = registration->displaced_from;
    registration->seen_ms = KF_MAX(registration->seen_ms, seen_ms);
    if (lost && seen_ms > lost->assigned.at_ms) {
        registration->displaced_from = NULL;
        if (lost->assigned_to && lost->assigned_to != member)
            kf_observe((struct kf_observation){KF_OBSERVATION_GRANTED_TWICE, member->group,
                                               lost->assigned_to, member, lost,
                                               .earlier = lost->assigned});
    }
    if (registration->presumed_gone)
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
            kf_registration_missing(registration, at_ms);
            registration->presumed_gone = true;
        }
    }
}
