/* A member that keeps fetching also heartbeats, joins or leaves. */
#include "check/kinds.h"

static void inspect(struct kf_check *check, const struct kf_member *member)
{
    const struct kf_client_state *client_state = &member->client_state;
    if (kf_member_has_left(member) || member->awaiting_calls || !client_state->last_request.number)
        return;
    /* A classic member's interval is not on the wire, but is shorter than its session. */
    int64_t interval_ms = kf_member_is_classic(member)
                              ? KF_MAX(member->session_timeout_ms - check->settle_ms, 0)
                              : member->group->heartbeat_interval_ms;
    int64_t since_ms =
        KF_MAX(client_state->last_request.at_ms, client_state->answered_ms) + interval_ms;
    int64_t silent_fetching_ms =
        client_state->last_fetch.at_ms - KF_MAX(since_ms, kf_grace_until_ms(check->grace, member));
    int64_t now_ms = check->model->now.at_ms;
    bool still_fetches = now_ms - client_state->last_fetch.at_ms <
                         client_state->fetch_wait_ms + check->settle_ms / 2;
    /* Only the time up to its last fetch counts. */
    if (!still_fetches || silent_fetching_ms <= member->session_timeout_ms / 2 - interval_ms ||
        !kf_check_member_is_overdue(check, member, now_ms - silent_fetching_ms, KF_DUE_REPEATEDLY))
        return;
    kf_check_find(
        check,
        kf_finding_about(member->group, member, NULL, client_state->last_request,
                         client_state->last_fetch),
        "%s was still fetching %s after it last spoke to its coordinator", member->name,
        kf_duration_show(client_state->last_fetch.at_ms - client_state->last_request.at_ms).text);
}

const struct kf_check_kind kf_check_keeps_heartbeating = {
    "keeps-heartbeating", KF_STRICT, KF_IN_READING_GROUPS, true, .inspect_member = inspect};
