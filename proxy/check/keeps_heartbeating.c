/* A member that keeps fetching also heartbeats, joins or leaves. */
#include "check/kinds.h"

static void inspect(struct kf_check *check, const struct kf_member *member)
{
    const struct kf_client_state *client_state = &member->client_state;
    if (check->model->now.at_ms - client_state->last_request.at_ms < check->settle_ms / 2 &&
        !kf_member_has_left(member))
        kf_check_doubt(check, member, "it spoke again later, so a long poll may explain it");
    if (kf_member_has_left(member) || member->awaiting_calls || !client_state->last_request.number)
        return;
    /* A classic member's interval is not on the wire, but is shorter than its session. */
    int64_t interval_ms = kf_member_is_classic(member)
                              ? KF_MAX(member->session_timeout_ms - check->settle_ms, 0)
                              : member->group->heartbeat_interval_ms;
    int64_t since_ms =
        KF_MAX(client_state->last_request.at_ms, client_state->answered_ms) + interval_ms;
    int64_t now_ms = check->model->now.at_ms;
    int64_t unfetched_ms = now_ms - client_state->last_fetch.at_ms;
    int64_t excused_ms = kf_grace_until_ms(check->grace, member);
    int64_t least_ms = member->session_timeout_ms / 2 - interval_ms;
    if (unfetched_ms >= client_state->fetch_wait_ms + check->settle_ms / 2 ||
        kf_member_kill(member) || client_state->last_fetch.at_ms - since_ms <= least_ms)
        return;
    /* Only the time up to its last fetch counts, and only once that is longer than `least_ms`. */
    bool is_long = client_state->last_fetch.at_ms - excused_ms > least_ms;
    if (!kf_check_is_overdue(check, member, since_ms + unfetched_ms,
                             is_long ? excused_ms + unfetched_ms : now_ms, KF_DUE_REPEATEDLY))
        return;
    struct kf_finding finding = kf_finding_about(
        member->group, member, NULL, client_state->last_request, client_state->last_fetch);
    finding.subject = member;
    kf_check_find(
        check, finding, "%s was still fetching %s after it last spoke to its coordinator",
        member->name,
        kf_duration_show(client_state->last_fetch.at_ms - client_state->last_request.at_ms).text);
}

const struct kf_check_kind kf_check_keeps_heartbeating = {
    "keeps-heartbeating", KF_IN_READING_GROUPS, true, .inspect_member = inspect};
