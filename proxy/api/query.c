#include "api/query.h"

#include <stdlib.h>

#include "fault/outage.h"
#include "report/json.h"
#include "report/sorting.h"

enum { MOST_NAMED = 8 };

static int compare_partitions(const void *left, const void *right)
{
    return kf_compare_partitions(*(struct kf_partition *const *)left,
                                 *(struct kf_partition *const *)right);
}

json_t *kf_api_member(const struct kf_member *member)
{
    size_t count = member->owned.count;
    struct kf_partition **sorted = kf_alloc(count * sizeof *sorted);
    for (size_t i = 0; i < count; i++)
        sorted[i] = member->owned.items[i];
    qsort(sorted, count, sizeof *sorted, compare_partitions);
    json_t *partitions = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(partitions, kf_partition_json(sorted[i]));
    free(sorted);
    const struct kf_registration *registration = kf_member_registration(member);
    json_t *json = kf_member_json(member);
    json_object_update_new(
        json,
        json_pack("{s:s?, s:o, s:o, s:o}", "member_id", registration ? registration->id : NULL,
                  "generation",
                  kf_known_number(registration ? registration->generation : KF_UNKNOWN),
                  "partitions", partitions, "killed_by",
                  kf_known_number(kf_member_kill(member) ? kf_member_kill(member) : KF_UNKNOWN)));
    return json;
}

static const char *state_of(const struct kf_group *group)
{
    return group->rebalance ? "rebalancing" : group->active.count ? "stable" : "empty";
}

static json_t *last_rebalance_json(const struct kf_group *group)
{
    const struct kf_rebalance *last = kf_group_last_rebalance(group);
    if (!last)
        return json_null();
    json_t *json = kf_rebalance_json(last);
    json_object_del(json, "calls");
    json_object_del(json, "calls_left_out");
    return json;
}

json_t *kf_api_group(const struct kf_faults *faults, const struct kf_group *group)
{
    json_t *members = json_array();
    json_t *killed = json_array();
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        if (kf_member_is_in_group(member))
            json_array_append_new(members, kf_api_member(member));
        if (kf_member_kill(member))
            json_array_append_new(killed, json_string(member->name));
    }
    return json_pack(
        "{s:s, s:s, s:s, s:o, s:s?, s:o, s:o, s:o, s:I, s:o, s:I}", "id", group->id, "protocol",
        kf_protocol_name(group->protocol), "state", state_of(group), "generation",
        kf_known_number(group->generation), "leader", group->leader ? group->leader->name : NULL,
        "coordinator", kf_known_number(kf_coordinator_of(faults, group->id)), "members", members,
        "killed", killed, "rebalances",
        (json_int_t)group->forgotten + (json_int_t)group->rebalances.count, "last_rebalance",
        last_rebalance_json(group), "cursor", (json_int_t)faults->bus->now_ms());
}

char *kf_api_describe(const struct kf_group *group)
{
    struct kf_buffer text = {0};
    size_t count = group->active.count;
    kf_buffer_printf(&text, "it is %s, with %zu member%s", state_of(group), count,
                     count == 1 ? "" : "s");
    for (size_t i = 0; i < KF_MIN(count, MOST_NAMED); i++) {
        const struct kf_member *member = group->active.items[i]->member;
        kf_buffer_printf(&text, "%s%s%s", i ? ", " : ": ", member->name,
                         kf_member_kill(member) ? " (killed, and not removed yet)" : "");
    }
    kf_buffer_puts(&text, count > MOST_NAMED ? ", ..." : "");
    return kf_buffer_text(&text);
}
