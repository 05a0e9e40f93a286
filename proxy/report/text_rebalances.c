/* Which of a group's rebalances the text tells. Repeats are told once, and the rest are counted. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "report/text.h"

enum { FEWEST_REPEATS = 3, MOST_LOSSES = 8, MOST_TIMES = 5 };
/* Shared among the rebalances that are told. */
enum { ROWS_FOR_A_GROUP = 32, FEW_ROWS = 2, SOME_ROWS = 6 };

typedef KF_VEC(size_t) indexes;

/* Rebalances that are told as one, by their indexes in the group's. */
struct series {
    indexes rebalances;
    size_t loss; /* as kf_loss_index gives it */
    bool has_fault;
    int64_t harm_ms;
};
typedef KF_VEC(struct series) series_list;

struct teller {
    const struct kf_page *page;
    const struct kf_analysis *analysis;
    const struct kf_group *group;
};

/* A process that restarts comes back as c0#2, and that is still a repeat. */
static void add_cause_key(struct kf_buffer *key, const struct teller *teller,
                          const struct kf_cause *cause)
{
    const char *name = cause->member ? cause->member->name : "";
    bool has_fault = kf_text_names_fault(&teller->analysis->outcome, cause->fault);
    kf_buffer_printf(key, "%d %d %" PRId64 " %.*s#", cause->kind, cause->in_outage,
                     has_fault ? cause->fault : 0, (int)strcspn(name, "#"), name);
}

/* Equal for repeats. */
static struct kf_buffer key_of(const struct teller *teller, const struct kf_rebalance *rebalance)
{
    struct kf_costs costs = KF_NO_COSTS;
    kf_costs_add(&costs, rebalance);
    struct kf_buffer key = {0};
    kf_buffer_printf(&key, "%d %d ", rebalance->end_ms == KF_UNKNOWN, costs.first_assigned > 0);
    add_cause_key(&key, teller, &rebalance->cause);
    add_cause_key(&key, teller, kf_gravest_cause(rebalance));
    return key;
}

static void add_to_series(const struct teller *teller, struct series *series, size_t index)
{
    const struct kf_rebalance *rebalance = teller->group->rebalances.items[index];
    struct kf_costs costs = KF_NO_COSTS;
    kf_costs_add(&costs, rebalance);
    bool is_unfinished = rebalance->end_ms == KF_UNKNOWN;
    KF_PUSH(&series->rebalances, index);
    series->loss = kf_loss_index(kf_gravest_cause(rebalance));
    series->has_fault =
        is_unfinished || kf_text_names_fault(&teller->analysis->outcome, rebalance->cause.fault);
    series->harm_ms = kf_saturated_sum(
        series->harm_ms,
        is_unfinished ? INT64_MAX : KF_MAX(costs.longest_ms, costs.longest_pause_ms));
}

static series_list gather(const struct teller *teller)
{
    struct likeness {
        size_t count;
        size_t series; /* counted from 1, once it has one */
    };
    const struct kf_group *group = teller->group;
    struct kf_map by_key = {0};
    struct likeness **likenesses = kf_alloc(group->rebalances.count * sizeof *likenesses);
    for (size_t i = 0; i < group->rebalances.count; i++) {
        if (!kf_rebalance_is_told(teller->analysis, group->rebalances.items[i]))
            continue;
        struct kf_buffer key = key_of(teller, group->rebalances.items[i]);
        likenesses[i] = kf_map_get_or_add(&by_key, kf_buffer_bytes(&key), sizeof **likenesses);
        likenesses[i]->count++;
        kf_buffer_free(&key);
    }
    series_list list = {0};
    for (size_t i = 0; i < group->rebalances.count; i++) {
        if (!likenesses[i])
            continue;
        if (!list.count || !likenesses[i]->series || likenesses[i]->count < FEWEST_REPEATS) {
            KF_PUSH(&list, (struct series){0});
            likenesses[i]->series = list.count;
        }
        add_to_series(teller, &list.items[likenesses[i]->series - 1], i);
    }
    free(likenesses);
    kf_map_free(&by_key, free);
    return list;
}

static int compare_indexes(const void *left, const void *right)
{
    return kf_compare((int64_t) * (const size_t *)left, (int64_t) * (const size_t *)right);
}

static int compare_by_time(const void *left, const void *right)
{
    return compare_indexes(((const struct series *)left)->rebalances.items,
                           ((const struct series *)right)->rebalances.items);
}

static int compare_by_interest(const void *left, const void *right)
{
    const struct series *a = left;
    const struct series *b = right;
    int orders[] = {(b->harm_ms == INT64_MAX) - (a->harm_ms == INT64_MAX),
                    kf_compare((int64_t)a->loss, (int64_t)b->loss), b->has_fault - a->has_fault,
                    kf_compare(b->harm_ms, a->harm_ms)};
    for (size_t i = 0; i < KF_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return -compare_by_time(a, b);
}

/* As in "at 5.0s (c1), 9.1s (c2)". It names no member if all are about `known`. */
static void add_times(struct kf_buffer *line, const struct teller *teller, const size_t *which,
                      size_t count, const struct kf_member *known)
{
    struct kf_rebalance *const *rebalances = teller->group->rebalances.items;
    bool has_others = false;
    for (size_t i = 0; i < count; i++)
        has_others |= kf_gravest_cause(rebalances[which[i]])->member != known;
    for (size_t i = 0; i < count; i++) {
        bool is_last_of_many = count > MOST_TIMES && i == count - 1;
        if (count > MOST_TIMES && i >= MOST_TIMES - 2 && !is_last_of_many)
            continue;
        const struct kf_member *member = kf_gravest_cause(rebalances[which[i]])->member;
        kf_buffer_printf(line, "%s%s",
                         !i                ? "at "
                         : is_last_of_many ? " and so on until "
                                           : ", ",
                         kf_page_time(teller->page, rebalances[which[i]]->start_ms).text);
        if (has_others && member)
            kf_buffer_printf(line, " (%s)", kf_page_member(teller->page, member));
    }
}

static void add_worst(struct kf_buffer *line, const struct teller *teller, const size_t *which,
                      size_t count)
{
    struct kf_costs costs = KF_NO_COSTS;
    for (size_t i = 0; i < count; i++)
        kf_costs_add(&costs, teller->group->rebalances.items[which[i]]);
    if (costs.longest_pause_ms)
        kf_buffer_printf(line, "; longest pause %s", kf_duration_show(costs.longest_pause_ms).text);
    if (costs.reread > 0)
        kf_buffer_printf(line, "; %" PRId64 " record%s fetched again", costs.reread,
                         kf_plural(costs.reread));
}

static void write_series(const struct teller *teller, const struct series *series, size_t most_rows)
{
    const size_t *which = series->rebalances.items;
    size_t count = series->rebalances.count;
    const struct kf_rebalance *first = teller->group->rebalances.items[which[0]];
    kf_text_rebalance(teller->page, teller->analysis, first,
                      teller->group->forgotten + which[0] + 1, most_rows);
    if (count == 1)
        return;
    struct kf_buffer line = {0};
    add_times(&line, teller, which + 1, count - 1, kf_gravest_cause(first)->member);
    add_worst(&line, teller, which, count);
    kf_page_line(teller->page, 4, "%zu times in all: again %s", count, kf_buffer_text(&line));
    kf_buffer_free(&line);
}

/* Those in which a member was lost are listed by the way that it was. */
static void write_rest(const struct teller *teller, const struct series *rest, size_t count)
{
    for (size_t loss = 0; loss <= KF_LOSS_KINDS; loss++) {
        indexes which = {0};
        for (size_t i = 0; i < count; i++)
            for (size_t r = 0; rest[i].loss == loss && r < rest[i].rebalances.count; r++)
                KF_PUSH(&which, rest[i].rebalances.items[r]);
        if (!which.count)
            continue;
        qsort(which.items, which.count, sizeof *which.items, compare_indexes);
        struct kf_buffer line = {0};
        if (loss < KF_LOSS_KINDS) {
            kf_buffer_printf(&line, "with %ss, ", KF_LOSSES[loss].noun);
            add_times(&line, teller, which.items, which.count, NULL);
        } else {
            kf_buffer_puts(&line, "in which no member was lost");
        }
        add_worst(&line, teller, which.items, which.count);
        kf_page_line(teller->page, 2, "%zu more rebalance%s %s", which.count,
                     kf_plural((int64_t)which.count), kf_buffer_text(&line));
        kf_buffer_free(&line);
        free(which.items);
    }
}

void kf_text_rebalances(const struct kf_page *page, const struct kf_analysis *analysis,
                        const struct kf_group *group, size_t most)
{
    const struct teller teller = {page, analysis, group};
    series_list list = gather(&teller);
    if (!list.count)
        return;
    qsort(list.items, list.count, sizeof *list.items, compare_by_interest);
    size_t told = KF_MIN(list.count, most);
    while (told < KF_MIN(list.count, MOST_LOSSES) && list.items[told].loss < KF_LOSS_KINDS)
        told++;
    qsort(list.items, told, sizeof *list.items, compare_by_time);
    size_t rows = list.count > most ? FEW_ROWS : KF_MAX(ROWS_FOR_A_GROUP / list.count, SOME_ROWS);
    for (size_t i = 0; i < told; i++)
        write_series(&teller, &list.items[i], rows);
    write_rest(&teller, list.items + told, list.count - told);
    for (size_t i = 0; i < list.count; i++)
        free(list.items[i].rebalances.items);
    free(list.items);
}
