#include "model/margins.h"

/* A gap that a fault, an outage or kafault's own stall may explain is not the member's. */
static void note_gap(const struct kf_member *member, int64_t *longest_ms, int64_t from_ms,
                     int64_t to_ms)
{
    const struct kf_model *model = member->group->model;
    from_ms = KF_MAX(from_ms, member->client_state.assigned_ms);
    if (to_ms - from_ms > *longest_ms && member->client_state.assigned_ms && member->client &&
        !model->stop_ms && !kf_member_kill(member) && !member->faults.freeze &&
        KF_MAX(member->faults.last_ms, member->client->fault_ms) < from_ms &&
        model->late_until_ms < from_ms &&
        !kf_trouble_had_outage(&model->trouble, KF_UNKNOWN, from_ms))
        *longest_ms = to_ms - from_ms;
}

static bool is_working(const struct kf_member *member)
{
    return !kf_member_is_joining(member) && !kf_member_has_left(member);
}

void kf_margins_on_request(struct kf_member *member, int64_t at_ms)
{
    const struct kf_client_state *client_state = &member->client_state;
    if (!is_working(member) || client_state->rejoin_request.number)
        return;
    note_gap(member, &member->margins.silence_ms, client_state->last_request.at_ms, at_ms);
}

void kf_margins_on_poll(struct kf_member *member, bool commits, int64_t at_ms)
{
    const struct kf_client_state *client_state = &member->client_state;
    struct kf_margins *margins = &member->margins;
    int64_t active_ms = KF_MAX(client_state->last_fetch.at_ms + client_state->fetch_wait_ms,
                               client_state->committed_ms);
    if (is_working(member) && member->owned.count)
        note_gap(member, &margins->inactivity_ms, active_ms, at_ms);
    if (commits && margins->uncommitted_since_ms && is_working(member))
        note_gap(member, &margins->uncommitted_ms,
                 KF_MAX(margins->uncommitted_since_ms, client_state->committed_ms), at_ms);
    if (commits)
        margins->uncommitted_since_ms = 0;
}

void kf_margins_on_leave(struct kf_member *member, int64_t at_ms)
{
    if (!kf_member_has_left(member))
        member->margins.left_ms = at_ms;
}

void kf_margins_on_join(struct kf_member *member, int64_t at_ms)
{
    if (kf_member_has_left(member))
        note_gap(member, &member->margins.absence_ms, member->margins.left_ms, at_ms);
}

void kf_margins_tick(struct kf_group *group, int64_t at_ms)
{
    for (size_t m = 0; m < group->active.count; m++) {
        struct kf_member *member = group->active.items[m]->member;
        for (size_t i = 0; !member->margins.uncommitted_since_ms && i < member->owned.count; i++)
            if (member->owned.items[i]->position > kf_partition_done(member->owned.items[i]))
                member->margins.uncommitted_since_ms = at_ms;
    }
}
