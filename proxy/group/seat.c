#include "group/seat.h"

#include "group/cause.h"
#include "group/cost.h"
#include "group/deed.h"
#include "group/identity.h"
#include "group/ownership.h"
#include "group/rebalance.h"

/* How long past its session timeout a member must be silent for that alone to count. */
enum { PRESUMPTION_MARGIN_MS = 1000 };
/* After a join or a sync, the coordinator starts the session's timer before its answer is seen. */
enum { TIMER_LEAD_MS = 500 };
/* The most that a broker allows a KIP-848 group, by default. The true value is not on the wire. */
enum { LONGEST_BROKER_SESSION_MS = 60000 };

static void count(struct kf_seat *seat, int64_t at_ms)
{
    struct kf_group *group = seat->member->group;
    seat->presumed_gone = false;
    if (seat->counted)
        return;
    seat->counted = true;
    seat->member->counted_seats++;
    KF_PUSH(&group->counted, seat);
    kf_member_watch(seat->member);
    group->stirred_ms = KF_MAX(group->stirred_ms, at_ms);
}

void kf_seat_replace(struct kf_seat *seat, int64_t at_ms)
{
    struct kf_group *group = seat->member->group;
    for (size_t i = 0; i < group->counted.count; i++)
        if (group->counted.items[i] == seat)
            KF_SWAP_REMOVE(&group->counted, i);
    seat->member->counted_seats -= seat->counted;
    seat->counted = false;
    seat->removed_ms = at_ms;
    group->stirred_ms = KF_MAX(group->stirred_ms, at_ms);
}

void kf_seat_enrol(struct kf_seat *seat, int64_t heard_ms)
{
    const struct kf_member *member = seat->member;
    for (size_t i = 0; member->instance_id && !seat->counted && i < member->seats.count; i++)
        if (member->seats.items[i]->counted)
            kf_seat_replace(member->seats.items[i], heard_ms);
    count(seat, heard_ms);
    seat->heard_ms = KF_MAX(seat->heard_ms, heard_ms);
    seat->displaced_from = NULL;
}

void kf_seat_remove(struct kf_seat *seat, const struct kf_cause *cause)
{
    struct kf_member *member = seat->member;
    if (!seat->counted)
        return;
    kf_seat_replace(seat, cause->at_ms);
    kf_rebalance_confirm(member->group, cause);
    if (!kf_member_is_counted(member)) {
        kf_own_take_off(member, cause->at_ms);
        kf_cost_end_idleness(member, cause->at_ms);
        member->ousting_fault = KF_MAX(cause->fault, 0);
    }
    if (member->group->leader == member && seat == kf_member_seat(member))
        member->group->leader = NULL;
}

int64_t kf_member_session_ms(const struct kf_member *member)
{
    return kf_member_is_classic(member) ? member->session_timeout_ms : LONGEST_BROKER_SESSION_MS;
}

int64_t kf_seat_expiry_ms(const struct kf_seat *seat)
{
    int64_t timeout = kf_member_session_ms(seat->member);
    return timeout > 0 && seat->heard_ms ? seat->heard_ms + timeout : INT64_MAX;
}

/* Heartbeats keep a session alive, but only a JoinGroup keeps a place in the next generation. */
static bool was_outwaited(const struct kf_member *member, int64_t at_ms)
{
    const struct kf_rebalance *rebalance = member->group->rebalance;
    return rebalance && member->conduct.summons.error == KF_ERR_REBALANCE_IN_PROGRESS &&
           member->rebalance_timeout_ms > 0 &&
           at_ms - rebalance->start_ms >= member->rebalance_timeout_ms - PRESUMPTION_MARGIN_MS;
}

void kf_seat_missing(struct kf_seat *seat, int64_t at_ms)
{
    const struct kf_member *member = seat->member;
    struct kf_cause cause = {KF_CAUSE_UNKNOWN, member, at_ms, true, KF_UNKNOWN, NULL};
    if (!seat->counted)
        return;
    if (seat->leaving.at_ms) {
        cause = seat->leaving;
    } else if (member->client && kf_seat_expiry_ms(seat) <= at_ms + TIMER_LEAD_MS) {
        cause.kind = KF_CAUSE_SESSION_EXPIRED;
        cause.at_ms = KF_MIN(kf_seat_expiry_ms(seat), at_ms);
        cause.fault = kf_fault_since(member, seat->heard_ms);
    } else if (was_outwaited(member, at_ms)) {
        cause.kind = KF_CAUSE_POLL_INTERVAL;
        cause.fault = kf_fault_since(member, member->conduct.summons.at_ms);
        kf_deed_tell((struct kf_deed){KF_DEED_OUTWAITED, member->group, member,
                                      .earlier = member->conduct.summons});
    }
    kf_seat_remove(seat, &cause);
}

/* A coordinator that was away starts every session timer afresh, so silence expelled no one. */
static void reinstate(struct kf_seat *seat)
{
    struct kf_group *group = seat->member->group;
    const struct kf_rebalance *last = kf_group_last_rebalance(group);
    if (last && !last->reached_generation && last->cause.kind == KF_CAUSE_SESSION_EXPIRED)
        kf_rebalance_forget_last(group);
    if (group->generation == KF_UNKNOWN)
        group->generation = seat->generation;
    count(seat, seat->heard_ms);
    seat->member->ousting_fault = 0;
    kf_own_restore(seat->member);
}

void kf_seat_alive(struct kf_seat *seat, int64_t heard_ms)
{
    struct kf_member *member = seat->member;
    const struct kf_partition *lost = seat->displaced_from;
    seat->heard_ms = KF_MAX(seat->heard_ms, heard_ms);
    if (lost && heard_ms > lost->offer.at_ms) {
        seat->displaced_from = NULL;
        if (lost->offered_to && lost->offered_to != member)
            kf_deed_tell((struct kf_deed){KF_DEED_GRANTED_TWICE, member->group, lost->offered_to,
                                          member, lost, .earlier = lost->offer});
    }
    if (seat->presumed_gone)
        reinstate(seat);
}

void kf_group_presume_expiry(struct kf_group *group, int64_t at_ms)
{
    for (size_t i = 0; i < group->counted.count; i++) {
        const struct kf_seat *seat = group->counted.items[i];
        if (seat->member->client &&
            (seat->member->parked_calls || kf_seat_expiry_ms(seat) > at_ms - PRESUMPTION_MARGIN_MS))
            return;
    }
    for (size_t i = group->counted.count; i-- > 0;) {
        struct kf_seat *seat = group->counted.items[i];
        if (seat->member->client) {
            kf_seat_missing(seat, at_ms);
            seat->presumed_gone = true;
        }
    }
}
