#include "explore/strategy.h"

#include <stdlib.h>

#include "base/random.h"

enum {
    SHORTEST_WAIT_MS = 200,
    WAIT_STEPS = 8,
    WAIT_STEP_MS = 100,
    SERIES_DRAWS = 50,
    MOST_PARTS = 3,
    DEEPEST = 3,
    /* A long session to wait out, or a rare commit to wait for, costs as much as ten other runs. */
    SLOW_MS = 20000,
    SLOW_HANDICAP = 10,
};

static size_t draw(struct kf_strategy *strategy, size_t count)
{
    return (size_t)(kf_random_next(&strategy->random) % count);
}

void kf_strategy_open(struct kf_strategy *strategy, const kf_catalogue *catalogue, size_t members,
                      uint64_t seed, int64_t shard, int64_t shards)
{
    uint64_t mixer = (uint64_t)shard;
    *strategy = (struct kf_strategy){seed ^ kf_random_next(&mixer), members, catalogue};
    for (size_t i = 0; i < catalogue->count; i++) {
        struct kf_schedule schedule = {{{&catalogue->items[i]}}, 1};
        if (catalogue->items[i].phase == KF_RECOVERING)
            continue;
        KF_PUSH(&strategy->parts, schedule);
        /* So shards agree even if their seeds differ, or their first runs saw different requests.
         */
        if (kf_schedule_hash(&schedule) % (uint64_t)shards == (uint64_t)shard)
            KF_PUSH(&strategy->untried, schedule);
    }
}

static size_t *tally_of(struct kf_strategy *strategy, const char *text)
{
    size_t *tally = kf_map_get(&strategy->tallies, kf_text_key(text));
    if (!tally)
        kf_map_put(&strategy->tallies, kf_text_key(text), tally = kf_alloc(sizeof *tally));
    return tally;
}

/* Lower comes first. Each term outweighs those after it. */
static uint64_t staleness(struct kf_strategy *strategy, const struct kf_schedule *schedule)
{
    static const uint64_t handicaps[KF_FAMILIES] = {
        [KF_OF_GROUP] = 2, [KF_OF_BROKERS] = 5, [KF_OF_INPUT] = 6};
    const struct kf_candidate *last = schedule->faults[schedule->count - 1].candidate;
    bool is_slow =
        last->lasts_ms > SLOW_MS || json_object_get(json_array_get(last->steps, 0), "within");
    if (last->family == KF_OF_PROCESSES && !is_slow)
        return (uint64_t)(last - strategy->catalogue->items);
    uint64_t likeness = *tally_of(strategy, last->target) + *tally_of(strategy, last->action) +
                        handicaps[last->family] + 3 * schedule->count +
                        (is_slow ? SLOW_HANDICAP : last->lasts_ms > 0);
    return (uint64_t)*tally_of(strategy, last->words) << 36 | likeness << 16 |
           draw(strategy, 1 << 16);
}

static void append(struct kf_strategy *strategy, struct kf_schedule *schedule,
                   const struct kf_schedule *part)
{
    int64_t member = (int64_t)draw(strategy, strategy->members) + 1;
    for (size_t i = 0; i < part->count; i++) {
        int64_t wait_ms = SHORTEST_WAIT_MS + (int64_t)draw(strategy, WAIT_STEPS) * WAIT_STEP_MS;
        schedule->faults[schedule->count++] =
            (struct kf_scheduled_fault){part->faults[i].candidate, member, wait_ms};
    }
}

/* Of a few drawn, the one whose faults have been tried least. Only the first may be at the start.
 */
static const struct kf_schedule *draw_part(struct kf_strategy *strategy, bool is_first)
{
    const struct kf_schedule *best = NULL;
    size_t least = SIZE_MAX;
    for (int round = 0; round < SERIES_DRAWS && (!best || round < 3); round++) {
        const struct kf_schedule *part =
            &strategy->parts.items[draw(strategy, strategy->parts.count)];
        size_t tries = *tally_of(strategy, part->faults[part->count - 1].candidate->words);
        if ((is_first || part->faults[0].candidate->phase != KF_STARTING) && tries < least) {
            best = part;
            least = tries;
        }
    }
    return best;
}

bool kf_strategy_next(struct kf_strategy *strategy, struct kf_schedule *schedule)
{
    *schedule = (struct kf_schedule){0};
    size_t best = 0;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < strategy->untried.count; i++) {
        uint64_t score = staleness(strategy, &strategy->untried.items[i]);
        best = score < least ? i : best;
        least = KF_MIN(least, score);
    }
    if (strategy->untried.count) {
        append(strategy, schedule, &strategy->untried.items[best]);
        KF_SWAP_REMOVE(&strategy->untried, best);
    }
    size_t parts =
        schedule->count || !strategy->parts.count ? 0 : 2 + draw(strategy, MOST_PARTS - 1);
    for (size_t i = 0; i < parts; i++) {
        const struct kf_schedule *part = draw_part(strategy, i == 0);
        if (part)
            append(strategy, schedule, part);
    }
    for (size_t i = 0; i < schedule->count; i++) {
        const struct kf_candidate *candidate = schedule->faults[i].candidate;
        ++*tally_of(strategy, candidate->words);
        ++*tally_of(strategy, candidate->target);
        ++*tally_of(strategy, candidate->action);
    }
    return schedule->count;
}

void kf_strategy_learn(struct kf_strategy *strategy, const struct kf_schedule *schedule,
                       const bool *is_new)
{
    for (size_t i = 0; schedule->count < DEEPEST && i < strategy->catalogue->count; i++) {
        const struct kf_candidate *candidate = &strategy->catalogue->items[i];
        if (candidate->phase != KF_RECOVERING || !is_new[candidate->key])
            continue;
        struct kf_schedule longer = *schedule;
        longer.faults[longer.count++].candidate = candidate;
        KF_PUSH(&strategy->untried, longer);
        if (longer.count * MOST_PARTS <= KF_MOST_SCHEDULED_FAULTS)
            KF_PUSH(&strategy->parts, longer);
    }
}

void kf_strategy_rule_out(struct kf_strategy *strategy, const struct kf_schedule *schedule)
{
    kf_schedules *lists[] = {&strategy->untried, &strategy->parts};
    for (size_t l = 0; l < KF_COUNT(lists); l++)
        for (size_t i = lists[l]->count; i-- > 0;)
            if (kf_schedule_contains(&lists[l]->items[i], schedule))
                KF_SWAP_REMOVE(lists[l], i);
}

void kf_strategy_free(struct kf_strategy *strategy)
{
    free(strategy->untried.items);
    free(strategy->parts.items);
    kf_map_free(&strategy->tallies, free);
}
