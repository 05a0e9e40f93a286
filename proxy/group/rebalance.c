#include "group/rebalance.h"

#include "group/ownership.h"

/* How long past its session timeout a member must be silent for that alone to count. */
enum { PRESUMPTION_MARGIN_MS = 1000 };
/* The most that a broker allows a KIP-848 group, by default. The true value is not on the wire. */
enum { LONGEST_BROKER_SESSION_MS = 60000 };

static bool says_nothing(const struct kf_cause *cause)
{
    return cause->kind == KF_CAUSE_UNKNOWN && !cause->member;
}

static void adopt_cause(struct kf_group *group, const struct kf_cause *cause)
{
    struct kf_rebalance *rebalance = group->rebalance;
    rebalance->cause = *cause;
    rebalance->start_ms = KF_MAX(KF_MIN(rebalance->start_ms, cause->at_ms), group->calm_since_ms);
    if (cause->reason)
        rebalance->cause.reason =
            kf_arena_copy(&group->texts, cause->reason, strlen(cause->reason));
}

void kf_rebalance_suspect(struct kf_group *group, const struct kf_cause *cause)
{
    struct kf_rebalance *rebalance = group->rebalance;
    if (!rebalance) {
        rebalance = group->rebalance = kf_alloc(sizeof *rebalance);
        rebalance->start_ms = cause->at_ms;
        rebalance->end_ms = KF_UNKNOWN;
        KF_PUSH(&group->rebalances, rebalance);
        adopt_cause(group, cause);
        return;
    }
    bool earlier = cause->at_ms < rebalance->start_ms;
    bool as_early = cause->at_ms == rebalance->start_ms;
    if (!says_nothing(cause) && (earlier || (as_early && says_nothing(&rebalance->cause))))
        adopt_cause(group, cause);
}

void kf_rebalance_confirm(struct kf_group *group, const struct kf_cause *cause)
{
    kf_rebalance_suspect(group, cause);
    group->rebalance->confirmed = true;
    group->needs_generation = true;
}

void kf_rebalance_begin_generation(struct kf_group *group, int64_t generation, int64_t at_ms)
{
    kf_rebalance_confirm(group, &(struct kf_cause){.at_ms = at_ms, .fault = KF_UNKNOWN});
    group->rebalance->reached_generation = true;
    group->generation = generation;
    group->needs_generation = group->roster_known = false;
}

static bool is_pending(const struct kf_group *group)
{
    if ((group->needs_generation || group->awaits_owners) && group->counted.count)
        return true;
    for (size_t i = 0; i < group->counted.count; i++) {
        const struct kf_seat *seat = group->counted.items[i];
        if (!seat->synced || seat->generation != group->generation || seat->member->revoking)
            return true;
    }
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i]->parked_calls)
            return true;
    return false;
}

static void forget_last_rebalance(struct kf_group *group)
{
    kf_rebalance_free(group->rebalances.items[--group->rebalances.count]);
    group->rebalance = NULL;
    group->needs_generation = false;
}

void kf_rebalance_settle(struct kf_group *group, int64_t at_ms)
{
    struct kf_rebalance *rebalance = group->rebalance;
    if (!rebalance || is_pending(group))
        return;
    bool everyone_left = !group->counted.count && !rebalance->reached_generation &&
                         rebalance->cause.kind == KF_CAUSE_LEFT;
    rebalance->end_ms = group->calm_since_ms = at_ms;
    rebalance->members = group->counted.count;
    group->rebalance = NULL;
    group->needs_generation = false;
    if (!rebalance->confirmed || everyone_left)
        forget_last_rebalance(group);
    /* The coordinator may delete an empty group, and count its generations from 1 again. */
    if (!group->counted.count)
        group->generation = KF_UNKNOWN;
}

void kf_seat_count(struct kf_seat *seat)
{
    if (!seat->counted)
        KF_PUSH(&seat->member->group->counted, seat);
    seat->counted = true;
    seat->presumed_gone = false;
}

void kf_seat_replace(struct kf_seat *seat, int64_t at_ms)
{
    struct kf_group *group = seat->member->group;
    for (size_t i = 0; i < group->counted.count; i++)
        if (group->counted.items[i] == seat)
            KF_SWAP_REMOVE(&group->counted, i);
    seat->counted = false;
    seat->removed_ms = at_ms;
}

void kf_seat_enrol(struct kf_seat *seat, int64_t heard_ms)
{
    const struct kf_member *member = seat->member;
    for (size_t i = 0; member->instance_id && i < member->seats.count; i++)
        if (member->seats.items[i] != seat && member->seats.items[i]->counted)
            kf_seat_replace(member->seats.items[i], heard_ms);
    kf_seat_count(seat);
    seat->heard_ms = KF_MAX(seat->heard_ms, heard_ms);
}

int64_t kf_fault_behind_silence(const struct kf_seat *seat)
{
    const struct kf_member *member = seat->member;
    if (member->kill)
        return member->kill;
    return member->last_fault && member->last_fault_ms >= seat->heard_ms ? member->last_fault
                                                                         : KF_UNKNOWN;
}

void kf_seat_remove(struct kf_seat *seat, const struct kf_cause *cause)
{
    struct kf_member *member = seat->member;
    if (!seat->counted)
        return;
    kf_seat_replace(seat, cause->at_ms);
    if (!kf_member_is_counted(member)) {
        kf_own_release(member, false, cause->at_ms);
        member->revoking = false;
    }
    if (member->group->leader == member && seat == kf_member_seat(member))
        member->group->leader = NULL;
    kf_rebalance_confirm(member->group, cause);
}

/* INT64_MAX if the seat's timer is not known. */
static int64_t expiry_of(const struct kf_seat *seat)
{
    bool set_by_broker = seat->member->group->protocol == KF_PROTOCOL_CONSUMER;
    int64_t timeout = set_by_broker ? LONGEST_BROKER_SESSION_MS : seat->member->session_timeout_ms;
    return timeout > 0 && seat->heard_ms ? seat->heard_ms + timeout : INT64_MAX;
}

void kf_seat_missing(struct kf_seat *seat, int64_t at_ms)
{
    const struct kf_member *member = seat->member;
    struct kf_cause cause = {KF_CAUSE_UNKNOWN, member, at_ms, true, KF_UNKNOWN, NULL};
    if (seat->leaving.at_ms) {
        cause = seat->leaving;
    } else if (expiry_of(seat) <= at_ms) {
        cause.kind = KF_CAUSE_SESSION_EXPIRED;
        cause.at_ms = expiry_of(seat);
        cause.fault = kf_fault_behind_silence(seat);
    }
    kf_seat_remove(seat, &cause);
}

/* A coordinator that was away starts every session timer afresh, so silence expelled no one. */
static void reinstate(struct kf_seat *seat)
{
    struct kf_group *group = seat->member->group;
    const struct kf_rebalance *last =
        group->rebalances.count ? group->rebalances.items[group->rebalances.count - 1] : NULL;
    if (last && !last->reached_generation && last->cause.kind == KF_CAUSE_SESSION_EXPIRED)
        forget_last_rebalance(group);
    if (group->generation == KF_UNKNOWN)
        group->generation = seat->generation;
    kf_seat_count(seat);
    kf_own_restore(seat->member, seat->removed_ms);
}

void kf_seat_alive(struct kf_seat *seat, int64_t heard_ms)
{
    seat->heard_ms = KF_MAX(seat->heard_ms, heard_ms);
    if (seat->presumed_gone)
        reinstate(seat);
}

void kf_group_presume_expiry(struct kf_group *group, int64_t at_ms)
{
    for (size_t i = 0; i < group->counted.count; i++) {
        const struct kf_seat *seat = group->counted.items[i];
        if (seat->member->client &&
            (seat->member->parked_calls || expiry_of(seat) > at_ms - PRESUMPTION_MARGIN_MS))
            return;
    }
    for (size_t i = group->counted.count; i-- > 0;) {
        struct kf_seat *seat = group->counted.items[i];
        if (seat->member->client) {
            kf_seat_missing(seat, at_ms);
            seat->presumed_gone = true;
        }
    }
    kf_rebalance_settle(group, at_ms);
}
