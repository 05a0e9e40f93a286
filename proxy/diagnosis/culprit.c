#include "diagnosis/culprit.h"

#include <stdlib.h>

#include "base/text.h"

/* The entries of tests/zoo that a check catches. A test holds the two together. */
static const struct kf_known_bug BUGS[] = {
    {KF_AIOKAFKA, KF_CHECK_commits_owned, "0.15.0", NULL,
     "https://github.com/aio-libs/aiokafka/issues/844"},
    {KF_AIOKAFKA, KF_CHECK_no_rewinds, "0.15.0", NULL,
     "https://github.com/aio-libs/aiokafka/blob/v0.14.0/aiokafka/consumer/"
     "group_coordinator.py#L1192"},
    {KF_LIBRDKAFKA, KF_CHECK_stops_fetching, "2.15.1", NULL,
     "https://github.com/confluentinc/librdkafka/blob/v2.15.0/src/rdkafka_cgrp.c#L2544"},
    {KF_LIBRDKAFKA, KF_CHECK_keeps_membership, "2.8.0", "2.10.0",
     "https://github.com/confluentinc/librdkafka/pull/4908"},
    {KF_LIBRDKAFKA, KF_CHECK_commits_advance, "2.15.1", NULL,
     "https://github.com/confluentinc/librdkafka/blob/v2.15.0/src/rdkafka_request.c#L1789"},
    {KF_LIBRDKAFKA, KF_CHECK_makes_progress, "2.2.0", "2.3.0",
     "https://github.com/confluentinc/librdkafka/pull/4442"},
    {KF_LIBRDKAFKA, KF_CHECK_keeps_fetching, "2.15.0", NULL,
     "https://github.com/confluentinc/librdkafka/issues/5586"},
    {KF_LIBRDKAFKA, KF_CHECK_max_rebalances, "2.4.0", NULL,
     "https://github.com/confluentinc/librdkafka/issues/4742"},
    {KF_FRANZ_GO, KF_CHECK_commits_advance, "1.20.7", "1.21.0",
     "https://github.com/twmb/franz-go/commit/416e8269"},
    {KF_FRANZ_GO, KF_CHECK_keeps_fetching, "1.20.7", "1.21.0",
     "https://github.com/twmb/franz-go/commit/de2dff52"},
    {KF_JAVA, KF_CHECK_rejoins, "3.2.0", "3.2.1", "https://github.com/apache/kafka/pull/12349"},
    {KF_JAVA, KF_CHECK_keeps_membership, "2.8.0", "2.8.1",
     "https://github.com/apache/kafka/pull/11231"},
    {KF_JAVA, KF_CHECK_stops_fetching, "2.8.0", "2.8.1",
     "https://github.com/apache/kafka/pull/10986"},
    {KF_KAFKA_GO, KF_CHECK_commits_owned, "0.4.50", NULL,
     "https://github.com/segmentio/kafka-go/issues/1308"},
    {KF_KAFKA_PYTHON, KF_CHECK_keeps_fetching, "3.0.8", "3.0.9",
     "https://github.com/dpkp/kafka-python/pull/3132"},
    {KF_KAFKAJS, KF_CHECK_rejoins, "2.2.3", "2.2.4", "https://github.com/tulios/kafkajs/pull/1474"},
    {KF_SARAMA, KF_CHECK_all_assigned, "1.40.1", "1.41.0",
     "https://github.com/IBM/sarama/pull/2563"},
};

static bool is_older(const char *version, const char *than)
{
    for (int part = 0; part < 3; part++) {
        char *ends[2];
        long one = strtol(version, &ends[0], 10);
        long other = strtol(than, &ends[1], 10);
        if (one != other)
            return one < other;
        version = ends[0] + (*ends[0] == '.');
        than = ends[1] + (*ends[1] == '.');
    }
    return false;
}

static const struct kf_known_bug *known_bug(const struct kf_client *client, int check)
{
    const char *version = client ? kf_library_version(client) : NULL;
    for (const struct kf_known_bug *bug = BUGS; bug < BUGS + KF_COUNT(BUGS); bug++)
        if (bug->library == kf_library_of(client)->kind && bug->check == check &&
            (version
                 ? !is_older(version, bug->from) && (!bug->fixed || is_older(version, bug->fixed))
                 : !bug->fixed))
            return bug;
    return NULL;
}

static enum kf_culprit usual_culprit(int check, const struct kf_finding *finding)
{
    switch (check) {
    case KF_CHECK_no_skips:
    case KF_CHECK_no_rewinds:
        return finding->was_reset ? KF_SETTING
               : finding->doubt   ? KF_APPLICATION
                                  : KF_CLIENT_LIBRARY;
    case KF_CHECK_gets_in:
    case KF_CHECK_no_storm:
    case KF_CHECK_transactions_end:
    case KF_CHECK_max_rebalances:
    case KF_CHECK_max_pause:
        return KF_SETTING;
    case KF_CHECK_single_owner:
    case KF_CHECK_converges:
    case KF_CHECK_all_assigned:
    case KF_CHECK_keeps_heartbeating:
    case KF_CHECK_keeps_membership:
        return KF_CLIENT_LIBRARY;
    default:
        return KF_APPLICATION;
    }
}

/* These leave a group standing still or going round in circles, whatever its library. */
static const struct kf_diagnosis *explanation(const struct kf_diagnoses *diagnoses,
                                              const char *group)
{
    static const char *const kinds[] = {"poison-record", "crash-loop", "poll-loop", "session-loop",
                                        "broker-outage"};
    const struct kf_diagnosis *found = NULL;
    for (size_t i = 0; !found && i < KF_COUNT(kinds); i++)
        found = kf_diagnosis_find(diagnoses, kinds[i], group);
    return found;
}

struct kf_blame kf_blame_of(const struct kf_diagnoses *diagnoses, const struct kf_check *check,
                            const struct kf_finding *finding)
{
    if (finding->is_of_library)
        return (struct kf_blame){KF_CLIENT_LIBRARY};
    const struct kf_analysis *analysis = diagnoses->analysis;
    int number = (int)(check - analysis->outcome.checks.all);
    const struct kf_group *group = kf_model_group(&analysis->model, finding->group);
    const struct kf_diagnosis *diagnosis = group ? explanation(diagnoses, group->id) : NULL;
    /* Whatever the cluster does, a correct client's commits and claims stay in order. */
    bool is_of_order = number == KF_CHECK_commits_advance || number == KF_CHECK_stops_fetching;
    if (diagnosis && number > KF_CHECK_commits_after_output &&
        !(is_of_order && diagnosis->culprit == KF_CLUSTER))
        return (struct kf_blame){diagnosis->culprit};
    if ((number == KF_CHECK_no_loss || number == KF_CHECK_no_duplicates) &&
        kf_diagnosis_find(diagnoses, "late-end-txn", finding->group))
        return (struct kf_blame){KF_CLUSTER};
    /* Two jobs with one group id, and Connect's delays, are matters of configuration. */
    const struct kf_group *readers =
        group ? kf_map_get(&analysis->model.readers_by_id, kf_text_key(group->id)) : NULL;
    if (group && (group->is_connect || readers) && number > KF_CHECK_commits_after_output)
        return (struct kf_blame){KF_SETTING};
    const struct kf_member *member =
        !group                 ? NULL
        : finding->member      ? kf_map_get(&group->members_by_name, kf_text_key(finding->member))
        : group->leader        ? group->leader
        : group->members.count ? group->members.items[0]
                               : NULL;
    const struct kf_known_bug *bug = known_bug(member ? member->client : NULL, number);
    /* The one that rewinds needs an OffsetFetch that fails. */
    if (number == KF_CHECK_no_rewinds && !finding->follows_refusal)
        bug = NULL;
    /* A warning may be the application's own doing, and a budget the user's own choice. */
    bool is_likely = bug && !finding->doubt && !check->kind->limit_key;
    /* Those bugs keep a member from beginning. One that stops later has more likely hung. */
    if (number == KF_CHECK_keeps_fetching && member &&
        member->client_state.last_fetch.at_ms > member->client_state.assigned_ms)
        is_likely = false;
    return (struct kf_blame){is_likely ? KF_CLIENT_LIBRARY : usual_culprit(number, finding), bug};
}
