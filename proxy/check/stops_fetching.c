/* A member neither fetches nor claims a partition that it has given up. */
#include "check/checks.h"
#include "model/grace.h"

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    bool claims = observation->kind == KF_OBSERVATION_STRAY_CLAIM;
    if (!claims && observation->kind != KF_OBSERVATION_STRAY_FETCH)
        return;
    int64_t since_ms = KF_MAX(observation->earlier.at_ms, kf_grace_until_ms(observation->member));
    if (!claims && observation->group->model->now.at_ms - since_ms <= check->settle_ms)
        return;
    kf_check_find(check, kf_finding_of(observation), "%s %s %s/%d %s after giving it up",
                  observation->member->name, claims ? "claimed" : "was still fetching",
                  observation->partition->topic, observation->partition->index,
                  kf_time_since(observation->group, observation->earlier.at_ms).text);
}

/* A member that is fetching such a partition when the run ends has not shown that it stops. */
static void inspect(struct kf_check *check, const struct kf_member *member)
{
    const struct kf_client_state *client_state = &member->client_state;
    int64_t now_ms = member->group->model->now.at_ms;
    if (now_ms - client_state->strayed_ms < client_state->fetch_wait_ms + check->settle_ms / 2)
        kf_check_member_is_overdue(check, member, now_ms - client_state->strayed_for_ms,
                                   KF_DUE_REPEATEDLY);
}

const struct kf_check_kind kf_check_stops_fetching = {
    "stops-fetching",         KF_STRICT, KF_IN_READING_GROUPS, true, on_observation,
    .inspect_member = inspect};
