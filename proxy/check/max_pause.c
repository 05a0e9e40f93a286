/* The budget --max-pause, for each pause of each partition. */
#include "base/text.h"
#include "check/kinds.h"
#include "model/connect.h"
#include "model/partition.h"
#include "model/pause.h"

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    const struct kf_partition *partition = observation->partition;
    if (observation->kind != KF_OBSERVED_PAUSE_END)
        return;
    int64_t pause_ms = observation->event.at_ms - observation->at_ms;
    /* The owner's own first fetch can only be later than its client's. */
    if (pause_ms <= check->limit && observation->is_inferred)
        kf_check_skip(check,
                      "%s shares its client id with another consumer of its process or host, so "
                      "the ends of its pauses are inferred; give each a client.id",
                      observation->member->name);
    if (pause_ms <= check->limit || kf_connector_runs_on(observation->group, partition))
        return;
    kf_check_retract_pause(check, partition);
    kf_check_find(check, kf_finding_of(observation, partition, partition->pause_began),
                  "%s stood still for %s until %s %s; the limit is %s",
                  kf_partition_name(partition).text, kf_duration_show(pause_ms).text,
                  observation->member->name,
                  observation->group->is_connect ? "was given it"
                  : partition->is_stalled        ? "went on (inferred)"
                                                 : "fetched it",
                  kf_duration_show(check->limit).text);
}

/* A pause that has no end yet counts once it is over the limit. Its end then restates it. */
static void inspect(struct kf_check *check, const struct kf_group *group)
{
    for (size_t i = 0; i < group->partitions.count; i++) {
        const struct kf_partition *partition = group->partitions.items[i];
        struct kf_stall stall = kf_open_stall(partition);
        /* A consumer that has closed may be about to end its process. */
        bool may_be_over = !group->active.count && stall.member &&
                           kf_member_has_left(stall.member) && !check->is_final;
        if (stall.to_ms - stall.from_ms <= check->limit || may_be_over ||
            kf_connector_runs_on(group, partition))
            continue;
        kf_check_retract_pause(check, partition);
        kf_check_find(check,
                      kf_finding_about(group, stall.member, partition, partition->pause_began,
                                       (struct kf_event_ref){0}),
                      "%s had stood still for %s, and %s yet; the limit is %s",
                      kf_partition_name(partition).text,
                      kf_duration_show(stall.to_ms - stall.from_ms).text,
                      group->is_connect ? "had no worker" : "was not being fetched",
                      kf_duration_show(check->limit).text);
    }
}

const struct kf_check_kind kf_check_max_pause = {
    "max-pause", KF_IN_READING_GROUPS | KF_IN_CONNECT | KF_IN(ASSIGN) | KF_IN_READERS_WITH_NO_ID,
    .on_observation = on_observation, .inspect_group = inspect, .limit_key = "max_pause_ms"};
