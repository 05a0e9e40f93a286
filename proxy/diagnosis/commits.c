/* Mistakes in where a group begins, and in when and how it commits. */
#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "diagnosis/kinds.h"
#include "records/tally.h"

enum { MANY_COMMITS = 200, FAR_BEHIND = 1000 };

static const struct kf_library *library_in(const struct kf_group *group)
{
    for (size_t i = group->members.count; i-- > 0;)
        if (group->members.items[i]->client)
            return kf_library_of(group->members.items[i]->client);
    return kf_library_of(NULL);
}

static void diagnose_reset(struct kf_diagnoses *diagnoses, const struct kf_group *group)
{
    const struct kf_check *check = &diagnoses->analysis->outcome.checks.all[KF_CHECK_no_skips];
    struct kf_diagnosis *diagnosis = NULL;
    int64_t skipped = 0;
    for (size_t i = 0; i < check->findings.count; i++) {
        const struct kf_finding *finding = &check->findings.items[i];
        if (!finding->was_reset || !kf_text_equal(finding->group, group->id))
            continue;
        diagnosis = diagnosis
                        ? diagnosis
                        : kf_diagnosis_add(diagnoses, "reset-to-latest", KF_SETTING, group->id);
        kf_diagnosis_cite(diagnosis, finding->member, finding->events[1]);
        skipped = kf_saturated_sum(skipped, finding->skipped);
    }
    if (!diagnosis)
        return;
    kf_tell(diagnosis, "%s skipped %" PRId64 " record%s: ", group->id, skipped, kf_plural(skipped));
    kf_diagnosis_tell_members(diagnosis);
    kf_tell(diagnosis, " took partitions that had no committed offset, and began at their ends.");
    kf_advise(diagnosis, "Set %s.", library_in(group)->earliest);
}

static void diagnose_early_commits(struct kf_diagnoses *diagnoses, const struct kf_group *group)
{
    const struct kf_checks *checks = &diagnoses->analysis->outcome.checks;
    static const int numbers[] = {KF_CHECK_commits_after_output, KF_CHECK_no_loss};
    struct kf_diagnosis *diagnosis = NULL;
    for (size_t n = 0; n < KF_COUNT(numbers); n++) {
        const struct kf_check *check = &checks->all[numbers[n]];
        for (size_t i = 0; i < check->findings.count; i++) {
            const struct kf_finding *finding = &check->findings.items[i];
            if (!kf_text_equal(finding->group, group->id) || !finding->events[0].number)
                continue;
            diagnosis =
                diagnosis ? diagnosis
                          : kf_diagnosis_add(diagnoses, "commits-early", KF_APPLICATION, group->id);
            kf_diagnosis_cite(diagnosis, finding->member, finding->events[0]);
        }
    }
    if (!diagnosis)
        return;
    int64_t lost = kf_tracker_counts(&checks->tracker).lost;
    kf_tell(diagnosis, "%s commits records before their output is safe", group->id);
    if (lost)
        kf_tell(diagnosis, ", and lost %" PRId64 ".", lost);
    else
        kf_tell(diagnosis, ", so a crash would lose them.");
    kf_advise(diagnosis,
              "Commit an offset only once the output of every record before it is written and "
              "acknowledged%s.",
              library_in(group)->kind == KF_LIBRDKAFKA
                  ? ". With automatic commits, set enable.auto.offset.store=false and store the "
                    "offset then"
                  : "");
}

static void diagnose_unfenced(struct kf_diagnoses *diagnoses, const struct kf_group *group)
{
    if (!group->unfenced_commits)
        return;
    enum kf_library_kind library = library_in(group)->kind;
    bool cannot = library == KF_AIOKAFKA || library == KF_KAFKAJS;
    struct kf_diagnosis *diagnosis = kf_diagnosis_add(
        diagnoses, "unfenced-transactions", cannot ? KF_CLIENT_LIBRARY : KF_APPLICATION, group->id);
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i]->client_state.committed_ms)
            kf_diagnosis_cite(diagnosis, group->members.items[i]->name, group->unfenced_commit);
    kf_diagnosis_cite(diagnosis, NULL, group->unfenced_commit);
    kf_tell(diagnosis,
            "%s committed offsets in %" PRId64
            " transaction%s without naming a member. The broker cannot fence such a commit after "
            "its partition has moved, so output may be written twice.",
            group->id, group->unfenced_commits, kf_plural(group->unfenced_commits));
    if (!cannot)
        kf_advise(diagnosis, "Pass the consumer's own group metadata, not only its group id, with "
                             "the offsets. Where the client cannot, end");
    else
        kf_advise(diagnosis, "This client cannot name one, so end");
    kf_advise(diagnosis, " each transaction before giving up a partition, and give each input "
                         "partition its own transactional.id.");
}

/* Whether every rebalance was one for which its members had time to prepare. */
static bool moved_in_good_order(const struct kf_diagnoses *diagnoses, const struct kf_group *group,
                                struct kf_event_ref *first)
{
    const struct kf_outcome *outcome = &diagnoses->analysis->outcome;
    for (size_t i = 0; i < outcome->faults.count; i++)
        if (outcome->faults.items[i].hits &&
            !kf_text_equal(kf_json_text(outcome->faults.items[i].rule, "signal"), "TERM"))
            return false;
    for (size_t r = 0; r < group->rebalances.count; r++) {
        const struct kf_rebalance *rebalance = group->rebalances.items[r];
        for (size_t i = 0; i <= rebalance->also.count; i++) {
            enum kf_cause_kind kind = (i ? &rebalance->also.items[i - 1] : &rebalance->cause)->kind;
            if (kind != KF_CAUSE_JOINED && kind != KF_CAUSE_LEFT)
                return false;
        }
        for (size_t i = 0; !first->number && i < rebalance->reassignments.count; i++)
            if (rebalance->reassignments.items[i].reread > 0)
                *first = rebalance->began;
    }
    return first->number;
}

static void diagnose_revocation(struct kf_diagnoses *diagnoses, const struct kf_group *group)
{
    const struct kf_tracker *tracker = &diagnoses->analysis->outcome.checks.tracker;
    struct kf_event_ref first = {0};
    if (!tracker->counts.duplicated || !kf_group_partition(group, tracker->topic, 0) ||
        !moved_in_good_order(diagnoses, group, &first))
        return;
    struct kf_diagnosis *diagnosis =
        kf_diagnosis_add(diagnoses, "no-commit-on-revoke", KF_APPLICATION, group->id);
    diagnosis->is_inferred = true;
    kf_diagnosis_cite(diagnosis, NULL, first);
    kf_tell(diagnosis,
            "%s repeated %" PRId64
            " record%s, though its members only joined and left in good order.",
            group->id, tracker->counts.duplicated, kf_plural(tracker->counts.duplicated));
    kf_advise(diagnosis, "When partitions are revoked, and before closing, finish the records in "
                         "hand and commit the offset after the last.");
}

static void diagnose_single_commits(struct kf_diagnoses *diagnoses, const struct kf_group *group)
{
    int64_t commits = 0;
    int64_t lag = 0;
    const struct kf_partition *last = NULL;
    for (size_t i = 0; group->commit_step == 1 && i < group->partitions.count; i++) {
        const struct kf_partition *partition = group->partitions.items[i];
        commits += partition->commits_in_a_row;
        lag = kf_saturated_sum(lag, KF_MAX(kf_partition_lag(partition), 0));
        last = partition->commits_in_a_row ? partition : last;
    }
    if (!last || commits < MANY_COMMITS || lag < FAR_BEHIND)
        return;
    struct kf_diagnosis *diagnosis =
        kf_diagnosis_add(diagnoses, "commit-per-record", KF_APPLICATION, group->id);
    diagnosis->is_inferred = true;
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i]->client_state.committed_ms)
            kf_diagnosis_cite(diagnosis, group->members.items[i]->name, last->commit);
    kf_tell(diagnosis,
            "%s is %" PRId64 " records behind, and made a commit for each of its last %" PRId64
            " records.",
            group->id, lag, commits);
    kf_advise(diagnosis, "Commit once for each batch, or by the clock.");
}

void kf_diagnose_commits(struct kf_diagnoses *diagnoses, const struct kf_group *group)
{
    size_t before = diagnoses->all.count;
    diagnose_reset(diagnoses, group);
    /* The commits that follow a reset pass over what it skipped. */
    if (diagnoses->all.count == before)
        diagnose_early_commits(diagnoses, group);
    diagnose_unfenced(diagnoses, group);
    diagnose_revocation(diagnoses, group);
    diagnose_single_commits(diagnoses, group);
}
