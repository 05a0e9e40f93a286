/* While records wait, the group's committed offsets move on. */
#include <inttypes.h>

#include "check/grace.h"
#include "check/kinds.h"
#include "model/identity.h"
#include "model/partition.h"
#include "model/pause.h"

enum { MOST_TRIES = 3, MISSED_COMMITS = 3 };

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    const struct kf_member *member = observation->member;
    const struct kf_partition *partition = observation->partition;
    if (observation->kind == KF_OBSERVED_FIRST_FETCH &&
        kf_check_count_is_due(check, partition->restarts.count, MOST_TRIES - 1,
                              partition->restarts.first.at_ms))
        kf_check_find(check, kf_finding_of(observation, partition, partition->restarts.first),
                      "%s/%d was read from offset %" PRId64
                      " %s, since each owner was lost before it had committed",
                      partition->topic, partition->index, partition->restarts.offset,
                      partition->restarts.count < MOST_TRIES ? "for the third time" : "yet again");
    else if (observation->kind == KF_OBSERVED_LOSS &&
             kf_check_count_is_due(check, member->losses.count, MOST_TRIES,
                                   member->losses.first_ms) &&
             member->client_state.committed_ms < member->losses.first_ms &&
             member->client->records_ms > member->losses.first_ms)
        kf_check_find(check, kf_finding_of(observation, NULL, (struct kf_event_ref){0}),
                      "%s goes round in circles: %" PRId64
                      " times it fetched records, and was lost before "
                      "it had committed any",
                      member->name, member->losses.count);
    else if (observation->kind == KF_OBSERVED_COMMIT && member &&
             observation->offset > partition->committed)
        kf_check_doubt(check, partition, "it committed later, so a long poll may explain it");
}

/* A client may hand over a prefetched backlog one partition after another. */
static bool works_through_backlog(const struct kf_check *check, const struct kf_member *member)
{
    for (size_t i = 0; i < member->owned.count; i++) {
        const struct kf_partition *other = member->owned.items[i];
        if (other->committed >= 0 &&
            check->model->now.at_ms - other->commit.at_ms <= check->settle_ms / 2 &&
            (other->position - other->committed) / MISSED_COMMITS > member->group->commit_step)
            return true;
    }
    return false;
}

/* After its trouble, a client commits only when its next interval comes round. */
static bool is_commit_overdue(struct kf_check *check, const struct kf_member *member,
                              int64_t since_ms)
{
    int64_t excused_ms = kf_grace_until_ms(check->grace, member);
    if (excused_ms != check->model->now.at_ms)
        excused_ms += KF_MAX(member->group->commit_gap_ms - check->settle_ms / 2, 0);
    return !kf_member_kill(member) &&
           kf_check_is_overdue(check, member, since_ms, excused_ms, KF_DUE_REPEATEDLY);
}

/* The group's own habit tells how soon a commit is due. */
static void judge_commits(struct kf_check *check, const struct kf_partition *partition,
                          const struct kf_ownership *ownership)
{
    const struct kf_member *member = ownership->member;
    const struct kf_group *group = member->group;
    int64_t from = KF_MAX(partition->committed, ownership->first_offset);
    int64_t since_ms = KF_MAX(KF_MAX(partition->commit.at_ms, ownership->first_fetch_ms),
                              KF_MAX(member->client_state.backlog_ms, group->stable_since_ms));
    since_ms = KF_MAX(since_ms, kf_member_faulted_ms(member));
    int64_t allowed_ms = KF_MAX(MISSED_COMMITS * group->commit_gap_ms - check->settle_ms, 0);
    int64_t silent_ms = check->model->now.at_ms - since_ms;
    if (!group->commit_gap_ms || from < 0 ||
        (partition->position - from) / MISSED_COMMITS <= group->commit_step ||
        silent_ms <= MISSED_COMMITS * group->commit_gap_ms ||
        works_through_backlog(check, member) ||
        !is_commit_overdue(check, member, since_ms + allowed_ms))
        return;
    struct kf_finding finding = kf_finding_about(group, member, partition, partition->commit,
                                                 member->client_state.last_fetch);
    finding.subject = partition;
    if (member->client_state.committed_ms > since_ms + check->settle_ms / 2)
        finding.doubt = "it commits other partitions, so pause() or a slow record may explain it";
    kf_check_find(
        check, finding,
        "%s had fetched %" PRId64
        " records of %s/%d and committed none for %s, though the group commits at least every %s",
        member->name, partition->position - from, partition->topic, partition->index,
        kf_duration_show(silent_ms).text, kf_duration_show(group->commit_gap_ms).text);
}

static void judge_fetches(struct kf_check *check, const struct kf_partition *partition,
                          const struct kf_ownership *ownership)
{
    const struct kf_member *member = ownership->member;
    int64_t since_ms = KF_MAX(kf_progress_ms(ownership), kf_member_faulted_ms(member));
    if (partition->end <= ownership->offset ||
        ownership->fetched_ms - since_ms <= check->settle_ms / 2 ||
        !kf_check_member_is_overdue(check, member, since_ms, KF_DUE_REPEATEDLY))
        return;
    struct kf_finding finding = kf_finding_about(member->group, member, partition, ownership->since,
                                                 member->client_state.last_fetch);
    finding.doubt = "seek() to retry a record may explain it";
    kf_check_find(check, finding,
                  "%s had fetched %s/%d from offset %" PRId64 " for %s, while %" PRId64
                  " records waited",
                  member->name, partition->topic, partition->index, ownership->offset,
                  kf_time_since(check, since_ms).text, partition->end - ownership->offset);
}

/* Its errors would excuse it for ever, though they come of its own choice of broker. */
static void judge_broker(struct kf_check *check, const struct kf_partition *partition,
                         const struct kf_ownership *ownership)
{
    const struct kf_member *member = ownership->member;
    const struct kf_wrong_broker *wrong = &ownership->wrong_broker;
    int64_t since_ms =
        KF_MAX(KF_MAX(wrong->first_ms, kf_member_faulted_ms(member)), check->model->late_until_ms);
    int64_t lasted_ms = wrong->last.at_ms - since_ms;
    if (wrong->count < MOST_TRIES || lasted_ms <= check->settle_ms)
        return;
    struct kf_finding finding =
        kf_finding_about(member->group, member, partition, ownership->since, wrong->last);
    finding.is_of_library = true;
    kf_check_find(check, finding,
                  "%s had fetched %s/%d from broker %" PRId64
                  " in vain for %s, though it knew that broker %d leads it",
                  member->name, partition->topic, partition->index, ownership->broker,
                  kf_duration_show(lasted_ms).text, wrong->leader);
}

/* Whether a fault had just touched it, or no one is left to read its partitions. */
static bool is_missed(const struct kf_check *check, const struct kf_member *member)
{
    int64_t faulted_ms = KF_MAX(member->faults.last_ms, member->client->fault_ms);
    return (!member->group->active.count && !kf_group_has_unseen_members(member->group)) ||
           (faulted_ms && faulted_ms + check->settle_ms >= member->client_state.last_request.at_ms);
}

/* It is judged at the end, since a consumer that has closed may be about to end its process. */
static void judge_quitting(struct kf_check *check, const struct kf_member *member)
{
    const struct kf_client_state *client_state = &member->client_state;
    /* A bounded job closes its readers when it is done. */
    if (!check->model->runs_service ||
        (member->protocol == KF_PROTOCOL_ASSIGN && !kf_member_faulted_ms(member)) ||
        client_state->rejoin_request.number || !kf_member_has_quit(member) ||
        !is_missed(check, member))
        return;
    int64_t since_ms = KF_MAX(client_state->last_request.at_ms, client_state->last_fetch.at_ms);
    bool is_overdue = kf_check_member_is_overdue(check, member, since_ms, KF_DUE_ONCE);
    if (!check->is_final)
        kf_check_clear_pending(check, member);
    else if (is_overdue)
        kf_check_find(check,
                      kf_finding_about(member->group, member, NULL, client_state->last_request,
                                       (struct kf_event_ref){0}),
                      "%s quit: it %s, and had read nothing for %s while its process ran on",
                      member->name,
                      kf_member_has_left(member) ? "left the group" : "closed its connections",
                      kf_time_since(check, since_ms).text);
}

static void inspect_member(struct kf_check *check, const struct kf_member *member)
{
    judge_quitting(check, member);
    if (!member->connection || member->group->rebalance || member->protocol == KF_PROTOCOL_SHARE ||
        kf_member_shares_client(member))
        return;
    for (size_t i = 0; i < member->owned.count; i++) {
        const struct kf_partition *partition = member->owned.items[i];
        const struct kf_ownership *ownership = kf_partition_ownership(partition, member);
        if (!ownership->first_fetch_ms || kf_partition_is_changelog(partition) ||
            kf_check_ignores(check, member->group->id, partition->topic))
            continue;
        judge_broker(check, partition, ownership);
        judge_commits(check, partition, ownership);
        judge_fetches(check, partition, ownership);
    }
}

static void inspect_run(struct kf_check *check)
{
    bool has_group = false;
    for (size_t i = 0; check->is_final && kf_group_or_readers(check->model, i); i++) {
        const struct kf_group *group = kf_group_or_readers(check->model, i);
        if (kf_check_ignores(check, group->id, NULL) || group->protocol == KF_PROTOCOL_OTHER ||
            group->has_no_id)
            continue;
        if (group->has_read)
            return;
        has_group = true;
    }
    if (has_group)
        kf_check_skip(check, "no record was read; give the topic input while the faults act");
}

const struct kf_check_kind kf_check_makes_progress = {
    "makes-progress", KF_IN_READING_GROUPS | KF_IN(ASSIGN), .on_observation = on_observation,
    .inspect_member = inspect_member, .inspect_run = inspect_run};
