#include "model/pause.h"

#include "base/text.h"
#include "model/identity.h"
#include "model/model.h"
#include "model/partition.h"
#include "model/unseen.h"

enum {
    /* For a member that has a reason to stand still. */
    SHORTEST_STALL_MS = 2000,
    /* Longer than the usual 5 s between automatic commits, which are all that a backlog shows. */
    UNEXPLAINED_STALL_MS = 6500,
    MOST_STALLS = 100000,
};

static bool can_read(const struct kf_member *member)
{
    return !kf_member_is_cut_off(member) && !member->faults.freeze &&
           !(member->client && member->client->has_ended);
}

void kf_pause_begin(struct kf_partition *partition, struct kf_event_ref since)
{
    for (size_t i = 0; i < partition->ownerships.count; i++)
        if (partition->ownerships.items[i].owned && can_read(partition->ownerships.items[i].member))
            return;
    partition->is_stalled = false;
    if (partition->paused_since_ms)
        return;
    partition->paused_since_ms = since.at_ms;
    partition->pause_began = since;
}

int64_t kf_progress_ms(const struct kf_ownership *ownership)
{
    int64_t at_ms = KF_MAX(ownership->since.at_ms, ownership->progress_ms);
    return ownership->first_fetch_ms ? KF_MAX(at_ms, ownership->member->client_state.backlog_ms)
                                     : at_ms;
}

static void stall_if_idle(struct kf_partition *partition, const struct kf_ownership *ownership,
                          int64_t at_ms, int64_t least_ms)
{
    const struct kf_member *member = ownership->member;
    int64_t since_ms = KF_MAX(kf_progress_ms(ownership), member->group->model->late_until_ms);
    if (partition->paused_since_ms || !ownership->first_fetch_ms ||
        kf_may_fetch_unseen(ownership) || member->protocol == KF_PROTOCOL_SHARE ||
        at_ms - since_ms <= least_ms + member->client_state.fetch_wait_ms ||
        !partition->known->partitions || kf_partition_is_changelog(partition))
        return;
    partition->paused_since_ms = since_ms;
    partition->pause_began =
        member->client_state.last_fetch.number ? member->client_state.last_fetch : ownership->since;
    partition->is_stalled = true;
}

void kf_pause_if_idle(struct kf_partition *partition, const struct kf_ownership *ownership,
                      int64_t at_ms)
{
    if (!ownership->member->group->has_no_id)
        stall_if_idle(partition, ownership, at_ms, SHORTEST_STALL_MS);
}

/* The fault that touched the member about then, or KF_UNKNOWN. */
static int64_t fault_behind(const struct kf_member *member, int64_t since_ms)
{
    since_ms -= SHORTEST_STALL_MS;
    if (!member)
        return KF_UNKNOWN;
    if (kf_member_kill(member))
        return kf_member_kill(member);
    if (member->faults.last && member->faults.last_ms >= since_ms)
        return member->faults.last;
    return member->client && member->client->fault && member->client->fault_ms >= since_ms
               ? member->client->fault
               : KF_UNKNOWN;
}

static struct kf_stall stall_of(const struct kf_partition *partition, int64_t to_ms, bool is_open)
{
    const struct kf_member *member = partition->owner ? partition->owner : partition->last_owner;
    return (struct kf_stall){(struct kf_partition *)partition,
                             member,
                             partition->paused_since_ms,
                             to_ms,
                             fault_behind(member, partition->paused_since_ms),
                             partition->is_stalled,
                             is_open};
}

struct kf_stall kf_open_stall(const struct kf_partition *partition)
{
    bool counts = partition->paused_since_ms && partition->wanted_ms > partition->paused_since_ms;
    return counts ? stall_of(partition, partition->wanted_ms, true) : (struct kf_stall){0};
}

static void keep(struct kf_group *group, struct kf_stall stall)
{
    if (group->stalls.count == MOST_STALLS)
        KF_DROP_FIRST(&group->stalls, MOST_STALLS / 4);
    if (stall.to_ms > stall.from_ms)
        KF_PUSH(&group->stalls, stall);
}

void kf_pause_end(struct kf_partition *partition, struct kf_ownership *ownership,
                  struct kf_reassignment *reassignment, struct kf_event_ref event)
{
    struct kf_group *group = ownership->member->group;
    int64_t since_ms = partition->paused_since_ms;
    int64_t stop_ms = group->model->stop_ms;
    ownership->progress_ms = KF_MAX(ownership->progress_ms, event.at_ms);
    /* A summary tells of a member's last fetches only after it has been stopped. */
    if (!since_ms || (!reassignment && (event.at_ms <= since_ms || !can_read(ownership->member))))
        return;
    if (stop_ms && since_ms < stop_ms && event.at_ms > stop_ms)
        keep(group, kf_open_stall(partition));
    else if (reassignment)
        reassignment->pause_ms += reassignment->paused ? KF_MAX(event.at_ms - since_ms, 0) : 0;
    else if (!stop_ms || since_ms < stop_ms)
        keep(group, stall_of(partition, event.at_ms, false));
    if (!reassignment || reassignment->paused)
        kf_observe((struct kf_observation){KF_OBSERVED_PAUSE_END, group, ownership->member,
                                           partition,
                                           .is_inferred = reassignment && reassignment->inferred,
                                           .at_ms = since_ms, .event = event});
    partition->paused_since_ms = 0;
    partition->is_stalled = false;
}

/* Connect moves a sink's task, and its consumer with it, to another worker. */
static bool takes_place_of(const struct kf_client *newer, const struct kf_client *older)
{
    static const char prefix[] = "connector-consumer-";
    return newer->pid == older->pid ||
           (older->client_id && strncmp(older->client_id, prefix, strlen(prefix)) == 0 &&
            kf_text_equal(newer->client_id, older->client_id));
}

bool kf_member_has_quit(const struct kf_member *member)
{
    if (member->connection && !kf_member_has_left(member))
        return false;
    if (!kf_member_runs(member) || !member->client_state.assigned_ms || kf_member_kill(member) ||
        member->faults.freeze || member->faults.is_told_to_end ||
        member->client_state.fencing.error == KF_ERR_FENCED_INSTANCE_ID)
        return false;
    /* A framework may put a new consumer in its place. */
    for (size_t i = 0; i < member->group->tracked.count; i++) {
        const struct kf_member *other = member->group->tracked.items[i];
        if (other != member && other->client && member->client &&
            takes_place_of(other->client, member->client) && other->connection &&
            other->client_state.joined_ms >= member->client_state.last_request.at_ms &&
            !kf_member_has_left(other))
            return false;
    }
    return kf_member_has_left(member) || !member->client->connections;
}

static bool means_to_read(const struct kf_member *member)
{
    return member->client && !member->client->has_ended && !kf_member_has_left(member) &&
           (member->connection || kf_member_kill(member) || kf_member_runs(member));
}

/* The topics that some member of the group waits to be given. */
static struct kf_map awaited_topics(const struct kf_group *group)
{
    struct kf_map topics = {0};
    bool others_may_read = kf_group_has_unseen_members(group);
    for (size_t i = 0; group->owned_partitions < group->partitions.count && !others_may_read &&
                       i < group->tracked.count;
         i++) {
        const struct kf_member *member = group->tracked.items[i];
        for (size_t t = 0; means_to_read(member) && t < member->topics.count; t++)
            kf_map_put(&topics, kf_text_key(member->topics.items[t]->name), &topics);
    }
    return topics;
}

static void watch(struct kf_partition *partition, int64_t at_ms)
{
    const struct kf_member *owner = partition->owner;
    const struct kf_group *group = owner->group;
    const struct kf_ownership *ownership = kf_partition_ownership(partition, owner);
    int64_t since_ms = kf_progress_ms(ownership);
    if (at_ms - since_ms <= SHORTEST_STALL_MS || !means_to_read(owner))
        return;
    /* Its pause may have ended at any time. */
    if (kf_may_fetch_unseen(ownership))
        partition->paused_since_ms = 0;
    bool has_reason = fault_behind(owner, since_ms) != KF_UNKNOWN ||
                      kf_trouble_had_outage(&group->model->trouble, ownership->broker, since_ms);
    /* A reader that commits nothing may be a test's own, which polls only now and then. */
    if (has_reason || !group->has_no_id)
        stall_if_idle(partition, ownership, at_ms,
                      has_reason ? SHORTEST_STALL_MS : UNEXPLAINED_STALL_MS);
}

void kf_pauses_tick(struct kf_group *group, int64_t at_ms)
{
    struct kf_map awaited = awaited_topics(group);
    for (size_t i = 0; i < group->partitions.count; i++) {
        struct kf_partition *partition = group->partitions.items[i];
        if (partition->owner)
            watch(partition, at_ms);
        if (!partition->paused_since_ms || !partition->known->partitions ||
            kf_partition_is_changelog(partition))
            continue;
        const struct kf_member *last = partition->owner ? partition->owner : partition->last_owner;
        bool is_awaited = kf_map_get(&awaited, kf_text_key(partition->topic));
        bool has_crashed =
            group->model->runs_service && last && last->client && last->client->has_ended &&
            (!kf_member_has_left(last) ||
             (last->protocol == KF_PROTOCOL_ASSIGN && last->faults.is_told_to_end)) &&
            !kf_group_has_unseen_members(group);
        if (has_crashed || (partition->owner ? means_to_read(last) : is_awaited))
            partition->wanted_ms = at_ms;
        /* A consumer that closes and then ends its process has only shut down. */
        else if (!group->active.count && last && kf_member_has_left(last) && !group->has_no_id)
            partition->wanted_ms = group->model->runs_service &&
                                           !kf_group_has_unseen_members(group) &&
                                           kf_member_has_quit(last)
                                       ? at_ms
                                       : 0;
    }
    kf_map_free(&awaited, NULL);
}

bool kf_group_awaits_progress(const struct kf_group *group)
{
    for (size_t i = 0; i < group->partitions.count; i++) {
        const struct kf_partition *partition = group->partitions.items[i];
        const struct kf_reassignment *reassignment = kf_partition_reassignment(partition);
        const struct kf_ownership *ownership = kf_partition_ownership(partition, partition->owner);
        if (reassignment && kf_reassignment_moves(reassignment) && ownership &&
            means_to_read(partition->owner) && can_read(partition->owner) &&
            ownership->first_offset >= 0 && ownership->highest_commit <= ownership->first_offset &&
            kf_partition_lag(partition))
            return true;
    }
    return false;
}
