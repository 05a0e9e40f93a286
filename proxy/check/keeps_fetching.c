/* A member fetches every partition that it owns. */
#include "base/text.h"
#include "check/kinds.h"
#include "model/pause.h"
#include "model/unseen.h"

/* What the member did before any fault tells whether it pauses on purpose. */
struct habit {
    bool pauses;
};

enum { NOTICEABLE_MS = 2000, USUAL_COMMIT_INTERVAL_MS = 5000 };

#define MAY_BE_PAUSED "pause() or a long poll may explain it; --ignore-topic exempts a topic"

static bool has_stopped_after_fault(struct kf_check *check, const struct kf_ownership *ownership,
                                    int64_t last_ms)
{
    const struct kf_member *member = ownership->member;
    bool does_nothing = KF_MAX(member->client_state.last_fetch.at_ms,
                               member->client_state.committed_ms) <= last_ms + NOTICEABLE_MS;
    for (size_t i = 0; i < member->group->tracked.count; i++)
        if (((const struct habit *)kf_check_state(check, member->group->tracked.items[i],
                                                  sizeof(struct habit)))
                ->pauses)
            return false;
    return kf_member_faulted_ms(member) && (does_nothing || !ownership->fetched_ms);
}

static void judge(struct kf_check *check, const struct kf_member *member,
                  const struct kf_partition *partition)
{
    const struct kf_client_state *client_state = &member->client_state;
    const struct kf_ownership *ownership = kf_partition_ownership(partition, member);
    int64_t last_ms = KF_MAX(kf_progress_ms(ownership), ownership->fetched_ms);
    /* A connection's next fetch waits for the answer to its last. */
    int64_t due_ms = KF_MAX(last_ms + (ownership->fetched_ms ? client_state->fetch_wait_ms : 0),
                            client_state->assigned_ms);
    if (client_state->backlog_ms >= last_ms)
        due_ms = KF_MAX(due_ms, last_ms + USUAL_COMMIT_INTERVAL_MS);
    int64_t late_ms = check->model->now.at_ms - due_ms;
    if (late_ms > NOTICEABLE_MS && kf_may_fetch_unseen(ownership)) {
        kf_check_skip(check, "the capture may lack the fetches of %s/%d by %s", partition->topic,
                      partition->index, member->name);
        return;
    }
    if (ownership->fetched_ms && late_ms < NOTICEABLE_MS / 2)
        kf_check_doubt(check, partition, "it went on later, so " MAY_BE_PAUSED);
    if (late_ms > NOTICEABLE_MS && !kf_member_faulted_ms(member))
        ((struct habit *)kf_check_state(check, member, sizeof(struct habit)))->pauses = true;
    if (!kf_check_member_is_overdue(check, member, due_ms,
                                    ownership->fetched_ms ? KF_DUE_REPEATEDLY : KF_DUE_ONCE))
        return;
    struct kf_finding finding = kf_finding_about(member->group, member, partition, ownership->since,
                                                 client_state->last_request);
    finding.subject = partition;
    if (!has_stopped_after_fault(check, ownership, last_ms))
        finding.doubt = MAY_BE_PAUSED;
    kf_check_find(check, finding, "%s had not fetched %s/%d %s %s", member->name, partition->topic,
                  partition->index,
                  kf_time_since(check, KF_MAX(ownership->since.at_ms, ownership->fetched_ms)).text,
                  ownership->fetched_ms ? "after its last fetch of it" : "after it was given it");
}

/* A commit that comes before any further fetch shows that the member was at work on its last batch.
 */
static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    const struct kf_member *member = observation->member;
    const struct kf_ownership *ownership =
        observation->kind == KF_OBSERVED_COMMIT
            ? kf_partition_ownership(observation->partition, member)
            : NULL;
    if (!ownership || !ownership->owned || !ownership->first_fetch_ms ||
        observation->offset <= KF_MAX(observation->partition->committed, ownership->first_offset))
        return;
    for (size_t i = check->findings.count;
         i-- > 0 && check->findings.items[i].at_ms > member->client_state.last_fetch.at_ms;)
        if (kf_text_equal(check->findings.items[i].member, member->name) &&
            kf_text_equal(check->findings.items[i].group, member->group->id))
            kf_check_retract(check, i);
}

static void inspect(struct kf_check *check, const struct kf_member *member)
{
    /* One that has closed or is rejoining has its reasons, and other checks. */
    if (!member->connection || kf_member_is_joining(member) ||
        member->client_state.rejoin_request.number)
        return;
    for (size_t i = 0; i < member->owned.count; i++) {
        const struct kf_partition *partition = member->owned.items[i];
        if (partition->known->partitions && !kf_partition_is_changelog(partition) &&
            !kf_check_ignores(check, member->group->id, partition->topic))
            judge(check, member, partition);
    }
}

const struct kf_check_kind kf_check_keeps_fetching = {"keeps-fetching",
                                                      KF_IN_READING_GROUPS | KF_IN(ASSIGN), true,
                                                      on_observation, .inspect_member = inspect};
