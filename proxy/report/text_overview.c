/* A line for each of many groups. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "report/text.h"

enum { MOST_LINES = 40, WIDEST_ID = 36 };

static const char *separator(const struct kf_buffer *line)
{
    return line->size ? "; " : "";
}

static void add_checks(struct kf_buffer *line, const struct kf_ranked_group *ranked,
                       enum kf_check_verdict verdict, const char *verb)
{
    for (size_t i = 0, told = 0; i < KF_CHECK_COUNT; i++) {
        if (ranked->verdicts[i] != verdict)
            continue;
        if (!told++)
            kf_buffer_printf(line, "%s%s ", separator(line), verb);
        kf_buffer_printf(line, "%s%s", told > 1 ? ", " : "", kf_check_kinds[i]->name);
    }
}

static void add_count(struct kf_buffer *line, int64_t count, const char *noun)
{
    if (count)
        kf_buffer_printf(line, "%s%" PRId64 " %s%s", separator(line), count, noun,
                         kf_plural(count));
}

static void write_line(const struct kf_page *page, const struct kf_ranked_group *ranked,
                       const struct kf_diagnoses *diagnoses, const size_t *columns)
{
    struct kf_buffer line = {0};
    kf_buffer_puts(&line, ranked->rank == KF_RANK_IDLE ? "idle: no record was read" : "");
    for (size_t i = 0; i < diagnoses->all.count; i++)
        if (kf_text_equal(diagnoses->all.items[i]->group, ranked->id))
            kf_buffer_printf(&line, "%s%s", separator(&line), diagnoses->all.items[i]->kind);
    add_checks(&line, ranked, KF_CHECK_FAILS, "fails");
    add_checks(&line, ranked, KF_CHECK_WARNS, "warns");
    for (size_t i = 0; i < KF_LOSS_KINDS; i++)
        add_count(&line, ranked->losses[i], KF_LOSSES[i].noun);
    add_count(&line, ranked->refused, "refused member");
    add_count(&line, ranked->costs.rebalances, "rebalance");
    kf_buffer_puts(&line, ranked->is_rebalancing ? ", 1 unfinished" : "");
    if (ranked->costs.longest_pause_ms)
        kf_buffer_printf(&line, "%slongest pause %s", separator(&line),
                         kf_duration_show(ranked->costs.longest_pause_ms).text);
    kf_buffer_puts(&line, line.size ? "" : "no rebalance and no pause");
    char *story = ranked->first_trouble_ms == INT64_MAX
                      ? kf_strdup(kf_buffer_text(&line))
                      : kf_format("from %s: %s", kf_page_time(page, ranked->first_trouble_ms).text,
                                  kf_buffer_text(&line));
    const char *cells[] = {ranked->id, story};
    kf_page_row(page,
                ranked->rank == KF_RANK_FAILS   ? KF_BAD
                : ranked->rank == KF_RANK_WARNS ? KF_WARNING
                                                : KF_PLAIN,
                cells, columns, KF_COUNT(cells));
    free(story);
    kf_buffer_free(&line);
}

void kf_text_overview(const struct kf_page *page, const kf_ranking *ranking,
                      const struct kf_diagnoses *diagnoses)
{
    static const char *const header[] = {"Groups", "What happened, worst first"};
    if (ranking->count < 2)
        return;
    size_t told = KF_MIN(ranking->count, MOST_LINES);
    size_t columns[] = {0, strlen("Groups  ")};
    for (size_t i = 0; i < told; i++) {
        size_t width = kf_text_width(ranking->items[i].id);
        if (width <= WIDEST_ID)
            columns[1] = KF_MAX(columns[1], width + strlen("    "));
    }
    kf_page_gap(page);
    kf_page_row(page, KF_BOLD, header, columns, KF_COUNT(header));
    for (size_t i = 0; i < told; i++)
        write_line(page, &ranking->items[i], diagnoses, columns);
    if (ranking->count > told)
        kf_page_line(page, 2, "and %zu more; --group chooses some, and --format json has all",
                     ranking->count - told);
}
