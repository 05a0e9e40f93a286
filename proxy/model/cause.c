#include "model/cause.h"

#include "model/model.h"

enum {
    /* How far apart a change in the cluster and a rebalance may be seen, and still be linked. */
    COINCIDENCE_MS = 15000,
    RECENT_REBALANCES = 8,
    /* Losses that are further apart have nothing to do with one another. */
    LOSSES_APART_MS = 30 * 60 * 1000,
};

int64_t kf_fault_since(const struct kf_member *member, int64_t since_ms)
{
    if (kf_member_kill(member))
        return kf_member_kill(member);
    /* What it sent just before it was frozen may arrive just after. */
    if (member->faults.freeze)
        return member->faults.freeze;
    return member->faults.last && member->faults.last_ms >= since_ms ? member->faults.last
                                                                     : KF_UNKNOWN;
}

static bool says(const char *reason, const char *words)
{
    return reason && strstr(reason, words);
}

static bool was_resized(const struct kf_known_topic *topic, int64_t since_ms)
{
    return topic->partitions_before != KF_UNKNOWN && topic->resized_ms > since_ms;
}

static bool topics_changed(const struct kf_member *member, bool replicas_matter, int64_t since_ms)
{
    for (size_t i = 0; i < member->topics.count; i++)
        if (was_resized(member->topics.items[i], since_ms) ||
            (replicas_matter && member->topics.items[i]->replicas_moved_ms > since_ms))
            return true;
    return false;
}

/* Polling is invisible, but fetches and commits stop with it. */
static int64_t stalled_for_ms(const struct kf_member *member, int64_t at_ms)
{
    const struct kf_client_state *client_state = &member->client_state;
    int64_t alive_ms = client_state->last_fetch.at_ms + client_state->fetch_wait_ms / 2;
    for (size_t i = 0; i < member->owned.count; i++)
        if (member->owned.items[i]->position > kf_partition_done(member->owned.items[i]))
            alive_ms = KF_MIN(alive_ms, client_state->committed_ms);
    return member->owned.count ? at_ms - KF_MAX(alive_ms, client_state->assigned_ms) : 0;
}

int64_t kf_member_stall_ms(const struct kf_member *member, int64_t at_ms)
{
    int64_t timeout_ms = member->rebalance_timeout_ms;
    int64_t stalled_ms = stalled_for_ms(member, at_ms);
    return timeout_ms > 0 && stalled_ms >= timeout_ms * 3 / 4 ? stalled_ms : 0;
}

void kf_member_note_loss(struct kf_member *member, const struct kf_cause *cause)
{
    struct kf_member_losses *losses = &member->losses;
    bool is_loss = cause->kind == KF_CAUSE_SESSION_EXPIRED || cause->kind == KF_CAUSE_POLL_INTERVAL;
    int64_t late_ms = member->group->model->late_until_ms;
    if (!is_loss || cause->fault != KF_UNKNOWN || cause->in_outage || !member->client ||
        late_ms > member->client_state.assigned_ms ||
        member->client->fault_ms > member->client_state.assigned_ms ||
        losses->last.at_ms > member->client_state.assigned_ms)
        return;
    if (cause->at_ms - losses->last.at_ms > LOSSES_APART_MS)
        *losses = (struct kf_member_losses){.first_ms = cause->at_ms};
    losses->count++;
    losses->kind = cause->kind;
    losses->last = kf_event_ref_at(member->group, cause->at_ms);
    kf_observe((struct kf_observation){KF_OBSERVED_LOSS, member->group, member});
}

static void blame_missed_poll(struct kf_cause *cause, int64_t left_ms)
{
    const struct kf_member *member = cause->member;
    cause->kind = KF_CAUSE_POLL_INTERVAL;
    cause->inferred = true;
    cause->fault = kf_fault_since(member, left_ms - member->client_state.stalled_ms);
}

struct kf_cause kf_cause_of_leave(const struct kf_member *member, const char *reason)
{
    const struct kf_client_state *client_state = &member->client_state;
    int64_t now_ms = member->group->model->now.at_ms;
    struct kf_cause cause = {KF_CAUSE_LEFT, member, .fault = KF_UNKNOWN, .reason = reason};
    if (says(reason, "poll timeout has expired")) {
        cause.kind = KF_CAUSE_POLL_INTERVAL;
        cause.fault = kf_fault_since(member, now_ms - member->rebalance_timeout_ms);
    } else if (kf_member_is_fenced(member) || client_state->was_redirected) {
        cause.inferred = !kf_member_is_fenced(member);
        cause.kind = kf_member_is_fenced(member) ? KF_CAUSE_LEFT : KF_CAUSE_COORDINATOR_MOVED;
        cause.fault = member->faults.faked_error ? member->faults.faked_error : KF_UNKNOWN;
    } else if (!reason && client_state->stalled_ms &&
               client_state->stalled_ms <= member->rebalance_timeout_ms * 5 / 4 + 1000) {
        blame_missed_poll(&cause, now_ms);
    }
    return cause;
}

/* A consumer that closed does not come back; one that had stalled and does, missed its poll. */
static bool reread_leave(struct kf_member *member)
{
    const struct kf_group *group = member->group;
    size_t count = group->rebalances.count;
    for (size_t i = count; i-- > count - KF_MIN(count, RECENT_REBALANCES);) {
        struct kf_cause *cause = &group->rebalances.items[i]->cause;
        if (cause->member != member || cause->at_ms < member->client_state.assigned_ms)
            continue;
        if (cause->kind == KF_CAUSE_LEFT && !cause->reason)
            blame_missed_poll(cause, cause->at_ms);
        kf_member_note_loss(member, cause);
        return true;
    }
    return false;
}

static struct kf_cause cause_of_arrival(struct kf_member *member, const char *reason)
{
    /* Java says that of every second JoinGroup, whatever brought it there. */
    struct kf_cause cause = {KF_CAUSE_JOINED, member,
                             .fault = member->faults.removal ? member->faults.removal : KF_UNKNOWN,
                             .reason = says(reason, "the given member-id") ? NULL : reason};
    /* The leave of a group's last member is no rebalance, so its return must tell why it left. */
    if (member->client_state.stalled_ms && !reread_leave(member)) {
        blame_missed_poll(&cause, member->group->stable_since_ms);
        cause.at_ms = member->group->model->now.at_ms;
        kf_member_note_loss(member, &cause);
    }
    cause.in_outage = member->was_lost_in_outage;
    return cause;
}

struct kf_cause kf_cause_of_join(struct kf_member *member, bool subscription_changed,
                                 const char *reason)
{
    const struct kf_group *group = member->group;
    const struct kf_model *model = group->model;
    const struct kf_client_state *client_state = &member->client_state;
    if (!kf_member_is_in_group(member) ||
        !(client_state->assigned_ms || member->client_state.assignment_unseen))
        return cause_of_arrival(member, reason);

    int64_t fault = member->faults.faked_error ? member->faults.faked_error
                                               : kf_fault_since(member, client_state->answered_ms);
    struct kf_cause cause = {KF_CAUSE_REQUESTED, member, .fault = fault, .reason = reason};
    bool says_metadata = says(reason, "metadata has changed");
    bool saw_new_racks = model->rack_fault && model->rack_fault_ms >= group->stable_since_ms;
    bool saw_new_topics = topics_changed(member, member->rack, group->stable_since_ms);
    /* A leader watches the topics of all members. */
    for (size_t i = 0; member == group->leader && i < group->active.count; i++)
        saw_new_topics |=
            topics_changed(group->active.items[i]->member, false, group->stable_since_ms);
    if (kf_member_is_fenced(member)) {
        cause.kind = KF_CAUSE_FENCED;
    } else if (subscription_changed) {
        cause.kind = KF_CAUSE_SUBSCRIPTION;
        cause.fault = KF_UNKNOWN;
    } else if (says_metadata || (!reason && (saw_new_topics || (saw_new_racks && member->rack)))) {
        cause.kind = KF_CAUSE_METADATA;
        cause.inferred = !says_metadata;
        cause.fault = saw_new_racks ? model->rack_fault : fault;
    } else if (client_state->coordinator_moved_ms || client_state->timed_out) {
        cause.kind = client_state->coordinator_moved_ms ? KF_CAUSE_COORDINATOR_MOVED
                                                        : KF_CAUSE_SESSION_EXPIRED;
        cause.inferred = true;
        cause.in_outage =
            fault == KF_UNKNOWN && kf_trouble_had_outage(&model->trouble, client_state->coordinator,
                                                         client_state->answered_ms);
    }
    return cause;
}

static bool brings_new_partitions(const struct kf_rebalance *rebalance, int64_t since_ms)
{
    for (size_t i = 0; i < rebalance->reassignments.count; i++) {
        const struct kf_reassignment *reassignment = &rebalance->reassignments.items[i];
        const struct kf_known_topic *topic = reassignment->partition->known;
        if (reassignment->is_first &&
            (reassignment->partition->index >= topic->partitions || topic->resized_ms > since_ms))
            return true;
    }
    return false;
}

void kf_cause_infer_from_cluster(const struct kf_group *group, struct kf_rebalance *rebalance)
{
    struct kf_cause *cause = &rebalance->cause;
    int64_t since_ms = KF_MAX(rebalance->stable_before_ms, rebalance->start_ms - COINCIDENCE_MS);
    if (!kf_cause_is_unknown(cause) || !rebalance->stable_before_ms ||
        group->model->now.at_ms > KF_MAX(rebalance->end_ms, rebalance->start_ms) + COINCIDENCE_MS)
        return;
    /* A client that is told the new leader in the refusal may never ask where the replicas are. */
    bool changed = brings_new_partitions(rebalance, since_ms) ||
                   (group->broker_assigns && group->leader_moved_ms > since_ms);
    for (size_t i = 0; !changed && i < group->active.count; i++)
        changed = topics_changed(group->active.items[i]->member, group->broker_assigns, since_ms);
    size_t moves = group->coordinators.count;
    if (changed)
        cause->kind = KF_CAUSE_METADATA;
    else if (moves > 1 && group->coordinators.items[moves - 1].from_ms > since_ms)
        cause->kind = KF_CAUSE_COORDINATOR_MOVED;
    cause->inferred = cause->kind != KF_CAUSE_UNKNOWN;
}
