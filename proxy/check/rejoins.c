/* A member that is told to rejoin, or is fenced, rejoins while its application runs on. */
#include "check/checks.h"
#include "group/hindrance.h"

static const char *how_it_was_told(struct kf_sighting summons)
{
    const char *name = summons.error ? kf_error_name(summons.error) : NULL;
    return name ? name : "an assignment that took partitions from it";
}

static void weigh(struct kf_check *check, const struct kf_deed *deed)
{
    if (deed->kind != KF_DEED_OUTWAITED || !kf_member_runs(deed->member) ||
        kf_hindered_until_ms(deed->member) > deed->earlier.at_ms)
        return;
    kf_check_find(check, kf_finding_of(deed),
                  "%s got %s, and had not rejoined when the coordinator gave up on it %s later",
                  deed->member->name, how_it_was_told(deed->earlier),
                  kf_time_since(deed->group, deed->earlier.at_ms).text);
}

static void inspect(struct kf_check *check, const struct kf_member *member)
{
    const struct kf_conduct *conduct = &member->conduct;
    struct kf_sighting summons = conduct->summons;
    /* A victim that was closed while it was kept out could not say so. */
    if (!summons.number || (conduct->summoned_by_kill && !member->client->connections))
        return;
    bool was_fenced = summons.error && summons.error != KF_ERR_REBALANCE_IN_PROGRESS;
    /* A static member closes without a word. */
    if (member->instance_id && !member->connection && !was_fenced)
        return;
    if (!kf_check_member_is_overdue(check, member, summons.at_ms, KF_DUTY_ONCE))
        return;
    struct kf_sighting later =
        conduct->spoke.number > summons.number ? conduct->spoke : (struct kf_sighting){0};
    kf_check_find(check, (struct kf_finding){member->group, member, .events = {summons, later}},
                  "%s got %s, and %s had not rejoined %s later, while its application ran on",
                  member->name, how_it_was_told(summons), conduct->left ? "left; it" : "it",
                  kf_time_since(member->group, summons.at_ms).text);
}

const struct kf_check_kind kf_check_rejoins = {"rejoins", KF_STRICT, KF_IN_ALL_GROUPS,
                                               .weigh = weigh, .inspect_member = inspect};
