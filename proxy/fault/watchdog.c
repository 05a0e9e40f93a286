#include "fault/watchdog.h"

#include <stdlib.h>

#include "base/duration.h"
#include "fault/group_filter.h"

struct position {
    int64_t offset, since_ms;
};

/* A script may stall a group with one short fault after another, so a break must be a real one. */
static bool is_at_work(const struct kf_faults *faults, int64_t lately_ms)
{
    for (size_t i = faults->all.count; i-- > 0;) {
        const struct kf_fault *fault = faults->all.items[i];
        if (fault->hits && (!fault->ended || fault->ended_ms > lately_ms))
            return true;
    }
    return false;
}

static bool is_wanted(const struct kf_group *group, const struct kf_partition *partition)
{
    /* A member behind another proxy may have taken it over. */
    if (!partition->owner && kf_group_has_unseen_members(group))
        return false;
    for (size_t i = 0; i < group->tracked.count; i++) {
        const struct kf_member *member = group->tracked.items[i];
        bool is_there = member->client && (kf_member_kill(member) || kf_member_runs(member)) &&
                        !kf_member_has_left(member);
        if (is_there && member == partition->owner)
            return true;
        for (size_t t = 0; is_there && !partition->owner && t < member->topics.count; t++)
            if (member->topics.items[t] == partition->known)
                return true;
    }
    return false;
}

/* Fetches that a rule empties or fails look like those of an idle topic, but for the rule. */
static bool is_starved(const struct kf_faults *faults, const struct kf_partition *partition)
{
    for (size_t i = 0; i < faults->live.count; i++) {
        const struct kf_fault *fault = faults->live.items[i];
        const struct kf_rule *rule = &fault->rule;
        if (fault->hits && !fault->ended && fault->hits != rule->times &&
            (rule->drop || rule->error) && (rule->apis[KF_API_FETCH] || !rule->api_names) &&
            partition->owner->faults.last_ms >= fault->first_hit_ms &&
            (!rule->topic || strcmp(rule->topic, partition->topic) == 0) &&
            (rule->partition < 0 || rule->partition == partition->index))
            return true;
    }
    return false;
}

static int64_t moved_ms(struct kf_watchdog *watchdog, const struct kf_partition *partition,
                        int64_t now_ms)
{
    const void *address = partition;
    struct kf_bytes key = kf_address_key(&address);
    struct position *position = kf_map_get_or_add(&watchdog->positions, key, sizeof *position);
    if (!position->since_ms || position->offset != partition->position)
        *position = (struct position){partition->position, now_ms};
    return position->since_ms;
}

static int64_t still_since_ms(struct kf_watchdog *watchdog, const struct kf_faults *faults,
                              const struct kf_partition *partition, int64_t now_ms)
{
    if (partition->paused_since_ms || !partition->owner)
        return partition->paused_since_ms ? partition->paused_since_ms : now_ms;
    if (is_starved(faults, partition))
        return moved_ms(watchdog, partition, now_ms);
    const struct kf_ownership *ownership = kf_partition_ownership(partition, partition->owner);
    return ownership ? KF_MAX(ownership->fetched_ms, ownership->since.at_ms) : now_ms;
}

static bool has_live_fault(const struct kf_faults *faults)
{
    for (size_t i = 0; i < faults->live.count; i++)
        if (!faults->live.items[i]->ended)
            return true;
    return false;
}

char *kf_watchdog_poll(struct kf_watchdog *watchdog, const struct kf_faults *faults)
{
    int64_t now_ms = faults->bus->now_ms();
    if (faults->dry_run || !is_at_work(faults, now_ms - watchdog->limit_ms)) {
        kf_watchdog_free(watchdog);
        return NULL;
    }
    if (!watchdog->since_ms)
        watchdog->since_ms = now_ms;
    for (size_t g = 0; has_live_fault(faults) && kf_group_or_readers(faults->model, g); g++) {
        const struct kf_group *group = kf_group_or_readers(faults->model, g);
        if (!kf_group_filter_allows_group(faults, NULL, group->id))
            continue;
        if (!watchdog->has_said_partly_seen && kf_group_has_unseen_members(group)) {
            watchdog->has_said_partly_seen = true;
            kf_bus_note(
                faults->bus,
                "--abort-if-paused cannot judge the whole group %s, since some of its members do "
                "not come through this proxy; \"kafault ctl start\" on all its proxies does",
                group->id);
        }
        for (size_t i = 0; i < group->partitions.count; i++) {
            const struct kf_partition *partition = group->partitions.items[i];
            int64_t since_ms = still_since_ms(watchdog, faults, partition, now_ms);
            int64_t still_ms = now_ms - KF_MAX(since_ms, watchdog->since_ms);
            if (still_ms <= watchdog->limit_ms || !is_wanted(group, partition))
                continue;
            kf_watchdog_free(watchdog);
            return kf_format("%s/%d stood still for %s in the group %s, past --abort-if-paused, "
                             "so every fault was undone",
                             partition->topic, partition->index, kf_duration_show(still_ms).text,
                             group->id);
        }
    }
    return NULL;
}

void kf_watchdog_free(struct kf_watchdog *watchdog)
{
    kf_map_free(&watchdog->positions, free);
    watchdog->since_ms = 0;
    watchdog->has_said_partly_seen = false;
}
