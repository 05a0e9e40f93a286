/* A member that keeps fetching also heartbeats, joins or leaves. */
#include "check/checks.h"
#include "group/hindrance.h"

static void inspect(struct kf_check *check, const struct kf_member *member)
{
    const struct kf_conduct *conduct = &member->conduct;
    if (conduct->left || member->parked_calls || !conduct->spoke.number)
        return;
    /* A classic member's interval is not on the wire, but is shorter than its session. */
    int64_t interval_ms = kf_member_is_classic(member)
                              ? KF_MAX(member->session_timeout_ms - check->settle_ms, 0)
                              : member->group->heartbeat_interval_ms;
    int64_t since_ms = KF_MAX(conduct->spoke.at_ms, conduct->answered_ms) + interval_ms;
    int64_t silent_fetching_ms =
        conduct->fetched.at_ms - KF_MAX(since_ms, kf_hindered_until_ms(member));
    int64_t now_ms = member->group->model->now.at_ms;
    bool still_fetches =
        now_ms - conduct->fetched.at_ms < conduct->fetch_wait_ms + check->settle_ms / 2;
    /* Only the time up to its last fetch counts. */
    if (!still_fetches || silent_fetching_ms <= member->session_timeout_ms / 2 - interval_ms ||
        !kf_check_member_is_overdue(check, member, now_ms - silent_fetching_ms, KF_DUTY_CONTINUOUS))
        return;
    kf_check_find(
        check,
        (struct kf_finding){member->group, member, .events = {conduct->spoke, conduct->fetched}},
        "%s was still fetching %s after it last spoke to its coordinator", member->name,
        kf_duration_show(conduct->fetched.at_ms - conduct->spoke.at_ms).text);
}

const struct kf_check_kind kf_check_keeps_heartbeating = {
    "keeps-heartbeating", KF_STRICT, KF_IN_READING_GROUPS, true, .inspect_member = inspect};
