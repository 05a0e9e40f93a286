#include "report/comparison.h"

#include <stdlib.h>

#include "base/text.h"
#include "check/verdict.h"
#include "report/json.h"
#include "report/page.h"

enum { LABEL_WIDTH = 27, MOST_COLUMNS = 4, GUTTER = 2 };

/* How a group forms differs by chance from run to run, and would blur what the fault cost. */
static int64_t first_harm_ms(const struct kf_analysis *analysis, const struct kf_group *group)
{
    const struct kf_rebalance *first = kf_first_faulted_rebalance(group);
    return first ? first->start_ms : analysis->outcome.last_ms + 1;
}

static json_t *group_entry(const struct kf_analysis *analysis, const struct kf_group *group)
{
    size_t most_members = group->active.count;
    size_t partitions = 0;
    for (size_t i = 0; i < group->rebalances.count; i++)
        most_members = KF_MAX(most_members, group->rebalances.items[i]->members);
    for (size_t i = 0; i < group->partitions.count; i++)
        partitions += group->partitions.items[i]->was_owned;
    struct kf_costs after_faults = kf_group_costs(analysis, group, first_harm_ms(analysis, group));
    json_t *entry = kf_group_summary_json(analysis, group);
    json_object_update_new(
        entry, json_pack("{s:I, s:I, s:o}", "most_members", (json_int_t)most_members, "partitions",
                         (json_int_t)partitions, "after_faults", kf_costs_json(&after_faults)));
    return entry;
}

json_t *kf_comparison_entry(const char *file, const struct kf_analysis *analysis)
{
    struct kf_verdict verdict = kf_verdict_of(analysis);
    kf_verdict_free(&verdict);
    json_t *groups = json_array();
    for (size_t i = 0; i < analysis->model.groups.count; i++)
        json_array_append_new(groups, group_entry(analysis, analysis->model.groups.items[i]));
    size_t findings = 0;
    for (size_t i = 0; i < KF_CHECK_COUNT; i++)
        findings += analysis->outcome.checks.all[i].findings.count;
    char *name = kf_text_clean_copy(file);
    json_t *entry = json_pack("{s:s, s:s, s:I, s:I, s:o}", "file", name, "verdict",
                              kf_verdict_name(verdict.exit), "duration_ms",
                              (json_int_t)(analysis->outcome.last_ms - analysis->outcome.start_ms),
                              "findings", (json_int_t)findings, "groups", groups);
    free(name);
    return entry;
}

/* A run without a group still gets one. */
struct column {
    const json_t *run, *group;
};

enum source { RUN, GROUP, LOCALITY, COSTS };

struct row {
    const char *label, *key;
    enum source source;
};

static const struct row RUN_ROWS[] = {
    {"verdict", "verdict", RUN},
    {"findings", "findings", RUN},
    {"run time", "duration_ms", RUN},
    {"group", "id", GROUP},
    {"protocol", "protocol", GROUP},
    {"assignor", "assignor", GROUP},
    {"members, at most", "most_members", GROUP},
    {"partitions", "partitions", GROUP},
    {"idle members", "idle", GROUP},
    {"rack-local partitions", "partitions", LOCALITY},
    {"rack-local bytes", "bytes", LOCALITY},
    {0},
};

static const struct row COST_ROWS[] = {
    {"rebalances", "rebalances", COSTS},
    {"time rebalancing", "rebalancing_ms", COSTS},
    {"longest rebalance", "longest_rebalance_ms", COSTS},
    {"partitions moved", "moved", COSTS},
    {"fewest possible", "fewest_moves", COSTS},
    {"partitions paused", "paused", COSTS},
    {"pauses, added up", "pause_ms", COSTS},
    {"longest pause", "longest_pause_ms", COSTS},
    {"records fetched again", "reread", COSTS},
    {0},
};

static char *show(const json_t *value, const char *key)
{
    if (json_is_string(value))
        return kf_strdup(json_string_value(value));
    if (json_is_real(value))
        return kf_format("%.0f%%", 100 * json_real_value(value));
    if (json_is_array(value))
        return kf_format("%zu", json_array_size(value));
    if (!json_is_integer(value))
        return kf_strdup("-");
    return strstr(key, "_ms") ? kf_strdup(kf_duration_show(json_integer_value(value)).text)
                              : kf_format("%" JSON_INTEGER_FORMAT, json_integer_value(value));
}

struct table {
    const struct kf_page *page;
    const struct column *columns;
    size_t count;
};

/* The end of a file's, a group's or a protocol's name is what tells it apart. */
static char *fit_end(const char *text, size_t columns, bool is_path)
{
    const char *separators = is_path ? "/" : "-_.";
    const char *dots = is_path ? "" : "...";
    if (kf_text_width(text) <= columns)
        return kf_page_clip(text, columns);
    const char *end = text;
    while (kf_text_width(end) + strlen(dots) > columns && strpbrk(end, separators))
        end = strpbrk(end, separators) + 1;
    char *shown = kf_format("%s%s", end > text ? dots : "", end);
    char *cell = kf_page_clip(shown, columns);
    free(shown);
    return cell;
}

static void write_row(const struct table *table, enum kf_colour colour, const struct row *row,
                      const char *costs_key)
{
    size_t width = KF_MIN((KF_COLUMNS - LABEL_WIDTH) / table->count, KF_COLUMNS / 3);
    const char *cells[1 + MOST_COLUMNS] = {row->label};
    size_t starts[1 + MOST_COLUMNS] = {0};
    for (size_t i = 0; i < table->count; i++) {
        const struct column *column = &table->columns[i];
        const json_t *sources[] = {
            [RUN] = column->run,
            [GROUP] = column->group,
            [LOCALITY] = json_object_get(column->group, "rack_locality"),
            [COSTS] = json_object_get(column->group, costs_key),
        };
        char *text = show(json_object_get(sources[row->source], row->key), row->key);
        cells[i + 1] =
            fit_end(text, table->page->markdown ? KF_COLUMNS : width - GUTTER, colour == KF_BOLD);
        starts[i + 1] = LABEL_WIDTH + i * width;
        free(text);
    }
    kf_page_row(table->page, colour, cells, starts, 1 + table->count);
    for (size_t i = 0; i < table->count; i++)
        free((char *)cells[i + 1]);
}

static void write_section(const struct table *table, const char *title, const struct row *rows,
                          const char *costs_key)
{
    write_row(table, KF_BOLD, &(struct row){title, "file", RUN}, costs_key);
    for (const struct row *row = rows; row->label; row++)
        write_row(table, KF_PLAIN, row, costs_key);
    kf_page_gap(table->page);
}

static void write_table(const struct table *table)
{
    bool has_faults = false;
    for (size_t i = 0; i < table->count; i++)
        has_faults |=
            json_integer_value(json_object_get(
                json_object_get(table->columns[i].group, "after_faults"), "rebalances")) > 0;
    write_section(table, "Run", RUN_ROWS, "totals");
    if (has_faults)
        write_section(table, "From the first fault on", COST_ROWS, "after_faults");
    write_section(table, "All rebalances", COST_ROWS, "totals");
}

void kf_comparison_text(const json_t *runs, FILE *out, bool has_colour, bool is_markdown)
{
    struct kf_markdown markdown = {out};
    struct kf_page page = {out, has_colour, .markdown = is_markdown ? &markdown : NULL};
    if (is_markdown)
        kf_page_heading(&page, KF_BOLD, "%zu runs side by side", json_array_size(runs));
    KF_VEC(struct column) columns = {0};
    for (size_t r = 0; r < json_array_size(runs); r++) {
        const json_t *run = json_array_get(runs, r);
        const json_t *groups = json_object_get(run, "groups");
        for (size_t g = 0; g < KF_MAX(json_array_size(groups), 1); g++)
            KF_PUSH(&columns, (struct column){run, json_array_get(groups, g)});
    }
    for (size_t first = 0; first < columns.count; first += MOST_COLUMNS)
        write_table(&(struct table){&page, columns.items + first,
                                    KF_MIN(columns.count - first, MOST_COLUMNS)});
    kf_page_line(&page, 0, "%s", KF_SEES_NO_PROCESSING);
    free(columns.items);
}
