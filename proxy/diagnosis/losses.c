/* Members that are put out of their group, or that end without leaving it. */
#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "diagnosis/kinds.h"
#include "model/identity.h"

enum { LOOP = 2, CRASH_LOOP = 3, BRIEF_LIFE_MS = 10 * 60 * 1000 };

/* The last loss of one that has ended is its end. */
static int64_t losses_survived(const struct kf_member *member, enum kf_cause_kind kind)
{
    const struct kf_member_losses *losses = &member->losses;
    if (!losses->count || losses->kind != kind || !member->client)
        return 0;
    bool is_back = member->client_state.last_request.at_ms > losses->last.at_ms;
    return losses->count -
           (kind == KF_CAUSE_SESSION_EXPIRED && !is_back && !member->client->connections);
}

static int64_t gap_ms(const struct kf_member *member, enum kf_cause_kind kind)
{
    return kind == KF_CAUSE_POLL_INTERVAL ? kf_longest_poll_gap_ms(member)
                                          : member->margins.silence_ms;
}

static void advise_session(struct kf_diagnosis *diagnosis, const struct kf_member *member)
{
    const struct kf_library *library = kf_library_of(member->client);
    int64_t enough_ms = KF_MAX(2 * member->session_timeout_ms, member->margins.silence_ms * 3 / 2);
    if (kf_member_is_classic(member))
        kf_advise(diagnosis, "Raise %s above %s", library->session,
                  kf_library_time(library, enough_ms).text);
    else
        kf_advise(diagnosis,
                  "Raise the group's consumer.session.timeout.ms, on the brokers, above %s",
                  kf_library_time(kf_library_of(NULL), enough_ms).text);
    kf_advise(diagnosis, ", or %s.",
              library->kind == KF_KAFKAJS    ? "call heartbeat() while a handler works"
              : library->kind == KF_AIOKAFKA ? "keep blocking work off the event loop"
                                             : "find what stops its heartbeats, such as garbage "
                                               "collection or a handler that blocks them");
}

static void diagnose_loop(struct kf_diagnoses *diagnoses, const struct kf_group *group,
                          enum kf_cause_kind kind)
{
    const struct kf_member *worst = NULL;
    int64_t times = 0;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        times += losses_survived(member, kind);
        if (losses_survived(member, kind) && (!worst || gap_ms(member, kind) > gap_ms(worst, kind)))
            worst = member;
    }
    if (!worst || times < LOOP)
        return;
    bool polls = kind == KF_CAUSE_POLL_INTERVAL;
    struct kf_diagnosis *diagnosis =
        kf_diagnosis_add(diagnoses, polls ? "poll-loop" : "session-loop", KF_SETTING, group->id);
    diagnosis->is_inferred = true;
    for (size_t i = 0; i < group->members.count; i++)
        if (losses_survived(group->members.items[i], kind))
            kf_diagnosis_cite(diagnosis, group->members.items[i]->name,
                              group->members.items[i]->losses.last);
    int64_t limit_ms = polls ? worst->rebalance_timeout_ms : worst->session_timeout_ms;
    int64_t took_ms = gap_ms(worst, kind);
    kf_tell(diagnosis, "%s is in a %s loop: %s %s ", group->id, polls ? "poll" : "session",
            worst->name, polls ? "took" : "went");
    kf_tell(diagnosis, "%s %s", took_ms > limit_ms ? kf_duration_show(took_ms).text : "too long",
            polls ? "between polls" : "without a heartbeat");
    if (limit_ms > 0)
        kf_tell(diagnosis, ", and its limit is %s", kf_duration_show(limit_ms).text);
    kf_tell(diagnosis, ". A member was lost that way %" PRId64 " times.", times);
    kf_diagnosis_tell_cost(diagnosis, group);
    const struct kf_library *library = kf_library_of(worst->client);
    if (polls)
        kf_advise(diagnosis, "Raise %s above %s, or %s.", library->poll_interval,
                  kf_library_time(library, KF_MAX(2 * limit_ms, took_ms * 3 / 2)).text,
                  library->fewer_records);
    else
        advise_session(diagnosis, worst);
}

/* Whether the last fault to touch it, if any, only asked it to end. */
static bool was_left_alone(const struct kf_outcome *outcome, const struct kf_member *member)
{
    for (size_t i = 0; member->faults.is_told_to_end && i < outcome->faults.count; i++)
        if (outcome->faults.items[i].id == member->faults.last)
            return kf_text_equal(kf_json_text(outcome->faults.items[i].rule, "signal"), "TERM");
    return !member->faults.is_told_to_end && !kf_member_kill(member) &&
           KF_MAX(member->faults.last_ms, member->client->fault_ms) <
               member->client_state.assigned_ms;
}

/* When it ended without a leave, and not at the hands of a fault or the cluster; else 0. */
static int64_t vanished_ms(const struct kf_diagnoses *diagnoses, const struct kf_member *member)
{
    const struct kf_outcome *outcome = &diagnoses->analysis->outcome;
    const struct kf_client *client = member->client;
    if (!client || client->connections || !member->client_state.assigned_ms ||
        kf_member_has_left(member) || kf_member_is_fenced(member) || member->was_lost_in_outage ||
        !was_left_alone(outcome, member) || client->disconnected_ms < outcome->start_ms ||
        (outcome->stop_ms && client->disconnected_ms >= outcome->stop_ms))
        return 0;
    return client->disconnected_ms;
}

/* In a deploy, the members that end are older than the first of them to end. */
static bool diagnose_crash_loop(struct kf_diagnoses *diagnoses, const struct kf_group *group)
{
    int64_t crashes = 0;
    int64_t last_ms = 0;
    int64_t longest_life_ms = 0;
    struct kf_diagnosis found = {"crash-loop", KF_APPLICATION, true, group->id};
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        int64_t ended_ms = vanished_ms(diagnoses, member);
        if (!ended_ms || member->faults.is_told_to_end || member->admitted_ms < last_ms ||
            ended_ms - member->admitted_ms > BRIEF_LIFE_MS)
            continue;
        crashes++;
        last_ms = ended_ms;
        longest_life_ms = KF_MAX(longest_life_ms, ended_ms - member->admitted_ms);
        kf_diagnosis_cite(&found, member->name, member->client_state.last_request);
    }
    if (crashes < CRASH_LOOP) {
        free(found.members.items);
        return false;
    }
    struct kf_diagnosis *diagnosis =
        kf_diagnosis_add(diagnoses, found.kind, found.culprit, group->id);
    *diagnosis = found;
    kf_tell(diagnosis, "%s is in a crash loop: ", group->id);
    kf_diagnosis_tell_members(diagnosis);
    kf_tell(diagnosis, " joined one after another, and each ended without leaving within %s.",
            kf_duration_show(longest_life_ms).text);
    kf_diagnosis_tell_cost(diagnosis, group);
    kf_advise(diagnosis, "Find in its log why the process ends, such as an exception, its memory "
                         "limit or a liveness probe.");
    return true;
}

static void diagnose_poison(struct kf_diagnoses *diagnoses, const struct kf_group *group)
{
    const struct kf_partition *stuck = NULL;
    size_t count = 0;
    for (size_t i = 0; i < group->partitions.count; i++) {
        const struct kf_partition *partition = group->partitions.items[i];
        if (partition->restarts.count >= CRASH_LOOP - 1 &&
            partition->committed <= partition->restarts.offset) {
            stuck = stuck ? stuck : partition;
            count++;
        }
    }
    if (!stuck)
        return;
    struct kf_diagnosis *diagnosis =
        kf_diagnosis_add(diagnoses, "poison-record", KF_APPLICATION, group->id);
    diagnosis->is_inferred = true;
    kf_diagnosis_cite(diagnosis, NULL, stuck->restarts.first);
    kf_diagnosis_cite(diagnosis, stuck->restarts.member->name, stuck->restarts.last);
    kf_tell(diagnosis,
            "%s is stuck at offset %" PRId64 " of %s/%d: %" PRId64
            " owners in a row began there, and none got past it.",
            group->id, stuck->restarts.offset, stuck->topic, stuck->index,
            stuck->restarts.count + 1);
    if (count > 1)
        kf_tell(diagnosis, " The same goes for %zu more partition%s.", count - 1,
                kf_plural((int64_t)count - 1));
    if (kf_partition_lag(stuck) > 0)
        kf_tell(diagnosis, " Its lag is %" PRId64 ".", kf_partition_lag(stuck));
    kf_advise(diagnosis, "Look at the records from that offset on. Catch the error, send the "
                         "record to a dead-letter topic, and commit past it.");
}

/* Whether the others had to wait for its session to expire. */
static bool was_waited_for(const struct kf_member *member)
{
    const struct kf_group *group = member->group;
    const struct kf_registration *registration = kf_member_registration(member);
    for (size_t i = 0;
         registration && !kf_registration_is_active(registration) && i < group->members.count;
         i++) {
        const struct kf_member *other = group->members.items[i];
        if (other != member && other->admitted_ms &&
            other->client_state.assigned_ms >= registration->removed_ms)
            return true;
    }
    return false;
}

/* Whether another static member came while the coordinator still kept this one's place. */
static bool came_back_renamed(const struct kf_member *member, int64_t ended_ms)
{
    const struct kf_group *group = member->group;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *other = group->members.items[i];
        if (other->instance_id && !kf_text_equal(other->instance_id, member->instance_id) &&
            other->subscribed_ms > ended_ms &&
            other->subscribed_ms < kf_member_registration(member)->removed_ms)
            return true;
    }
    return false;
}

static void diagnose_departures(struct kf_diagnoses *diagnoses, const struct kf_group *group,
                                bool are_static)
{
    struct kf_diagnosis *diagnosis = NULL;
    const struct kf_library *library = NULL;
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        int64_t ended_ms = vanished_ms(diagnoses, member);
        /* A static member and Kafka Streams keep their places on purpose. */
        if (!ended_ms || !member->instance_id == are_static || (member->streams && !are_static) ||
            !was_waited_for(member) || (are_static && !came_back_renamed(member, ended_ms)))
            continue;
        if (!diagnosis)
            diagnosis =
                are_static
                    ? kf_diagnosis_add(diagnoses, "unstable-instance-id", KF_SETTING, group->id)
                    : kf_diagnosis_add(diagnoses, "no-close", KF_APPLICATION, group->id);
        kf_diagnosis_cite(diagnosis, member->name, member->client_state.last_request);
        library = kf_library_of(member->client);
    }
    if (!diagnosis)
        return;
    diagnosis->is_inferred = true;
    kf_tell(diagnosis, "%s waited out the session of ", group->id);
    kf_diagnosis_tell_members(diagnosis);
    kf_tell(diagnosis, "%s",
            are_static ? ", whose replacement came with another instance id."
                       : ", which ended without leaving the group.");
    kf_diagnosis_tell_cost(diagnosis, group);
    if (are_static)
        kf_advise(diagnosis,
                  "Keep each replica's %s the same across restarts, as a StatefulSet's pod name "
                  "is, or leave it unset.",
                  library->instance_id ? library->instance_id : "instance id");
    else
        kf_advise(
            diagnosis,
            "Unless it crashed, call %s on the consumer at SIGTERM, and give that time to finish.",
            library->close);
}

void kf_diagnose_losses(struct kf_diagnoses *diagnoses, const struct kf_group *group)
{
    size_t before = diagnoses->all.count;
    diagnose_loop(diagnoses, group, KF_CAUSE_POLL_INTERVAL);
    diagnose_loop(diagnoses, group, KF_CAUSE_SESSION_EXPIRED);
    /* Those loops start at one offset again and again too. */
    if (diagnoses->all.count == before)
        diagnose_poison(diagnoses, group);
    if (diagnose_crash_loop(diagnoses, group) || diagnoses->all.count > before)
        return;
    diagnose_departures(diagnoses, group, false);
    diagnose_departures(diagnoses, group, true);
}
