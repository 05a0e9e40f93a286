#include "model/epoch.h"

#include "model/cause.h"
#include "model/model.h"
#include "model/rebalance.h"
#include "model/registration.h"
#include "model/unseen.h"

enum {
    /* The default session timeout is nine heartbeat intervals; it is not on the wire. */
    SILENT_INTERVALS = 8,
    /* Steady heartbeats reach the model late. */
    SUMMARY_LAG_MS = 1000,
};

/* Answers on different connections race, so the epoch that a cause brought may be here first. */
static void note_change(struct kf_group *group, const struct kf_cause *cause, int64_t now_ms)
{
    if (group->last_epoch_ms >= cause->at_ms)
        kf_rebalance_end_preparing(group);
    group->last_change_ms = now_ms;
}

void kf_epoch_expect(struct kf_group *group, const struct kf_cause *cause, int64_t now_ms)
{
    kf_rebalance_add_cause(group, cause, KF_GROUP_PREPARING_REBALANCE);
    note_change(group, cause, now_ms);
}

static bool is_silent(const struct kf_registration *registration, int64_t intervals, int64_t at_ms)
{
    if (kf_member_is_classic(registration->member))
        return kf_registration_expiry_ms(registration) <= at_ms &&
               !registration->member->awaiting_calls;
    int64_t interval_ms = registration->member->group->heartbeat_interval_ms;
    return at_ms - KF_MAX(registration->seen_ms, kf_calls_unseen_until_ms(registration->member)) >
           KF_MAX(intervals * interval_ms, 2 * interval_ms + SUMMARY_LAG_MS);
}

void kf_epoch_remove(struct kf_registration *registration, int64_t at_ms)
{
    struct kf_member *member = registration->member;
    struct kf_group *group = member->group;
    struct kf_cause cause = {KF_CAUSE_UNKNOWN, member, at_ms, true,
                             kf_fault_since(member, registration->seen_ms)};
    if (is_silent(registration, 0, at_ms))
        cause.kind = KF_CAUSE_SESSION_EXPIRED;
    else if (member->revoking)
        cause.kind = KF_CAUSE_FENCED;
    if (registration->leaving.at_ms)
        cause = registration->leaving;
    else if (group->rebalance && kf_cause_is_unknown(&group->rebalance->cause))
        cause.at_ms = group->rebalance->start_ms;
    else
        kf_rebalance_note_progress(member, at_ms);
    kf_registration_remove(registration, &cause, KF_GROUP_PREPARING_REBALANCE);
    note_change(group, &cause, at_ms);
}

/* The removal of one that holds nothing alone shows only in the others' moving on. */
void kf_epoch_remove_silent(struct kf_group *group, int64_t at_ms)
{
    for (size_t i = group->active.count; group->rebalance && i-- > 0;) {
        struct kf_registration *registration = group->active.items[i];
        bool owns_alone = registration->member->owned.count && group->protocol != KF_PROTOCOL_SHARE;
        if (registration->generation < group->generation && !owns_alone &&
            is_silent(registration, SILENT_INTERVALS, at_ms))
            kf_epoch_remove(registration, at_ms);
    }
}

void kf_epoch_reach(struct kf_registration *registration, int64_t epoch, int64_t at_ms)
{
    struct kf_group *group = registration->member->group;
    bool moves_on = epoch != registration->generation;
    registration->generation = epoch;
    if (moves_on)
        group->last_change_ms = at_ms;
    if (epoch <= group->generation) {
        if (moves_on)
            kf_rebalance_note_progress(registration->member, at_ms);
        return;
    }
    group->last_epoch_ms = at_ms;
    if (group->generation == KF_UNKNOWN && !group->rebalance) {
        group->generation = epoch;
        return;
    }
    kf_rebalance_begin_generation(group, epoch, at_ms);
    kf_epoch_remove_silent(group, at_ms);
}

void kf_epoch_displace_owners(const struct kf_member *member, const kf_partitions *given,
                              int64_t at_ms)
{
    for (size_t i = 0; member->group->protocol != KF_PROTOCOL_SHARE && i < given->count; i++) {
        struct kf_partition *partition = given->items[i];
        const struct kf_member *owner = partition->owner;
        if (!owner || owner == member || !kf_member_is_in_group(owner))
            continue;
        /*
         * A group that is converted counts a cooperative revocation as done. So does any group, of
         * a partition that its owner had yet to acknowledge.
         */
        struct kf_registration *registration = kf_member_registration(owner);
        if ((kf_member_is_classic(owner) || registration->epoch_rose) &&
            partition->assigned_to != owner)
            continue;
        kf_epoch_remove(registration, at_ms);
        kf_observe((struct kf_observation){KF_OBSERVED_DISPLACEMENT, owner->group, owner, partition,
                                           .registration = registration});
    }
}
