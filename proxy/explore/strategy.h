/*
 * Which schedule to try next: every fault alone, then each in a rebalance that another has started,
 * then series of those. Within each, whatever is least like what has been tried.
 */
#ifndef KF_EXPLORE_STRATEGY_H
#define KF_EXPLORE_STRATEGY_H

#include "base/map.h"
#include "explore/schedule.h"

typedef KF_VEC(struct kf_schedule) kf_schedules;

struct kf_strategy {
    uint64_t random;
    size_t members;
    kf_schedules untried; /* of one fault, or two */
    kf_schedules parts;   /* the same, of all shards, and less those that came to nothing */
    struct kf_map tallies;
};

/* Borrows the catalogue. */
void kf_strategy_open(struct kf_strategy *strategy, const kf_catalogue *catalogue, size_t members,
                      uint64_t seed, int64_t shard, int64_t shards);
/* False if none is left. */
bool kf_strategy_next(struct kf_strategy *strategy, struct kf_schedule *schedule);
/* No later schedule will contain this one. */
void kf_strategy_rule_out(struct kf_strategy *strategy, const struct kf_schedule *schedule);
void kf_strategy_free(struct kf_strategy *strategy);

#endif
