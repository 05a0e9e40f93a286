/* A member that is told to rejoin, or is fenced, rejoins while its application runs on. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "check/kinds.h"
#include "model/pause.h"

/* Commits that change nothing, and come faster than any timer of a client that is between polls. */
enum { LOOP_COMMITS = 100, LOOP_COMMIT_GAP_MS = 20 };

/* A member's commits since it was told to rejoin. The first three are numbers of events. */
struct commits {
    int64_t request, last, last_moving;
    int64_t unchanged;
};

static struct commits *commits_of(struct kf_check *check, const struct kf_member *member)
{
    struct commits *commits = kf_check_state(check, member, sizeof *commits);
    if (commits->request != member->client_state.rejoin_request.number)
        *commits = (struct commits){member->client_state.rejoin_request.number};
    return commits;
}

static void count_commit(struct commits *commits, const struct kf_observation *commit)
{
    commits->unchanged += commits->last != commit->event.number;
    commits->last = commit->event.number;
    if (commit->offset != commit->partition->committed && commits->last_moving != commits->last) {
        commits->last_moving = commits->last;
        commits->unchanged--;
    }
}

static const char *request_words(struct kf_event_ref rejoin_request)
{
    const char *name = rejoin_request.error ? kf_error_name(rejoin_request.error) : NULL;
    return name ? name : "an assignment that took partitions from it";
}

static void judge_timeout(struct kf_check *check, const struct kf_observation *timeout)
{
    const struct kf_member *member = timeout->member;
    struct kf_event_ref request = member->client_state.rejoin_request;
    if (!kf_member_runs(member) || kf_grace_until_ms(check->grace, member) > request.at_ms)
        return;
    int64_t unchanged = commits_of(check, member)->unchanged;
    bool loops = unchanged >= LOOP_COMMITS &&
                 unchanged * LOOP_COMMIT_GAP_MS >= timeout->event.at_ms - request.at_ms;
    char *meanwhile =
        loops ? kf_format("; meanwhile it sent %" PRId64 " commits that changed nothing", unchanged)
              : NULL;
    struct kf_finding finding = kf_finding_of(timeout, NULL, request);
    finding.subject = loops ? NULL : member;
    kf_check_find(check, finding,
                  "%s got %s, and had not rejoined when the coordinator gave up on it %s later%s",
                  member->name, request_words(request), kf_time_since(check, request.at_ms).text,
                  loops ? meanwhile : "");
    free(meanwhile);
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    const struct kf_member *member = observation->member;
    if (observation->kind == KF_OBSERVED_JOIN)
        kf_check_doubt(check, member, "it rejoined later, so a long poll may explain it");
    else if (observation->kind == KF_OBSERVED_REBALANCE_TIMEOUT)
        judge_timeout(check, observation);
    else if (observation->kind == KF_OBSERVED_COMMIT && member &&
             member->client_state.rejoin_request.number)
        count_commit(commits_of(check, member), observation);
}

static void inspect(struct kf_check *check, const struct kf_member *member)
{
    const struct kf_client_state *client_state = &member->client_state;
    struct kf_event_ref rejoin_request = client_state->rejoin_request;
    /* A victim that was closed while it was kept out could not say so. */
    if (!rejoin_request.number ||
        (client_state->rejoin_request_kill && !member->client->connections))
        return;
    bool was_fenced = rejoin_request.error && rejoin_request.error != KF_ERR_REBALANCE_IN_PROGRESS;
    /* A static member closes without a LeaveGroup. */
    if (member->instance_id && !member->connection && !was_fenced)
        return;
    /* One that was fenced has no member id to leave with. */
    bool has_closed = kf_member_has_left(member) || (was_fenced && !member->client->connections);
    if (has_closed && !kf_member_has_quit(member)) {
        kf_check_clear_pending(check, member);
        kf_check_doubt(check, member, "its process started another consumer later");
        return;
    }
    /* While the coordinator waits for it, it may use its whole rebalance timeout. */
    int64_t allowed_ms =
        was_fenced || !kf_member_is_in_group(member) ? 0 : KF_MAX(member->rebalance_timeout_ms, 0);
    if (!kf_check_member_is_overdue(check, member, rejoin_request.at_ms + allowed_ms, KF_DUE_ONCE))
        return;
    struct kf_event_ref later = client_state->last_request.number > rejoin_request.number
                                    ? client_state->last_request
                                    : (struct kf_event_ref){0};
    struct kf_finding finding =
        kf_finding_about(member->group, member, NULL, rejoin_request, later);
    finding.subject = member;
    kf_check_find(
        check, finding, "%s got %s, and %s had not rejoined %s later, while its application ran on",
        member->name, request_words(rejoin_request), kf_member_has_left(member) ? "quit; it" : "it",
        kf_time_since(check, rejoin_request.at_ms).text);
}

const struct kf_check_kind kf_check_rejoins = {
    "rejoins", KF_IN_ALL_GROUPS, .on_observation = on_observation, .inspect_member = inspect};
