/* A member that is told to rejoin, or is fenced, rejoins while its application runs on. */
#include "check/checks.h"
#include "model/grace.h"

static const char *request_words(struct kf_event_ref rejoin_request)
{
    const char *name = rejoin_request.error ? kf_error_name(rejoin_request.error) : NULL;
    return name ? name : "an assignment that took partitions from it";
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    if (observation->kind != KF_OBSERVATION_OUTWAITED || !kf_member_runs(observation->member) ||
        kf_grace_until_ms(observation->member) > observation->earlier.at_ms)
        return;
    kf_check_find(check, kf_finding_of(observation),
                  "%s got %s, and had not rejoined when the coordinator gave up on it %s later",
                  observation->member->name, request_words(observation->earlier),
                  kf_time_since(observation->group, observation->earlier.at_ms).text);
}

static void inspect(struct kf_check *check, const struct kf_member *member)
{
    const struct kf_client_state *client_state = &member->client_state;
    struct kf_event_ref rejoin_request = client_state->rejoin_request;
    /* A victim that was closed while it was kept out could not say so. */
    if (!rejoin_request.number || (client_state->asked_during_kill && !member->client->connections))
        return;
    bool was_fenced = rejoin_request.error && rejoin_request.error != KF_ERR_REBALANCE_IN_PROGRESS;
    /* A static member closes without a word. */
    if (member->instance_id && !member->connection && !was_fenced)
        return;
    if (!kf_check_member_is_overdue(check, member, rejoin_request.at_ms, KF_DUE_ONCE))
        return;
    struct kf_event_ref later = client_state->last_request.number > rejoin_request.number
                                    ? client_state->last_request
                                    : (struct kf_event_ref){0};
    kf_check_find(
        check, (struct kf_finding){member->group, member, .events = {rejoin_request, later}},
        "%s got %s, and %s had not rejoined %s later, while its application ran on", member->name,
        request_words(rejoin_request), client_state->left ? "left; it" : "it",
        kf_time_since(member->group, rejoin_request.at_ms).text);
}

const struct kf_check_kind kf_check_rejoins = {"rejoins", KF_STRICT, KF_IN_ALL_GROUPS,
                                               .on_observation = on_observation,
                                               .inspect_member = inspect};
