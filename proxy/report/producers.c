#include "report/producers.h"

#include <inttypes.h>

#include "report/json_number.h"

enum { MOST_LINES = 6 };

json_t *kf_producers_json(const struct kf_analysis *analysis)
{
    json_t *list = json_array();
    for (size_t i = 0; i < analysis->model.producers.all.count; i++) {
        const struct kf_producer *each = analysis->model.producers.all.items[i];
        if (each->last_ms >= analysis->outcome.start_ms)
            json_array_append_new(
                list,
                json_pack("{s:s?, s:o, s:s, s:I, s:I, s:I, s:I, s:I}", "client", each->client_id,
                          "pid", kf_known_number(each->pid), "transactional_id",
                          each->transactional_id, "committed", (json_int_t)each->committed,
                          "aborted", (json_int_t)each->aborted, "fenced", (json_int_t)each->fenced,
                          "refused", (json_int_t)each->refused, "open", (json_int_t)each->open));
    }
    return list;
}

static void write_producer(const struct kf_page *page, const struct kf_producer *producer)
{
    const struct {
        int64_t count;
        const char *words;
    } ends[] = {{producer->aborted, "aborted"},
                {producer->fenced, "fenced"},
                {producer->refused, "refused"},
                {producer->open, "left open"}};
    struct kf_buffer line = {0};
    kf_buffer_printf(&line, "%s: %" PRId64 " committed",
                     producer->client_id ? producer->client_id : producer->transactional_id,
                     producer->committed);
    for (size_t i = 0; i < KF_COUNT(ends); i++)
        if (ends[i].count)
            kf_buffer_printf(&line, ", %" PRId64 " %s", ends[i].count, ends[i].words);
    kf_page_line(page, 2, "%s", kf_buffer_text(&line));
    kf_buffer_free(&line);
}

/* Those come first whose transactions did not all commit. */
void kf_producers_text(const struct kf_page *page, const struct kf_analysis *analysis)
{
    const struct kf_producers *producers = &analysis->model.producers;
    size_t told = 0;
    for (size_t i = 0; i < 2 * producers->all.count; i++) {
        const struct kf_producer *each =
            producers->all.items[i < producers->all.count ? i : i - producers->all.count];
        bool had_trouble = each->aborted || each->fenced || each->refused || each->open;
        if (had_trouble != (i < producers->all.count) ||
            each->last_ms < analysis->outcome.start_ms || ++told > MOST_LINES)
            continue;
        if (told == 1) {
            kf_page_gap(page);
            kf_page_heading(page, KF_PLAIN, "Transactions, by producer:");
        }
        write_producer(page, each);
    }
    if (told > MOST_LINES)
        kf_page_line(page, 2, "and %zu more; --format json has all", told - MOST_LINES);
}
