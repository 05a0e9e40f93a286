/*
 * Which schedule to try next. The faults of processes come first. After those it is whichever is
 * least like what has been tried, among the single faults and those that are aimed at what a run
 * has newly made the client do. When none is left, it is series of those.
 */
#ifndef KF_EXPLORE_STRATEGY_H
#define KF_EXPLORE_STRATEGY_H

#include "base/map.h"
#include "explore/schedule.h"

typedef KF_VEC(struct kf_schedule) kf_schedules;

struct kf_strategy {
    uint64_t random;
    size_t members;
    const kf_catalogue *catalogue;
    kf_schedules untried; /* single faults, and those that follow a schedule that was run */
    kf_schedules parts;   /* the same, of all shards, and less those that came to nothing */
    struct kf_map tallies;
};

/* Borrows the catalogue. */
void kf_strategy_open(struct kf_strategy *strategy, const kf_catalogue *catalogue, size_t members,
                      uint64_t seed, int64_t shard, int64_t shards);
/* False if none is left. */
bool kf_strategy_next(struct kf_strategy *strategy, struct kf_schedule *schedule);
/* Takes a schedule that passed, and the requests that it drew anew, by API key. */
void kf_strategy_learn(struct kf_strategy *strategy, const struct kf_schedule *schedule,
                       const bool *is_new);
/* No later schedule will contain this one. */
void kf_strategy_rule_out(struct kf_strategy *strategy, const struct kf_schedule *schedule);
void kf_strategy_free(struct kf_strategy *strategy);

#endif
