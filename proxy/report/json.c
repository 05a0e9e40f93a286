#include "report/json.h"

#include <stdlib.h>

json_t *kf_known_number(int64_t number)
{
    return number == KF_UNKNOWN ? json_null() : json_integer(number);
}

static const char *name_of(const struct kf_member *member)
{
    return member ? member->name : NULL;
}

json_t *kf_member_json(const struct kf_member *member)
{
    const struct kf_client *client = member->client;
    json_t *ids = json_array();
    for (size_t i = 0; i < member->seats.count; i++)
        json_array_append_new(ids, json_string(member->seats.items[i]->id));
    return json_pack("{s:s, s:s?, s:s?, s:o, s:o, s:s?}", "name", member->name, "client_id",
                     client ? client->client_id : NULL, "instance_id", member->instance_id, "pid",
                     kf_known_number(client ? client->pid : KF_UNKNOWN), "member_ids", ids,
                     "software", client ? client->software : NULL);
}

json_t *kf_partition_json(const struct kf_partition *partition)
{
    return json_pack("{s:s, s:i}", "topic", partition->topic, "partition", partition->index);
}

static json_t *about_partition(const struct kf_partition *partition, json_t *more)
{
    json_t *json = kf_partition_json(partition);
    json_object_update_new(json, more);
    return json;
}

static json_t *cause_json(const struct kf_cause *cause)
{
    return json_pack("{s:s, s:s?, s:b, s:o, s:s?}", "kind", kf_cause_name(cause->kind), "member",
                     name_of(cause->member), "inferred", cause->inferred, "fault",
                     kf_known_number(cause->fault), "reason", cause->reason);
}

json_t *kf_rebalance_json(const struct kf_rebalance *rebalance)
{
    json_t *moved = json_array();
    json_t *paused = json_array();
    const struct kf_handover **handovers = kf_sorted_handovers(rebalance);
    for (size_t i = 0; i < rebalance->handovers.count; i++) {
        const struct kf_handover *each = handovers[i];
        if (kf_handover_moves(each)) {
            json_t *move = json_pack("{s:s, s:s}", "from", each->from->name, "to", each->to->name);
            json_array_append_new(moved, about_partition(each->partition, move));
        }
        if (each->paused) {
            json_t *ms = kf_known_number(each->awaits_fetch ? KF_UNKNOWN : each->pause_ms);
            json_t *pause = json_pack("{s:o, s:b}", "ms", ms, "inferred", each->pause_inferred);
            json_array_append_new(paused, about_partition(each->partition, pause));
        }
    }
    free(handovers);
    return json_pack("{s:I, s:o, s:o, s:o, s:o}", "start_ms", (json_int_t)rebalance->start_ms,
                     "end_ms", kf_known_number(rebalance->end_ms), "cause",
                     cause_json(&rebalance->cause), "moved", moved, "paused", paused);
}

static json_t *group_json(const struct kf_group *group)
{
    json_t *members = json_array();
    json_t *ownership = json_array();
    json_t *rebalances = json_array();
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i]->seats.count)
            json_array_append_new(members, kf_member_json(group->members.items[i]));
    for (size_t i = 0; i < group->tenures.count; i++) {
        const struct kf_tenure *tenure = &group->tenures.items[i];
        json_t *span =
            json_pack("{s:s, s:I, s:o}", "member", tenure->member->name, "from_ms",
                      (json_int_t)tenure->from_ms, "to_ms", kf_known_number(tenure->to_ms));
        json_array_append_new(ownership, about_partition(tenure->partition, span));
    }
    for (size_t i = 0; i < group->rebalances.count; i++)
        if (kf_rebalance_is_told(group->rebalances.items[i]))
            json_array_append_new(rebalances, kf_rebalance_json(group->rebalances.items[i]));
    return json_pack("{s:s, s:s, s:s?, s:o, s:o, s:o}", "id", group->id, "protocol",
                     kf_protocol_name(group->protocol), "assignor", group->assignor, "members",
                     members, "ownership", ownership, "rebalances", rebalances);
}

static json_t *faults_json(const struct kf_outcome *outcome)
{
    json_t *faults = json_array();
    for (size_t i = 0; i < outcome->faults.count; i++) {
        const struct kf_fault_tally *fault = &outcome->faults.items[i];
        json_array_append_new(faults,
                              json_pack("{s:I, s:O, s:I, s:o}", "id", (json_int_t)fault->id, "rule",
                                        fault->rule, "hits", (json_int_t)fault->hits,
                                        "first_hit_ms", kf_known_number(fault->first_hit_ms)));
    }
    return faults;
}

json_t *kf_report_json(const struct kf_story *story)
{
    const struct kf_outcome *outcome = &story->outcome;
    struct kf_verdict verdict = kf_judge(outcome);
    json_t *reasons = json_array();
    json_t *groups = json_array();
    for (size_t i = 0; i < verdict.reasons.count; i++)
        json_array_append_new(reasons, json_string(verdict.reasons.items[i]));
    for (size_t i = 0; i < story->model.groups.count; i++)
        json_array_append_new(groups, group_json(story->model.groups.items[i]));
    json_t *report = json_pack(
        "{s:s, s:o, s:I, s:I, s:b, s:O?, s:o, s:o, s:I, s:[]}", "verdict",
        kf_verdict_name(verdict.exit), "reasons", reasons, "start_ms",
        (json_int_t)outcome->start_ms, "end_ms", (json_int_t)outcome->last_ms, "complete",
        outcome->ended, "seed", json_object_get(outcome->options, "seed"), "groups", groups,
        "faults", faults_json(outcome), "undecodable", (json_int_t)outcome->undecodable, "checks");
    kf_verdict_free(&verdict);
    return kf_must(report);
}
