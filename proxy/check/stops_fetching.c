/* A member neither fetches nor claims a partition that it has given up. */
#include "check/kinds.h"

/* A member's last fetch of a partition that it had given up. */
struct stray_fetch {
    int64_t at_ms, after_ms;
    int64_t prefetch_ms; /* its last that took no records while it waited for an assignment */
};

static void find(struct kf_check *check, const struct kf_observation *observation,
                 const struct kf_partition *partition, struct kf_event_ref release,
                 const char *verb)
{
    if (!kf_partition_is_changelog(partition))
        kf_check_find(check, kf_finding_of(observation, partition, release),
                      "%s %s %s/%d %s after giving it up", observation->member->name, verb,
                      partition->topic, partition->index,
                      kf_duration_show(KF_MAX(observation->event.at_ms - release.at_ms, 0)).text);
}

static void judge_claim(struct kf_check *check, const struct kf_observation *claim)
{
    /* No assignor reads a JoinGroup that only asks for a member id. */
    if (claim->previous && !claim->keeps_id && !claim->member->instance_id)
        return;
    for (size_t i = 0; i < claim->partitions->count; i++) {
        const struct kf_partition *partition = claim->partitions->items[i];
        const struct kf_ownership *ownership = kf_partition_ownership(partition, claim->member);
        if (ownership && !ownership->owned && ownership->is_aware &&
            kf_check_can_read_fetches(check, claim->member))
            find(check, claim, partition, ownership->since, "claimed");
    }
}

static void judge_fetch(struct kf_check *check, const struct kf_observation *fetch)
{
    struct kf_event_ref release = kf_partition_ownership(fetch->partition, fetch->member)->since;
    int64_t at_ms = fetch->event.at_ms;
    struct stray_fetch *last = kf_check_state(check, fetch->member, sizeof *last);
    bool awaits_assignment =
        kf_member_is_joining(fetch->member) || kf_member_is_fenced(fetch->member);
    /* aiokafka prefetches its old partitions through a rebalance, and withholds the records. */
    if (awaits_assignment && fetch->offset <= fetch->from) {
        last->prefetch_ms = at_ms;
        return;
    }
    int64_t since_ms = awaits_assignment ? release.at_ms : KF_MAX(release.at_ms, last->prefetch_ms);
    last->at_ms = at_ms;
    last->after_ms = at_ms - since_ms;
    if (at_ms - KF_MAX(since_ms, kf_grace_until_ms(check->grace, fetch->member)) > check->settle_ms)
        find(check, fetch, fetch->partition, release, "was still fetching");
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    if (observation->kind == KF_OBSERVED_CLAIM)
        judge_claim(check, observation);
    else if (observation->kind == KF_OBSERVED_FETCH_AFTER_RELEASE)
        judge_fetch(check, observation);
}

/* A member that is fetching such a partition when the run ends has not shown that it stops. */
static void inspect(struct kf_check *check, const struct kf_member *member)
{
    const struct stray_fetch *last = kf_check_state(check, member, sizeof *last);
    int64_t now_ms = check->model->now.at_ms;
    if (now_ms - last->at_ms < member->client_state.fetch_wait_ms + check->settle_ms / 2)
        kf_check_member_is_overdue(check, member, now_ms - last->after_ms, KF_DUE_REPEATEDLY);
}

const struct kf_check_kind kf_check_stops_fetching = {"stops-fetching", KF_IN_READING_GROUPS, true,
                                                      on_observation, .inspect_member = inspect};
