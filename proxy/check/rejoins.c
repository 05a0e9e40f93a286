/* A member that is told to rejoin, or is fenced, rejoins while its application runs on. */
#include "check/checks.h"
#include "model/grace.h"

static const char *how_it_was_told(struct kf_event_ref summons)
{
    const char *name = summons.error ? kf_error_name(summons.error) : NULL;
    return name ? name : "an assignment that took partitions from it";
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    if (observation->kind != KF_OBSERVATION_OUTWAITED || !kf_member_runs(observation->member) ||
        kf_grace_until_ms(observation->member) > observation->earlier.at_ms)
        return;
    kf_check_find(check, kf_finding_of(observation),
                  "%s got %s, and had not rejoined when the coordinator gave up on it %s later",
                  observation->member->name, how_it_was_told(observation->earlier),
                  kf_time_since(observation->group, observation->earlier.at_ms).text);
}

static void inspect(struct kf_check *check, const struct kf_member *member)
{
    const struct kf_client_state *client_state = &member->client_state;
    struct kf_event_ref summons = client_state->summons;
    /* A victim that was closed while it was kept out could not say so. */
    if (!summons.number || (client_state->summoned_by_kill && !member->client->connections))
        return;
    bool was_fenced = summons.error && summons.error != KF_ERR_REBALANCE_IN_PROGRESS;
    /* A static member closes without a word. */
    if (member->instance_id && !member->connection && !was_fenced)
        return;
    if (!kf_check_member_is_overdue(check, member, summons.at_ms, KF_DUTY_ONCE))
        return;
    struct kf_event_ref later = client_state->spoke.number > summons.number
                                    ? client_state->spoke
                                    : (struct kf_event_ref){0};
    kf_check_find(check, (struct kf_finding){member->group, member, .events = {summons, later}},
                  "%s got %s, and %s had not rejoined %s later, while its application ran on",
                  member->name, how_it_was_told(summons), client_state->left ? "left; it" : "it",
                  kf_time_since(member->group, summons.at_ms).text);
}

const struct kf_check_kind kf_check_rejoins = {"rejoins", KF_STRICT, KF_IN_ALL_GROUPS,
                                               .on_observation = on_observation,
                                               .inspect_member = inspect};
