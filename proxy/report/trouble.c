#include "report/trouble.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "report/json_number.h"
#include "wire/api.h"

enum { MOST_LINES = 5 };

static json_t *entry_json(const struct kf_client_trouble *entry)
{
    json_t *json = json_pack(
        "{s:s?, s:o, s:I, s:I}", "client", entry->client_id, "pid", kf_known_number(entry->pid),
        "first_ms", (json_int_t)entry->first.at_ms, "last_ms", (json_int_t)entry->last.at_ms);
    json_object_update_new(
        json, entry->api ? json_pack("{s:s?, s:s, s:s?, s:I}", "group", entry->group, "api",
                                     entry->api, "error", kf_error_name(entry->code), "count",
                                     (json_int_t)entry->count)
                         : json_pack("{s:I}", "ms", (json_int_t)entry->throttled_ms));
    return json;
}

static bool is_told(const struct kf_analysis *analysis, int64_t first_ms, int64_t last_ms)
{
    return last_ms >= analysis->outcome.start_ms &&
           (!analysis->outcome.stop_ms || first_ms <= analysis->outcome.stop_ms);
}

json_t *kf_trouble_json(const struct kf_analysis *analysis)
{
    const struct kf_trouble *trouble = &analysis->model.trouble;
    json_t *errors = json_array();
    json_t *outages = json_array();
    json_t *throttling = json_array();
    for (size_t i = 0; i < trouble->of_clients.count; i++) {
        const struct kf_client_trouble *entry = trouble->of_clients.items[i];
        if (is_told(analysis, entry->first.at_ms, entry->last.at_ms))
            json_array_append_new(entry->api ? errors : throttling, entry_json(entry));
    }
    for (size_t i = 0; i < trouble->outages.count; i++) {
        const struct kf_broker_outage *outage = &trouble->outages.items[i];
        if (is_told(analysis, outage->from_ms, outage->last_failure_ms))
            json_array_append_new(outages, json_pack("{s:o, s:I, s:o}", "broker",
                                                     kf_known_number(outage->broker), "from_ms",
                                                     (json_int_t)outage->from_ms, "to_ms",
                                                     kf_known_number(outage->to_ms)));
    }
    return json_pack("{s:o, s:o, s:o}", "errors", errors, "outages", outages, "throttling",
                     throttling);
}

static int compare_by_count(const void *left, const void *right)
{
    const struct kf_client_trouble *a = *(const struct kf_client_trouble *const *)left;
    const struct kf_client_trouble *b = *(const struct kf_client_trouble *const *)right;
    return a->count != b->count ? kf_compare(b->count, a->count)
                                : kf_compare(a->first.number, b->first.number);
}

static void write_outage(const struct kf_page *page, const struct kf_broker_outage *outage)
{
    bool has_ended = outage->to_ms != KF_UNKNOWN;
    char *name = outage->broker == KF_UNKNOWN ? kf_strdup("the bootstrap address")
                                              : kf_format("broker %" PRId64, outage->broker);
    kf_page_line(
        page, 2, "outage at %s: %s was unreachable for %s%s",
        kf_page_time(page, outage->from_ms).text, name, has_ended ? "" : "at least ",
        kf_duration_show((has_ended ? outage->to_ms : outage->last_failure_ms) - outage->from_ms)
            .text);
    free(name);
}

typedef KF_VEC(const struct kf_client_trouble *) entry_list;

/* Takes out the first, and those of other clients with the same trouble. */
static void write_entries(const struct kf_page *page, entry_list *entries)
{
    struct kf_client_trouble sum = *entries->items[0];
    size_t before = entries->count;
    entries->count = 0;
    for (size_t i = 1; i < before; i++) {
        const struct kf_client_trouble *entry = entries->items[i];
        if (entry->api != sum.api || entry->code != sum.code ||
            !kf_text_equal(entry->group, sum.group)) {
            entries->items[entries->count++] = entry;
            continue;
        }
        sum.count += entry->count;
        sum.throttled_ms = kf_saturated_sum(sum.throttled_ms, entry->throttled_ms);
        sum.first.at_ms = KF_MIN(sum.first.at_ms, entry->first.at_ms);
    }
    size_t others = before - entries->count - 1;
    struct kf_buffer who = {0};
    kf_buffer_puts(&who, sum.client_id ? sum.client_id : "a client with no id");
    if (others)
        kf_buffer_printf(&who, " and %zu more client%s", others, kf_plural((int64_t)others));
    const char *error = kf_error_name(sum.code);
    if (sum.api)
        kf_page_line(page, 2, "from %s: %s got %s for %s, %" PRId64 " time%s",
                     kf_page_time(page, sum.first.at_ms).text, kf_buffer_text(&who),
                     error ? error : "an unknown error", sum.api, sum.count, kf_plural(sum.count));
    else
        kf_page_line(page, 2, "from %s: a quota throttled %s for %s in all",
                     kf_page_time(page, sum.first.at_ms).text, kf_buffer_text(&who),
                     kf_duration_show(sum.throttled_ms).text);
    kf_buffer_free(&who);
}

void kf_trouble_text(const struct kf_page *page, const struct kf_analysis *analysis)
{
    const struct kf_trouble *trouble = &analysis->model.trouble;
    entry_list entries = {0};
    KF_VEC(const struct kf_broker_outage *) outages = {0};
    for (size_t i = 0; i < trouble->of_clients.count; i++)
        if (is_told(analysis, trouble->of_clients.items[i]->first.at_ms,
                    trouble->of_clients.items[i]->last.at_ms))
            KF_PUSH(&entries, trouble->of_clients.items[i]);
    for (size_t i = 0; i < trouble->outages.count; i++)
        if (is_told(analysis, trouble->outages.items[i].from_ms,
                    trouble->outages.items[i].last_failure_ms))
            KF_PUSH(&outages, &trouble->outages.items[i]);
    if (entries.count)
        qsort(entries.items, entries.count, sizeof *entries.items, compare_by_count);
    if (entries.count || outages.count) {
        kf_page_gap(page);
        kf_page_heading(page, KF_PLAIN, "From the cluster itself:");
    }
    for (size_t i = 0; i < KF_MIN(outages.count, MOST_LINES); i++)
        write_outage(page, outages.items[i]);
    for (size_t lines = 0; entries.count && lines < MOST_LINES; lines++)
        write_entries(page, &entries);
    size_t hidden = entries.count + outages.count - KF_MIN(outages.count, MOST_LINES);
    if (hidden)
        kf_page_line(page, 2, "and %zu more; --format json has all", hidden);
    free(entries.items);
    free(outages.items);
}
