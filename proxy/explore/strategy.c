#include "explore/strategy.h"

#include <stdlib.h>

#include "base/random.h"

enum { SHORTEST_WAIT_MS = 200, WAIT_STEPS = 8, WAIT_STEP_MS = 100, SERIES_DRAWS = 50 };

static size_t draw(struct kf_strategy *strategy, size_t count)
{
    return (size_t)(kf_random_next(&strategy->random) % count);
}

static void offer(struct kf_strategy *strategy, struct kf_schedule schedule, int64_t shard,
                  int64_t shards)
{
    /* So shards agree even if their seeds differ, or their first runs saw different requests. */
    uint64_t hash = kf_schedule_hash(&schedule);
    KF_PUSH(&strategy->parts, schedule);
    if (hash % (uint64_t)shards == (uint64_t)shard)
        KF_PUSH(&strategy->untried, schedule);
}

void kf_strategy_open(struct kf_strategy *strategy, const kf_catalogue *catalogue, size_t members,
                      uint64_t seed, int64_t shard, int64_t shards)
{
    uint64_t mixer = (uint64_t)shard;
    *strategy = (struct kf_strategy){seed ^ kf_random_next(&mixer), members};
    for (const struct kf_candidate *first = catalogue->items;
         first < catalogue->items + catalogue->count; first++) {
        if (first->phase != KF_REBALANCING)
            offer(strategy, (struct kf_schedule){{{first}}, 1}, shard, shards);
        for (size_t i = 0; first->starts_rebalance && i < catalogue->count; i++)
            if (catalogue->items[i].phase == KF_REBALANCING)
                offer(strategy, (struct kf_schedule){{{first}, {&catalogue->items[i]}}, 2}, shard,
                      shards);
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
    const struct kf_candidate *last = schedule->faults[schedule->count - 1].candidate;
    uint64_t likeness = *tally_of(strategy, last->target) + *tally_of(strategy, last->action) +
                        (last->is_minor ? 4U : 0U);
    return (uint64_t)schedule->count << 48 | (uint64_t)*tally_of(strategy, last->words) << 36 |
           likeness << 16 | draw(strategy, 1 << 16);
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
    size_t parts = schedule->count || !strategy->parts.count ? 0 : 2 + draw(strategy, 2);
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
