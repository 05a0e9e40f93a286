#include "explore/choice.h"

#include <stdlib.h>

#include "base/random.h"

enum { SHORTEST_WAIT_MS = 200, WAIT_STEPS = 8, WAIT_STEP_MS = 100, SERIES_DRAWS = 50 };

static size_t draw(struct kf_chooser *chooser, size_t count)
{
    return (size_t)(kf_random_next(&chooser->random) % count);
}

static void offer(struct kf_chooser *chooser, struct kf_schedule schedule, int64_t shard,
                  int64_t shards)
{
    /* So shards agree even if their seeds differ, or their first runs saw different requests. */
    uint64_t hash = kf_schedule_hash(&schedule);
    KF_PUSH(&chooser->parts, schedule);
    if (hash % (uint64_t)shards == (uint64_t)shard)
        KF_PUSH(&chooser->untried, schedule);
}

void kf_chooser_open(struct kf_chooser *chooser, const kf_catalogue *catalogue, size_t members,
                     uint64_t seed, int64_t shard, int64_t shards)
{
    uint64_t mixer = (uint64_t)shard;
    *chooser = (struct kf_chooser){seed ^ kf_random_next(&mixer), members};
    for (const struct kf_mishap *first = catalogue->items;
         first < catalogue->items + catalogue->count; first++) {
        if (first->phase != KF_REBALANCING)
            offer(chooser, (struct kf_schedule){{{first}}, 1}, shard, shards);
        for (size_t i = 0; first->starts_rebalance && i < catalogue->count; i++)
            if (catalogue->items[i].phase == KF_REBALANCING)
                offer(chooser, (struct kf_schedule){{{first}, {&catalogue->items[i]}}, 2}, shard,
                      shards);
    }
}

static size_t *tally_of(struct kf_chooser *chooser, const char *text)
{
    size_t *tally = kf_map_get(&chooser->tallies, kf_text_key(text));
    if (!tally)
        kf_map_put(&chooser->tallies, kf_text_key(text), tally = kf_alloc(sizeof *tally));
    return tally;
}

/* Lower comes first. Each term outweighs those after it. */
static uint64_t staleness(struct kf_chooser *chooser, const struct kf_schedule *schedule)
{
    const struct kf_mishap *last = schedule->blows[schedule->count - 1].mishap;
    uint64_t likeness = *tally_of(chooser, last->target) + *tally_of(chooser, last->deed) +
                        (last->is_minor ? 4U : 0U);
    return (uint64_t)schedule->count << 48 | (uint64_t)*tally_of(chooser, last->words) << 36 |
           likeness << 16 | draw(chooser, 1 << 16);
}

static void append(struct kf_chooser *chooser, struct kf_schedule *schedule,
                   const struct kf_schedule *part)
{
    int64_t member = (int64_t)draw(chooser, chooser->members) + 1;
    for (size_t i = 0; i < part->count; i++) {
        int64_t wait_ms = SHORTEST_WAIT_MS + (int64_t)draw(chooser, WAIT_STEPS) * WAIT_STEP_MS;
        schedule->blows[schedule->count++] =
            (struct kf_blow_at){part->blows[i].mishap, member, wait_ms};
    }
}

/* Of a few drawn, the one whose faults have been tried least. Only the first may be at the start.
 */
static const struct kf_schedule *draw_part(struct kf_chooser *chooser, bool is_first)
{
    const struct kf_schedule *best = NULL;
    size_t least = SIZE_MAX;
    for (int round = 0; round < SERIES_DRAWS && (!best || round < 3); round++) {
        const struct kf_schedule *part = &chooser->parts.items[draw(chooser, chooser->parts.count)];
        size_t tries = *tally_of(chooser, part->blows[part->count - 1].mishap->words);
        if ((is_first || part->blows[0].mishap->phase != KF_STARTING) && tries < least) {
            best = part;
            least = tries;
        }
    }
    return best;
}

bool kf_chooser_next(struct kf_chooser *chooser, struct kf_schedule *schedule)
{
    *schedule = (struct kf_schedule){0};
    size_t best = 0;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < chooser->untried.count; i++) {
        uint64_t score = staleness(chooser, &chooser->untried.items[i]);
        best = score < least ? i : best;
        least = KF_MIN(least, score);
    }
    if (chooser->untried.count) {
        append(chooser, schedule, &chooser->untried.items[best]);
        KF_SWAP_REMOVE(&chooser->untried, best);
    }
    size_t parts = schedule->count || !chooser->parts.count ? 0 : 2 + draw(chooser, 2);
    for (size_t i = 0; i < parts; i++) {
        const struct kf_schedule *part = draw_part(chooser, i == 0);
        if (part)
            append(chooser, schedule, part);
    }
    for (size_t i = 0; i < schedule->count; i++) {
        const struct kf_mishap *mishap = schedule->blows[i].mishap;
        ++*tally_of(chooser, mishap->words);
        ++*tally_of(chooser, mishap->target);
        ++*tally_of(chooser, mishap->deed);
    }
    return schedule->count;
}

void kf_chooser_rule_out(struct kf_chooser *chooser, const struct kf_schedule *schedule)
{
    kf_schedules *lists[] = {&chooser->untried, &chooser->parts};
    for (size_t l = 0; l < KF_COUNT(lists); l++)
        for (size_t i = lists[l]->count; i-- > 0;)
            if (kf_schedule_contains(&lists[l]->items[i], schedule))
                KF_SWAP_REMOVE(lists[l], i);
}

void kf_chooser_free(struct kf_chooser *chooser)
{
    free(chooser->untried.items);
    free(chooser->parts.items);
    kf_map_free(&chooser->tallies, free);
}
