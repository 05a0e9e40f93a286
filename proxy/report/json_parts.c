/* The parts of the JSON report that are small enough to build in memory. */
#include <stdlib.h>

#include "check/verdict.h"
#include "model/partition.h"
#include "report/diagnoses.h"
#include "report/json_parts.h"
#include "report/producers.h"
#include "report/records.h"
#include "report/sorting.h"
#include "report/trouble.h"

/* Null for 0. */
static json_t *known_time(int64_t at_ms)
{
    return at_ms ? json_integer(at_ms) : json_null();
}

static const char *name_of(const struct kf_member *member)
{
    return member ? member->name : NULL;
}

/* Takes both. */
static json_t *joined(json_t *object, json_t *more)
{
    json_object_update_new(object, more);
    return object;
}

static json_t *streams_json(const struct kf_streams_member *streams)
{
    json_t *offsets = json_array();
    for (size_t i = 0; streams && i < streams->offsets.count; i++) {
        const struct kf_task_offset *each = &streams->offsets.items[i];
        json_array_append_new(offsets, json_pack("{s:s, s:i, s:o, s:o}", "subtopology",
                                                 each->subtopology, "partition", each->partition,
                                                 "offset", kf_known_number(each->offset),
                                                 "end_offset", kf_known_number(each->end_offset)));
    }
    return json_pack("{s:s?, s:o}", "application_server",
                     streams ? streams->application_server : NULL, "task_offsets", offsets);
}

json_t *kf_member_json(const struct kf_member *member)
{
    const struct kf_client *client = member->client;
    json_t *ids = json_array();
    for (size_t i = 0; i < member->registrations.count; i++)
        json_array_append_new(ids, json_string(member->registrations.items[i]->id));
    return joined(
        json_pack("{s:s, s:s?, s:s?, s:o, s:o, s:s?, s:s, s:s?, s:b, s:s?}", "name", member->name,
                  "client_id", client ? client->client_id : NULL, "instance_id",
                  member->instance_id, "pid", kf_known_number(client ? client->pid : KF_UNKNOWN),
                  "member_ids", ids, "software", client ? client->software : NULL, "protocol",
                  kf_protocol_name(member->protocol), "rack", member->rack, "bypasses",
                  !client && member->protocol != KF_PROTOCOL_ASSIGN, "refused",
                  member->client_state.refusal ? kf_error_name(member->client_state.refusal)
                                               : NULL),
        joined(kf_margins_json(member), streams_json(member->streams)));
}

static json_t *place_json(const char *topic, int32_t index)
{
    const char *connector = kf_connector_in(topic);
    json_t *number = kf_known_number(topic ? index : KF_UNKNOWN);
    return connector ? json_pack("{s:n, s:n, s:s, s:o}", "topic", "partition", "connector",
                                 connector, "task", number)
                     : json_pack("{s:s?, s:o}", "topic", topic, "partition", number);
}

json_t *kf_partition_json(const struct kf_partition *partition)
{
    return place_json(partition->topic, partition->index);
}

json_t *kf_cause_json(const struct kf_cause *cause)
{
    return json_pack("{s:s, s:s?, s:b, s:o, s:s?, s:b}", "kind", kf_cause_name(cause->kind),
                     "member", name_of(cause->member), "inferred", cause->inferred, "fault",
                     kf_known_number(cause->fault), "reason", cause->reason, "outage",
                     cause->in_outage);
}

static json_t *reassignments_json(const struct kf_rebalance *rebalance)
{
    json_t *moved = json_array();
    json_t *paused = json_array();
    const struct kf_reassignment **reassignments = kf_sorted_reassignments(rebalance);
    for (size_t i = 0; i < rebalance->reassignments.count; i++) {
        const struct kf_reassignment *each = reassignments[i];
        if (kf_reassignment_moves(each))
            json_array_append_new(moved, joined(kf_partition_json(each->partition),
                                                json_pack("{s:s, s:s}", "from", each->from->name,
                                                          "to", each->to->name)));
        if (each->paused)
            json_array_append_new(
                paused,
                joined(kf_partition_json(each->partition),
                       json_pack("{s:o, s:b, s:o, s:i}", "ms",
                                 kf_known_number(each->awaits_fetch ? KF_UNKNOWN : each->pause_ms),
                                 "inferred", each->inferred, "reread",
                                 kf_known_number(each->reread), "overlap_ms", each->overlap_ms)));
    }
    free(reassignments);
    return json_pack("{s:o, s:o}", "moved", moved, "paused", paused);
}

static json_t *calls_json(const struct kf_rebalance *rebalance)
{
    json_t *calls = json_array();
    for (size_t i = 0; i < rebalance->calls.count; i++) {
        const struct kf_rebalance_call *step = &rebalance->calls.items[i];
        const struct kf_api *api = kf_api_by_key(step->key);
        json_array_append_new(calls,
                              json_pack("{s:s, s:s?, s:I, s:o, s:o, s:s?, s:o}", "member",
                                        step->member->name, "api", api ? api->name : NULL,
                                        "received_ms", (json_int_t)step->asked_ms, "delivered_ms",
                                        known_time(step->delivered_ms), "generation",
                                        kf_known_number(step->generation), "error",
                                        step->error ? kf_error_name(step->error) : NULL, "fault",
                                        kf_known_number(step->fault)));
    }
    return json_pack("{s:o, s:I}", "calls", calls, "calls_left_out",
                     (json_int_t)rebalance->calls_left_out);
}

json_t *kf_rebalance_json(const struct kf_rebalance *rebalance)
{
    struct kf_costs costs = KF_NO_COSTS;
    kf_costs_add(&costs, rebalance);
    json_t *also = json_array();
    for (size_t i = 0; i < rebalance->also.count; i++)
        json_array_append_new(also, kf_cause_json(&rebalance->also.items[i]));
    json_t *slowest = rebalance->slowest
                          ? json_pack("{s:s, s:I}", "member", rebalance->slowest->name, "ms",
                                      (json_int_t)rebalance->slowest_ms)
                          : json_null();
    bool ended = rebalance->end_ms != KF_UNKNOWN;
    json_t *json = json_pack(
        "{s:I, s:o, s:o, s:o, s:o, s:s, s:o, s:o, s:o, s:o}", "start_ms",
        (json_int_t)rebalance->start_ms, "end_ms", kf_known_number(rebalance->end_ms), "cause",
        kf_cause_json(&rebalance->cause), "also", also, "slowest", slowest, "protocol",
        kf_protocol_name(rebalance->protocol), "generation", kf_known_number(rebalance->generation),
        "members", kf_known_number(ended ? (int64_t)rebalance->members : KF_UNKNOWN),
        "fewest_moves", kf_known_number(rebalance->fewest_moves), "reread",
        kf_known_number(costs.reread));
    return joined(joined(json, reassignments_json(rebalance)), calls_json(rebalance));
}

json_t *kf_costs_json(const struct kf_costs *costs)
{
    const struct {
        const char *key;
        int64_t number;
    } fields[] = {
        {"rebalances", costs->rebalances},
        {"rebalancing_ms", costs->duration_ms},
        {"longest_rebalance_ms", costs->longest_ms},
        {"moved", costs->moved},
        {"fewest_moves", costs->fewest_moves},
        {"paused", costs->paused},
        {"pause_ms", costs->pause_ms},
        {"longest_pause_ms", costs->longest_pause_ms},
        {"reread", costs->reread},
        {"longest_overlap_ms", costs->longest_overlap_ms},
    };
    json_t *json = json_object();
    for (size_t i = 0; i < KF_COUNT(fields); i++)
        json_object_set_new(json, fields[i].key, kf_known_number(fields[i].number));
    return json;
}

static json_t *known_share(double share)
{
    return share < 0 ? json_null() : json_real((double)(int)(share * 10000 + 0.5) / 10000);
}

json_t *kf_group_summary_json(const struct kf_analysis *analysis, const struct kf_group *group)
{
    json_t *unseen = json_array();
    json_t *coordinators = json_array();
    json_t *idle = json_array();
    struct kf_blind_spot spots[KF_MOST_BLIND_SPOTS];
    for (size_t i = 0, count = kf_group_blind_spots(group, spots); i < count; i++)
        json_array_append_new(
            unseen, json_pack("{s:s, s:s}", "kind", spots[i].kind, "message", spots[i].message));
    for (size_t i = 0; i < group->coordinators.count; i++)
        json_array_append_new(coordinators,
                              json_pack("{s:I, s:I}", "broker",
                                        (json_int_t)group->coordinators.items[i].broker, "from_ms",
                                        (json_int_t)group->coordinators.items[i].from_ms));
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        json_int_t idle_ms = kf_member_idle_ms(analysis, member);
        if (idle_ms)
            json_array_append_new(idle,
                                  json_pack("{s:s, s:I}", "member", member->name, "ms", idle_ms));
    }
    struct kf_costs costs = kf_group_costs(analysis, group, 0);
    struct kf_locality locality = kf_group_locality(group);
    return json_pack("{s:s, s:b, s:s, s:s?, s:s?, s:o, s:o, s:o, s:o, s:o, s:{s:o, s:o}}", "id",
                     group->id, "read_records", group->has_read, "protocol",
                     kf_protocol_name(group->protocol), "protocol_type", group->protocol_type,
                     "assignor", group->assignor, "generation", kf_known_number(group->generation),
                     "unseen", unseen, "coordinators", coordinators, "totals",
                     kf_costs_json(&costs), "idle", idle, "rack_locality", "partitions",
                     known_share(locality.partitions), "bytes", known_share(locality.bytes));
}

static json_t *faults_json(const struct kf_outcome *outcome)
{
    json_t *faults = json_array();
    for (size_t i = 0; i < outcome->faults.count; i++) {
        const struct kf_fault_summary *fault = &outcome->faults.items[i];
        json_array_append_new(faults, json_pack("{s:I, s:O, s:I, s:o, s:o, s:o}", "id",
                                                (json_int_t)fault->id, "rule", fault->rule, "hits",
                                                (json_int_t)fault->hits, "first_hit_ms",
                                                kf_known_number(fault->first_hit_ms), "last_hit_ms",
                                                kf_known_number(fault->last_hit_ms), "end_ms",
                                                kf_known_number(fault->end_ms)));
    }
    return faults;
}

static json_t *finding_json(const struct kf_finding *finding, struct kf_blame blame)
{
    json_t *json = json_pack(
        "{s:s?, s:s?, s:s*, s:I, s:s, s:o, s:b, s:s, s:s?, s:o*}", "group", finding->group,
        "member", finding->member, "client", finding->client, "at_ms", (json_int_t)finding->at_ms,
        "message", finding->message, "events", kf_evidence_json(finding->events), "certain",
        !finding->doubt, "likely_cause", kf_culprit_name(blame.culprit), "known_bug",
        blame.bug ? blame.bug->link : NULL, "skipped",
        finding->skipped ? json_pack("{s:I, s:I}", "offset", (json_int_t)finding->skipped_from,
                                     "count", (json_int_t)finding->skipped)
                         : NULL);
    return joined(json, place_json(finding->topic, finding->partition));
}

static json_t *checks_json(const struct kf_checks *checks, const struct kf_diagnoses *diagnoses)
{
    json_t *list = json_array();
    for (const struct kf_check *check = checks->all; check < checks->all + KF_CHECK_COUNT;
         check++) {
        if (!kf_check_is_listed(check))
            continue;
        json_t *findings = json_array();
        for (size_t i = 0; i < check->findings.count; i++)
            json_array_append_new(
                findings, finding_json(&check->findings.items[i],
                                       kf_blame_of(diagnoses, check, &check->findings.items[i])));
        json_array_append_new(list,
                              json_pack("{s:s, s:s, s:s?, s:o, s:b}", "name", check->kind->name,
                                        "verdict", kf_check_verdict_name(kf_check_verdict(check)),
                                        "reason", kf_check_skip_reason(check), "findings", findings,
                                        "has_more_findings", check->has_more_findings));
    }
    return list;
}

static json_t *marks_json(const struct kf_outcome *outcome)
{
    json_t *marks = json_array();
    for (size_t i = 0; i < outcome->marks.count; i++) {
        const struct kf_mark *mark = &outcome->marks.items[i];
        json_array_append_new(
            marks, json_pack("{s:I, s:s}", "at_ms", (json_int_t)mark->at_ms, "text", mark->text));
    }
    return marks;
}

static json_t *selection_json(const struct kf_view *view)
{
    return view->origin_ms ? json_pack("{s:O?, s:I}", "groups", view->groups, "recording_start_ms",
                                       (json_int_t)view->origin_ms)
                           : json_null();
}

json_t *kf_run_json(const struct kf_analysis *analysis)
{
    const struct kf_outcome *outcome = &analysis->outcome;
    struct kf_verdict verdict = kf_verdict_of(analysis);
    struct kf_diagnoses diagnoses = kf_diagnose(analysis);
    json_t *reasons = json_array();
    for (size_t i = 0; i < verdict.reasons.count; i++)
        json_array_append_new(reasons, json_string(verdict.reasons.items[i].text));
    json_t *json = json_pack("{s:s, s:o, s:I, s:o, s:I, s:b, s:O?, s:I, s:o, s:o, s:o}", "verdict",
                             kf_verdict_name(verdict.exit), "reasons", reasons, "start_ms",
                             (json_int_t)outcome->start_ms, "stop_ms", known_time(outcome->stop_ms),
                             "end_ms", (json_int_t)outcome->last_ms, "complete", outcome->ended,
                             "seed", json_object_get(outcome->options, "seed"), "undecodable",
                             (json_int_t)outcome->undecodable, "checks",
                             checks_json(&outcome->checks, &diagnoses), "faults",
                             faults_json(outcome), "marks", marks_json(outcome));
    json_object_set_new(json, "dry_run",
                        json_boolean(json_is_true(json_object_get(outcome->options, "dry_run"))));
    json_object_set_new(json, "selection", selection_json(&outcome->view));
    json_object_set_new(json, "diagnoses", kf_diagnoses_json(&diagnoses));
    kf_diagnoses_free(&diagnoses);
    json_object_set_new(json, "records", kf_records_json(&outcome->checks.tracker));
    json_object_set_new(json, "producers", kf_producers_json(analysis));
    json_object_update_new(json, kf_trouble_json(analysis));
    kf_verdict_free(&verdict);
    return kf_must(json);
}
