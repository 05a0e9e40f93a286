/* What the cluster did to correct clients. */
#include <inttypes.h>

#include "base/text.h"
#include "diagnosis/kinds.h"

/* A broker that hands over in good order costs less. */
enum { NOTICEABLE_MS = 2000, THROTTLED_MS = 1000 };

static int64_t overlapping_ms(int64_t from_ms, int64_t to_ms, int64_t outage_ms,
                              int64_t recovery_ms)
{
    return from_ms <= recovery_ms && to_ms >= outage_ms + NOTICEABLE_MS ? to_ms - from_ms : 0;
}

static int64_t longest_pause_ms(const struct kf_group *group, int64_t from_ms, int64_t to_ms)
{
    int64_t longest_ms = 0;
    for (size_t i = 0; i < group->stalls.count; i++)
        longest_ms =
            KF_MAX(longest_ms, overlapping_ms(group->stalls.items[i].from_ms,
                                              group->stalls.items[i].to_ms, from_ms, to_ms));
    for (size_t i = 0; i < group->partitions.count; i++) {
        const struct kf_partition *partition = group->partitions.items[i];
        if (partition->paused_since_ms)
            longest_ms = KF_MAX(longest_ms, overlapping_ms(partition->paused_since_ms,
                                                           partition->wanted_ms, from_ms, to_ms));
    }
    for (size_t r = 0; r < group->rebalances.count; r++) {
        const struct kf_rebalance *rebalance = group->rebalances.items[r];
        for (size_t i = 0; i < rebalance->reassignments.count; i++) {
            const struct kf_reassignment *each = &rebalance->reassignments.items[i];
            if (each->pause_ms > 0)
                longest_ms = KF_MAX(longest_ms, overlapping_ms(each->resumed_ms - each->pause_ms,
                                                               each->resumed_ms, from_ms, to_ms));
        }
    }
    return longest_ms;
}

static void diagnose_outage(struct kf_diagnoses *diagnoses, const struct kf_broker_outage *outage,
                            const struct kf_group *group)
{
    int64_t to_ms = outage->to_ms == KF_UNKNOWN ? outage->last_failure_ms : outage->to_ms;
    int64_t pause_ms = longest_pause_ms(group, outage->from_ms, to_ms);
    if (to_ms - outage->from_ms < NOTICEABLE_MS || pause_ms < NOTICEABLE_MS ||
        kf_diagnosis_find(diagnoses, "broker-outage", group->id))
        return;
    struct kf_diagnosis *diagnosis =
        kf_diagnosis_add(diagnoses, "broker-outage", KF_CLUSTER, group->id);
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        if (member->admitted_ms && member->admitted_ms <= to_ms &&
            (kf_member_is_in_group(member) ||
             kf_member_registration(member)->removed_ms >= outage->from_ms))
            kf_diagnosis_cite(diagnosis, member->name, outage->began);
    }
    kf_diagnosis_cite(diagnosis, NULL, outage->began);
    kf_tell(diagnosis, "%s stood still for %s while ", group->id, kf_duration_show(pause_ms).text);
    if (outage->broker == KF_UNKNOWN)
        kf_tell(diagnosis, "the bootstrap address");
    else
        kf_tell(diagnosis, "broker %" PRId64, outage->broker);
    kf_tell(diagnosis, " was unreachable, for %s%s.",
            kf_duration_show(to_ms - outage->from_ms).text,
            outage->to_ms == KF_UNKNOWN ? " and to the end" : "");
    kf_advise(
        diagnosis,
        "Nothing in the application is to blame. Look at that broker's log, and give the topics "
        "and __consumer_offsets a replication factor of 3, so that another broker takes over.");
}

static void diagnose_throttling(struct kf_diagnoses *diagnoses,
                                const struct kf_client_trouble *entry)
{
    const struct kf_client *client =
        kf_map_get(&diagnoses->analysis->model.clients, kf_text_key(entry->client_key));
    const struct kf_member *member =
        client && client->members.count ? client->members.items[0] : NULL;
    const char *group = member ? member->group->id : NULL;
    const char *name = member             ? member->name
                       : entry->client_id ? entry->client_id
                                          : "a client with no id";
    if (!kf_diagnoses_cover(diagnoses, group))
        return;
    struct kf_diagnosis *diagnosis = kf_diagnosis_find(diagnoses, "throttled", group);
    if (!diagnosis) {
        diagnosis = kf_diagnosis_add(diagnoses, "throttled", KF_CLUSTER, group);
        kf_tell(diagnosis, "A quota made %s%s%s wait for %s in all.", name, group ? " in " : "",
                group ? group : "", kf_duration_show(entry->throttled_ms).text);
        kf_advise(diagnosis,
                  "Raise its quota, with kafka-configs --alter --add-config %s_byte_rate=BYTES, "
                  "for the client id %s or for its user.",
                  member ? "consumer" : "producer", entry->client_id ? entry->client_id : "\"\"");
    }
    kf_diagnosis_cite(diagnosis, name, entry->first);
}

static void diagnose_late_end(struct kf_diagnoses *diagnoses, const struct kf_producer *producer)
{
    const struct kf_group *group = kf_producer_group(&diagnoses->analysis->model, producer);
    const char *id = group ? group->id : NULL;
    if (!kf_diagnoses_cover(diagnoses, id) || kf_diagnosis_find(diagnoses, "late-end-txn", id))
        return;
    struct kf_diagnosis *diagnosis = kf_diagnosis_add(diagnoses, "late-end-txn", KF_CLUSTER, id);
    kf_diagnosis_cite(diagnosis, producer->client_id, producer->late_end);
    kf_tell(diagnosis,
            "An EndTxn for %s reached the broker after its own retry, and the broker ended the "
            "next transaction with it, half-way through. This is KAFKA-17754.",
            producer->transactional_id);
    kf_advise(diagnosis, "Nothing in the application is to blame. Use Kafka 4.0 or later with "
                         "transaction.version=2, and a client that speaks that version "
                         "(KIP-890), such as Java's from 4.0 on.");
}

void kf_diagnose_cluster(struct kf_diagnoses *diagnoses)
{
    const struct kf_model *model = &diagnoses->analysis->model;
    int64_t start_ms = diagnoses->analysis->outcome.start_ms;
    const struct kf_group *group;
    for (size_t i = 0; i < model->trouble.outages.count; i++)
        for (size_t g = 0; model->trouble.outages.items[i].last_failure_ms >= start_ms &&
                           (group = kf_group_or_readers(model, g));
             g++)
            if (kf_diagnoses_cover(diagnoses, group->id))
                diagnose_outage(diagnoses, &model->trouble.outages.items[i], group);
    for (size_t i = 0; i < model->trouble.of_clients.count; i++) {
        const struct kf_client_trouble *entry = model->trouble.of_clients.items[i];
        if (entry->throttled_ms >= THROTTLED_MS && entry->last.at_ms >= start_ms)
            diagnose_throttling(diagnoses, entry);
    }
    for (size_t i = 0; i < model->producers.all.count; i++) {
        const struct kf_producer *producer = model->producers.all.items[i];
        if (producer->late_end.number && producer->late_end.at_ms >= start_ms)
            diagnose_late_end(diagnoses, producer);
    }
}
