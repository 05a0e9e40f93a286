/* Every rebalance ends, once faults and changes of members have. */
#include "check/kinds.h"

#include "model/registration.h"
#include <inttypes.h>

/* For members whose JoinGroup was not seen: the Java client's defaults, rounded up. */
enum { USUAL_REBALANCE_TIMEOUT_MS = 300000, USUAL_SESSION_MS = 60000 };
enum { MOST_JOINS_BEHIND = 10 };

static int64_t known_or(int64_t ms, int64_t usual_ms)
{
    return ms > 0 ? ms : usual_ms;
}

static const struct kf_member *awaited_member(const struct kf_group *group)
{
    for (size_t i = 0; i < group->active.count; i++) {
        const struct kf_registration *registration = group->active.items[i];
        if (!registration->member->awaiting_calls &&
            (registration->member->revoking || registration->state != KF_REGISTRATION_ASSIGNED ||
             registration->generation != group->generation))
            return registration->member;
    }
    return group->rebalance->slowest;
}

static void inspect(struct kf_check *check, const struct kf_group *group)
{
    const struct kf_rebalance *rebalance = group->rebalance;
    int64_t since_ms = rebalance ? KF_MAX(rebalance->start_ms, group->disturbed_ms) : 0;
    int64_t rebalance_ms = 0;
    int64_t session_ms = 0;
    bool has_living_member = false;
    for (size_t i = 0; rebalance && i < group->tracked.count; i++) {
        const struct kf_member *member = group->tracked.items[i];
        if (!member->client || !(kf_member_is_in_group(member) || member->awaiting_calls))
            continue;
        has_living_member |= member->connection && !kf_member_has_left(member);
        since_ms = KF_MAX(since_ms, kf_grace_until_ms(check->grace, member));
        rebalance_ms = KF_MAX(rebalance_ms,
                              known_or(member->rebalance_timeout_ms, USUAL_REBALANCE_TIMEOUT_MS));
        session_ms = KF_MAX(session_ms, known_or(kf_member_session_ms(member), USUAL_SESSION_MS));
    }
    /* The coordinator also waits for members that bypass the proxy, whose timeouts are not seen. */
    if (kf_group_has_unseen_members(group))
        rebalance_ms = KF_MAX(rebalance_ms, USUAL_REBALANCE_TIMEOUT_MS);
    if (!rebalance)
        kf_check_clear_pending(check, group);
    if (!rebalance || !has_living_member)
        return;
    kf_check_is_overdue(check, group, since_ms, since_ms, KF_DUE_ONCE);
    if (!kf_check_is_overdue(check, group, since_ms + rebalance_ms + session_ms, since_ms,
                             KF_DUE_ONCE))
        return;
    const struct kf_member *member = awaited_member(group);
    for (size_t i = 0; i < check->findings.count; i++)
        if (check->findings.items[i].events[0].number == rebalance->began.number)
            return;
    kf_check_find(
        check,
        kf_finding_about(group, member, NULL, rebalance->began,
                         member ? member->client_state.last_request : (struct kf_event_ref){0}),
        "a rebalance had not ended after %s, which is more than the rebalance timeout of "
        "%s, the session timeout of %s and --settle%s%s",
        kf_time_since(check, rebalance->start_ms).text, kf_duration_show(rebalance_ms).text,
        kf_duration_show(session_ms).text, member ? "; it was waiting for " : "",
        member ? member->name : "");
}

/* Each of its rebalances ends, but none assigns anything. */
static void inspect_worker(struct kf_check *check, const struct kf_member *member)
{
    const struct kf_worker *worker = &member->worker;
    if (worker->joins_behind >= MOST_JOINS_BEHIND)
        kf_check_find(
            check,
            kf_finding_about(member->group, member, NULL, worker->first_behind,
                             member->client_state.last_request),
            "%s keeps rejoining, since the workers disagree on the config offset: it has %" PRId64
            ", and the group %" PRId64 "; give all the same config.storage.topic",
            member->name, worker->config_offset, member->group->config_offset);
}

const struct kf_check_kind kf_check_converges = {
    "converges", KF_IN_ALL_GROUPS, .inspect_group = inspect, .inspect_member = inspect_worker};
