/* Consumers that the cluster keeps out, or keeps from their topics. */
#include <inttypes.h>

#include "base/text.h"
#include "diagnosis/kinds.h"
#include "model/identity.h"
#include "wire/api.h"

enum { REPEATED = 3, LASTING_MS = 2000 };

struct refusal {
    const struct kf_client_trouble *entry;
    const struct kf_client *client; /* NULL once it has gone */
    const struct kf_member *member; /* or NULL */
    const char *group, *name;
};

static void tell_count(struct kf_diagnosis *diagnosis, const struct refusal *refusal)
{
    kf_tell(diagnosis, " It was refused %" PRId64 " time%s with %s.", refusal->entry->count,
            kf_plural(refusal->entry->count), kf_error_name(refusal->entry->code));
}

static void describe_unauthorized(struct kf_diagnosis *diagnosis, const struct refusal *refusal)
{
    const char *topic = refusal->entry->topic ? refusal->entry->topic : "TOPIC";
    const char *grant =
        "Grant its principal Read: kafka-acls --add --allow-principal User:NAME --operation Read";
    if (refusal->entry->code == KF_ERR_GROUP_AUTHORIZATION_FAILED) {
        kf_tell(diagnosis, "%s may not join the group %s.", refusal->name,
                refusal->group ? refusal->group : "that it asked for");
        kf_advise(diagnosis, "%s --group %s", grant, refusal->group ? refusal->group : "GROUP");
    } else if (refusal->entry->code == KF_ERR_TOPIC_AUTHORIZATION_FAILED) {
        kf_tell(diagnosis, "%s may not use the topic %s.", refusal->name,
                refusal->entry->topic ? topic : "that it asked for");
        kf_advise(diagnosis, "%s --topic %s", grant, topic);
    } else {
        kf_tell(diagnosis, "%s cannot log in.", refusal->name);
        kf_advise(diagnosis, "Correct its SASL %s.",
                  refusal->entry->code == KF_ERR_UNSUPPORTED_SASL_MECHANISM
                      ? "mechanism to one that the listener enables"
                      : "user name or password");
    }
    tell_count(diagnosis, refusal);
}

static void describe_assignors(struct kf_diagnosis *diagnosis, const struct refusal *refusal)
{
    const struct kf_member *member = refusal->member;
    const char *offered = member && member->assignors ? member->assignors : "another assignor";
    const char *used =
        member && member->group->assignor ? member->group->assignor : "the old assignor";
    kf_tell(diagnosis, "%s cannot join %s: it offers %s, and the members use %s.", refusal->name,
            refusal->group ? refusal->group : "its group", offered, used);
    tell_count(diagnosis, refusal);
    if (kf_library_of(refusal->client)->kind == KF_LIBRDKAFKA &&
        strstr(offered, "cooperative") != strstr(used, "cooperative"))
        kf_advise(diagnosis,
                  "Set partition.assignment.strategy=%s, or stop every member before you change "
                  "it: librdkafka cannot offer eager and cooperative assignors together.",
                  used);
    else
        kf_advise(diagnosis,
                  "Change assignors in two deploys: first have every member offer both %s and %s, "
                  "and then drop the old one.",
                  offered, used);
}

static void describe_twins(struct kf_diagnosis *diagnosis, const struct refusal *refusal)
{
    const struct kf_member *member = refusal->member;
    const char *id = member ? member->instance_id : NULL;
    for (size_t i = 0; id && i < member->group->members.count; i++) {
        const struct kf_member *twin = member->group->members.items[i];
        if (kf_text_equal(twin->instance_id, id))
            kf_diagnosis_cite(diagnosis, twin->name, (struct kf_event_ref){0});
    }
    kf_tell(diagnosis, "Two live processes in %s have the instance id %s, so %s is shut out.",
            refusal->group ? refusal->group : "one group", id ? id : "of one static member",
            refusal->name);
    tell_count(diagnosis, refusal);
    const char *setting = kf_library_of(refusal->client)->instance_id;
    kf_advise(diagnosis,
              "Give each process a %s of its own, such as its pod's name in a StatefulSet.",
              setting ? setting : "group.instance.id");
}

static void describe_missing_topic(struct kf_diagnosis *diagnosis, const struct refusal *refusal)
{
    kf_tell(diagnosis, "%s waits for the topic %s, which does not exist.", refusal->name,
            refusal->entry->topic);
    kf_advise(diagnosis, "Create %s, or correct the name that the application uses.",
              refusal->entry->topic);
}

/* A restart may overlap the process that it replaces, which then ends. */
static bool outlives_fencing(const struct kf_diagnoses *diagnoses, const struct refusal *refusal)
{
    const struct kf_analysis *analysis = diagnoses->analysis;
    const struct kf_check *gets_in = &analysis->outcome.checks.all[KF_CHECK_gets_in];
    for (size_t i = 0; i < gets_in->findings.count; i++)
        if (gets_in->findings.items[i].events[1].number == refusal->entry->last.number)
            return true;
    /* A healthy process does not fence one that still heartbeats, let alone twice. */
    return refusal->entry->count >= REPEATED ||
           (refusal->member && kf_member_runs(refusal->member) &&
            analysis->outcome.last_ms - refusal->entry->last.at_ms > LASTING_MS);
}

static bool is_still_missing(const struct kf_model *model, const struct kf_client_trouble *entry)
{
    const struct kf_known_topic *topic =
        entry->topic ? kf_map_get(&model->topics, kf_text_key(entry->topic)) : NULL;
    return entry->topic && entry->api == kf_apis[KF_API_METADATA].name &&
           (!topic || (topic->partitions <= 0 && topic->partitions_before <= 0)) &&
           model->now.at_ms - entry->first.at_ms > LASTING_MS;
}

static void diagnose(struct kf_diagnoses *diagnoses, const struct refusal *refusal)
{
    const char *kind = NULL;
    void (*describe)(struct kf_diagnosis *, const struct refusal *) = NULL;
    switch (refusal->entry->code) {
    case KF_ERR_GROUP_AUTHORIZATION_FAILED:
    case KF_ERR_TOPIC_AUTHORIZATION_FAILED:
    case KF_ERR_SASL_AUTHENTICATION_FAILED:
    case KF_ERR_UNSUPPORTED_SASL_MECHANISM:
        kind = "not-authorized";
        describe = describe_unauthorized;
        break;
    case KF_ERR_INCONSISTENT_GROUP_PROTOCOL:
        kind = "assignors-disagree";
        describe = describe_assignors;
        break;
    case KF_ERR_FENCED_INSTANCE_ID:
    case KF_ERR_UNRELEASED_INSTANCE_ID:
        kind = outlives_fencing(diagnoses, refusal) ? "duplicate-instance-id" : NULL;
        describe = describe_twins;
        break;
    case KF_ERR_UNKNOWN_TOPIC_OR_PARTITION:
        kind =
            is_still_missing(&diagnoses->analysis->model, refusal->entry) ? "missing-topic" : NULL;
        describe = describe_missing_topic;
        break;
    default:
        break;
    }
    if (!kind)
        return;
    struct kf_diagnosis *diagnosis = kf_diagnosis_find(diagnoses, kind, refusal->group);
    bool is_new = !diagnosis || diagnosis->events[0].error != refusal->entry->code;
    diagnosis = is_new ? kf_diagnosis_add(diagnoses, kind, KF_SETTING, refusal->group) : diagnosis;
    kf_diagnosis_cite(diagnosis, refusal->name, refusal->entry->first);
    kf_diagnosis_cite(diagnosis, NULL, refusal->entry->last);
    if (is_new)
        describe(diagnosis, refusal);
}

void kf_diagnose_refusals(struct kf_diagnoses *diagnoses)
{
    const struct kf_model *model = &diagnoses->analysis->model;
    for (size_t i = 0; i < model->trouble.of_clients.count; i++) {
        const struct kf_client_trouble *entry = model->trouble.of_clients.items[i];
        struct refusal refusal = {
            entry, kf_map_get(&model->clients, kf_text_key(entry->client_key)),
            .group = entry->group, entry->client_id ? entry->client_id : "a client with no id"};
        for (size_t m = 0; refusal.client && m < refusal.client->members.count; m++) {
            const struct kf_member *member = refusal.client->members.items[m];
            if (!entry->group || kf_text_equal(entry->group, member->group->id))
                refusal = (struct refusal){entry, refusal.client, member, member->group->id,
                                           member->name};
        }
        if (entry->last.at_ms >= diagnoses->analysis->outcome.start_ms &&
            kf_diagnoses_cover(diagnoses, refusal.group))
            diagnose(diagnoses, &refusal);
    }
}
