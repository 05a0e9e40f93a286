#include "model/connect.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/broker_assignment.h"
#include "model/ownership.h"
#include "model/partition.h"
#include "model/pause.h"
#include "model/user_data.h"

enum { FIRST_INCREMENTAL_VERSION = 1, LONGEST_CONNECTOR = 240 };

struct assignment {
    int64_t error, config_offset, delay_ms;
    kf_partitions given, revoked;
};

static struct kf_bytes next_text(struct kf_user_data *in)
{
    return kf_next_bytes(in, kf_next_number(in, 2));
}

static void read_tasks(struct kf_user_data *in, struct kf_group *group, kf_partitions *list)
{
    for (int64_t connectors = kf_next_number(in, 4); connectors > 0 && !in->ran_out; connectors--) {
        struct kf_bytes name = next_text(in);
        struct kf_buffer topic = {0};
        kf_buffer_puts(&topic, KF_CONNECTOR_PREFIX);
        kf_text_add_clean(&topic,
                          (struct kf_bytes){name.data, KF_MIN(name.size, LONGEST_CONNECTOR)});
        for (int64_t tasks = kf_next_number(in, 4); tasks > 0 && !in->ran_out; tasks--) {
            int64_t task = kf_next_number(in, 4);
            if (!in->ran_out && task >= KF_THE_CONNECTOR)
                KF_PUSH(list, kf_group_add_partition(group, kf_buffer_text(&topic), (int32_t)task));
        }
        kf_buffer_free(&topic);
    }
}

static struct assignment read_assignment(struct kf_group *group, struct kf_bytes bytes)
{
    struct kf_user_data in = {bytes};
    struct assignment assignment = {0};
    int64_t version = kf_next_number(&in, 2);
    assignment.error = kf_next_number(&in, 2);
    /* The leader's member id, and its URL. */
    next_text(&in);
    next_text(&in);
    assignment.config_offset = kf_next_number(&in, 8);
    read_tasks(&in, group, &assignment.given);
    if (version >= FIRST_INCREMENTAL_VERSION) {
        read_tasks(&in, group, &assignment.revoked);
        assignment.delay_ms = kf_next_number(&in, 4);
    }
    return assignment;
}

/* Under "default" a worker stops everything before it joins. */
static bool is_eager(const struct kf_group *group)
{
    return kf_text_equal(group->assignor, "default");
}

void kf_connect_read_join(struct kf_member *worker, struct kf_bytes metadata)
{
    struct kf_user_data in = {metadata};
    int64_t version = kf_next_number(&in, 2);
    /* The worker's URL. */
    next_text(&in);
    worker->worker.config_offset = kf_next_number(&in, 8);
    if (version < FIRST_INCREMENTAL_VERSION || is_eager(worker->group))
        return;
    struct assignment held =
        read_assignment(worker->group, kf_next_bytes(&in, kf_next_number(&in, 4)));
    free(worker->claimed.items);
    worker->claimed = held.given;
    free(held.revoked.items);
}

/* An incremental assignment adds to what the worker has claimed, and revokes from that. */
static kf_partitions what_it_runs(const struct kf_member *worker, struct assignment *assignment)
{
    kf_partitions all = {0};
    struct kf_partition_set passed_over = kf_partition_set_of(&assignment->revoked);
    const kf_partitions *lists[] = {&worker->claimed, &assignment->given};
    for (size_t list = is_eager(worker->group); list < KF_COUNT(lists); list++) {
        for (size_t i = 0; i < lists[list]->count; i++) {
            if (!kf_partition_set_has(&passed_over, lists[list]->items[i]))
                KF_PUSH(&all, lists[list]->items[i]);
            kf_partition_set_add(&passed_over, lists[list]->items[i]);
        }
    }
    kf_partition_set_free(&passed_over);
    free(assignment->given.items);
    free(assignment->revoked.items);
    return all;
}

void kf_connect_read_broker_assignment(const struct kf_member *worker, struct kf_bytes assignment,
                                       int64_t at_ms)
{
    struct assignment read = read_assignment(worker->group, assignment);
    kf_partitions all = what_it_runs(worker, &read);
    kf_broker_assigns_to(worker, &all, at_ms);
    free(all.items);
}

/* The wire does not show a task's start, so its pause ends when a worker is given it. */
static void grant(struct kf_member *worker, struct kf_partition *task, int64_t at_ms)
{
    kf_own_grant(worker, task, at_ms);
    struct kf_reassignment *reassignment = kf_partition_reassignment(task);
    if (reassignment && reassignment->awaits_fetch) {
        reassignment->awaits_fetch = false;
        reassignment->resumed_ms = at_ms;
    } else {
        reassignment = NULL;
    }
    kf_pause_end(task, kf_partition_ownership(task, worker), reassignment,
                 kf_event_ref_at(worker->group, at_ms));
    task->config_offset = worker->group->config_offset;
}

void kf_connect_read_assignment(struct kf_member *worker, struct kf_bytes assignment, int64_t at_ms)
{
    struct kf_group *group = worker->group;
    struct assignment read = read_assignment(group, assignment);
    kf_partitions all = what_it_runs(worker, &read);
    bool is_behind =
        worker->client && (read.error || worker->worker.config_offset < read.config_offset);
    /* One that catches up with each answer only follows a config that keeps changing. */
    if (!is_behind || read.config_offset != group->config_offset)
        worker->worker.joins_behind = 0;
    if (is_behind && !worker->worker.joins_behind++)
        worker->worker.first_behind = group->model->now;
    group->config_offset = read.config_offset;
    group->delayed_until_ms = read.delay_ms > 0 ? at_ms + read.delay_ms : 0;
    for (size_t i = 0; i < all.count; i++)
        grant(worker, all.items[i], at_ms);
    free(worker->claimed.items);
    worker->claimed = all;
    if (!worker->client)
        kf_own_release_unclaimed(worker, at_ms);
    kf_own_update_revocation(worker);
}

/* A deletion changes the config. While the leader waits for a lost worker, that tells nothing. */
static bool was_deleted(const struct kf_group *group, const struct kf_partition *task)
{
    bool is_awaited =
        group->delayed_until_ms && task->last_owner && !kf_member_is_in_group(task->last_owner);
    return !task->owner && kf_group_is_stable(group) && !is_awaited &&
           task->config_offset != group->config_offset;
}

void kf_connect_tick(struct kf_group *group, int64_t at_ms)
{
    for (size_t i = 0; i < group->partitions.count; i++) {
        struct kf_partition *task = group->partitions.items[i];
        struct kf_ownership *ownership = kf_partition_ownership(task, task->owner);
        /* A worker that was cut off for less than its session carries on. */
        if (ownership && task->paused_since_ms)
            kf_pause_end(task, ownership, NULL,
                         kf_event_ref_at(group, kf_member_registration(task->owner)->seen_ms));
        if (was_deleted(group, task))
            task->paused_since_ms = 0;
        if (task->paused_since_ms && group->active.count)
            task->wanted_ms = at_ms;
    }
}

bool kf_connector_runs_on(const struct kf_group *group, const struct kf_partition *connector)
{
    bool has_task = false;
    for (size_t i = 0; connector->index == KF_THE_CONNECTOR && i < group->partitions.count; i++) {
        const struct kf_partition *task = group->partitions.items[i];
        if (task == connector || task->known != connector->known)
            continue;
        if (task->paused_since_ms)
            return false;
        has_task |= task->owner != NULL;
    }
    return has_task;
}
