#include "model/streams_user_data.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/streams.h"
#include "model/user_data.h"

/* The versions of the two formats that brought each field. */
enum {
    HAS_ENDPOINT = 2,
    HAS_LATEST_VERSION = 3,
    HAS_OFFSET_SUMS = 7,
    HAS_PROBE_TIME = 7,
    HAS_TOPOLOGY_NAMES = 10,
};

static int64_t read_version(struct kf_user_data *in)
{
    int64_t version = kf_next_number(in, 4);
    if (version >= HAS_LATEST_VERSION)
        kf_next_number(in, 4);
    return version;
}

static const char *subtopology_numbered(struct kf_group *group, int64_t id)
{
    char *text = kf_format("%" PRId64, id);
    const char *kept = kf_group_keep_text(group, text);
    free(text);
    return kept;
}

/* A running task reports a negative sum in place of its true one. */
static void read_offset_sum(struct kf_user_data *in, struct kf_member *member,
                            const char *subtopology)
{
    int32_t partition = (int32_t)kf_next_number(in, 4);
    int64_t sum = kf_next_number(in, 8);
    if (!in->ran_out)
        KF_PUSH(
            &member->streams->offsets,
            (struct kf_task_offset){subtopology, partition, KF_MAX(sum, KF_UNKNOWN), KF_UNKNOWN});
}

void kf_streams_read_subscription(struct kf_member *member, struct kf_bytes data)
{
    struct kf_user_data in = {data};
    struct kf_streams_member *streams = kf_streams_of(member);
    int64_t version = read_version(&in);
    kf_next_bytes(&in, KF_UUID_SIZE);
    for (int list = 0; version < HAS_OFFSET_SUMS && list < 2; list++)
        kf_next_bytes(&in, 8 * kf_next_number(&in, 4));
    struct kf_bytes endpoint =
        version >= HAS_ENDPOINT ? kf_next_bytes(&in, kf_next_number(&in, 4)) : (struct kf_bytes){0};
    if (endpoint.size) {
        struct kf_buffer clean = {0};
        kf_text_add_clean(&clean, endpoint);
        free(streams->application_server);
        streams->application_server = kf_buffer_text(&clean);
    }
    streams->offsets.count = 0;
    for (int64_t left = version >= HAS_OFFSET_SUMS ? kf_next_number(&in, 4) : 0;
         left > 0 && !in.ran_out; left--) {
        const char *subtopology = subtopology_numbered(member->group, kf_next_number(&in, 4));
        for (int64_t sums = version >= HAS_TOPOLOGY_NAMES ? 1 : kf_next_number(&in, 4);
             sums > 0 && !in.ran_out; sums--)
            read_offset_sum(&in, member, subtopology);
        if (version >= HAS_TOPOLOGY_NAMES)
            kf_next_bytes(&in, kf_next_number(&in, 2));
    }
}

static struct kf_task read_task(struct kf_user_data *in, struct kf_group *group, int64_t version)
{
    struct kf_task task = {subtopology_numbered(group, kf_next_number(in, 4))};
    task.partition = (int32_t)kf_next_number(in, 4);
    if (version >= HAS_TOPOLOGY_NAMES)
        kf_next_bytes(in, 2 * kf_next_number(in, 4));
    return task;
}

/* On the wire a warm-up task is a standby. A new copy that the leader means to check on is one. */
static void tell_warm_up_from_standby(const struct kf_member *member, struct kf_task *task)
{
    task->inferred = member->group->warms_up && !kf_streams_has(member, task, KF_TASK_ACTIVE) &&
                     !kf_streams_has(member, task, KF_TASK_STANDBY);
    task->role = task->inferred ? KF_TASK_WARM_UP : KF_TASK_STANDBY;
}

void kf_streams_read_assignment(struct kf_member *member, struct kf_bytes data, int64_t at_ms)
{
    struct kf_user_data in = {data};
    KF_VEC(struct kf_task) tasks = {0};
    int64_t version = read_version(&in);
    for (int is_standby = 0; is_standby < 2; is_standby++) {
        for (int64_t left = kf_next_number(&in, 4); left > 0 && !in.ran_out; left--) {
            struct kf_task task = read_task(&in, member->group, version);
            for (int64_t sources = is_standby ? kf_next_number(&in, 4) : 0;
                 sources > 0 && !in.ran_out; sources--)
                kf_next_bytes(&in, (uint16_t)kf_next_number(&in, 2) + 4);
            if (is_standby)
                tell_warm_up_from_standby(member, &task);
            if (!in.ran_out)
                KF_PUSH(&tasks, task);
        }
    }
    kf_streams_assign(member, tasks.items, tasks.count, at_ms);
    free(tasks.items);
}

bool kf_streams_schedules_probe(struct kf_bytes data)
{
    struct kf_user_data in = {data};
    if (read_version(&in) < HAS_PROBE_TIME)
        return false;
    /* The time comes last. The largest number means never, and 0 at once, after a revocation. */
    kf_next_bytes(&in, (int64_t)in.rest.size - 8);
    int64_t at_ms = kf_next_number(&in, 8);
    return at_ms > 0 && at_ms < INT64_MAX;
}
