/* A member neither fetches nor claims a partition that it has given up. */
#include "check/checks.h"
#include "group/hindrance.h"

static void weigh(struct kf_check *check, const struct kf_deed *deed)
{
    bool claims = deed->kind == KF_DEED_STRAY_CLAIM;
    if (!claims && deed->kind != KF_DEED_STRAY_FETCH)
        return;
    int64_t since_ms = KF_MAX(deed->earlier.at_ms, kf_hindered_until_ms(deed->member));
    if (!claims && deed->group->model->now.at_ms - since_ms <= check->settle_ms)
        return;
    kf_check_find(check, kf_finding_of(deed), "%s %s %s/%d %s after giving it up",
                  deed->member->name, claims ? "claimed" : "was still fetching",
                  deed->partition->topic, deed->partition->index,
                  kf_time_since(deed->group, deed->earlier.at_ms).text);
}

/* A member that is fetching such a partition when the run ends has not shown that it stops. */
static void inspect(struct kf_check *check, const struct kf_member *member)
{
    const struct kf_conduct *conduct = &member->conduct;
    int64_t now_ms = member->group->model->now.at_ms;
    if (now_ms - conduct->strayed_ms < conduct->fetch_wait_ms + check->settle_ms / 2)
        kf_check_member_is_overdue(check, member, now_ms - conduct->strayed_for_ms,
                                   KF_DUTY_CONTINUOUS);
}

const struct kf_check_kind kf_check_stops_fetching = {
    "stops-fetching", KF_STRICT, KF_IN_READING_GROUPS, true, weigh, .inspect_member = inspect};
