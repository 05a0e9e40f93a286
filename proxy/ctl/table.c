#include "ctl/table.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"

enum { MOST_COLUMNS = 10, GAP = 2 };

/*
 * A row is an element of the answer's `list`, or the answer itself. With `sublist`, each element
 * of that is a row, and has the fields of its parent too.
 */
static const struct layout {
    const char *list, *sublist, *if_empty;
    const char *fields[MOST_COLUMNS];
} LAYOUTS[] = {
    [KF_TABLE_OF_GROUPS] = {"groups",
                            "members",
                            "no group has come through",
                            {"id", "protocol", "state", "generation", "name", "killed_by",
                             "partitions"}},
    [KF_TABLE_OF_RULES] = {"rules",
                           NULL,
                           "no fault is armed",
                           {"id", "state", "hits", "cursor", "expires_at", "rule"}},
    [KF_TABLE_OF_UNDONE] = {.fields = {"cursor", "undone"}},
    [KF_TABLE_OF_SCRIPTS] = {"scripts",
                             NULL,
                             "no script has been started",
                             {"id", "name", "state", "cursor", "expires_at", "message"}},
    [KF_TABLE_OF_SCOPES] = {"scopes",
                            NULL,
                            "no scope is open",
                            {"id", "name", "cursor", "expires_at", "groups"}},
    [KF_TABLE_OF_ADDRESSES] = {NULL, "brokers",
                               .fields = {"host", "id", "port", "advertised_port"}},
    [KF_TABLE_OF_HEALTH] = {.fields = {"status"}},
};

static void add_scalar(struct kf_buffer *out, const json_t *value)
{
    char *text = json_is_string(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);
    kf_text_add_printable(out, json_is_string(value) ? json_string_value(value) : text);
    free(text);
}

static void add_list(struct kf_buffer *out, const json_t *list)
{
    const char *last_topic = NULL;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *item = json_array_get(list, i);
        const char *topic = kf_json_text(item, "topic");
        if (topic && !kf_text_equal(topic, last_topic)) {
            kf_buffer_puts(out, i ? " " : "");
            kf_text_add_printable(out, topic);
            kf_buffer_puts(out, "/");
        } else {
            kf_buffer_puts(out, i ? "," : "");
        }
        add_scalar(out, json_object_get(item, "partition") && topic
                            ? json_object_get(item, "partition")
                            : item);
        last_topic = topic;
    }
}

static char *cell_of(json_t *value)
{
    struct kf_buffer out = {0};
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        kf_buffer_puts(&out, out.size ? " " : "");
        kf_text_add_printable(&out, key);
        kf_buffer_puts(&out, "=");
        add_scalar(&out, member);
    }
    if (json_is_array(value))
        add_list(&out, value);
    else if (value && !json_is_object(value) && !json_is_null(value))
        add_scalar(&out, value);
    kf_buffer_puts(&out, out.size ? "" : "-");
    return kf_buffer_text(&out);
}

struct table {
    const struct layout *layout;
    bool names_proxies;
    size_t columns;
    KF_VEC(char *) cells;
};

static void add_row(struct table *table, const char *url, const json_t *row, const json_t *parent)
{
    if (table->names_proxies)
        KF_PUSH(&table->cells, kf_strdup(strstr(url, "://") + strlen("://")));
    for (const char *const *field = table->layout->fields; *field; field++) {
        json_t *value = json_object_get(row, *field);
        KF_PUSH(&table->cells, cell_of(value ? value : json_object_get(parent, *field)));
    }
}

static void add_rows(struct table *table, const char *url, const json_t *item)
{
    const char *name = table->layout->sublist;
    const json_t *sublist = name ? json_object_get(item, name) : NULL;
    size_t before = table->cells.count;
    for (size_t i = 0; i < json_array_size(sublist); i++) {
        const json_t *row = json_array_get(sublist, i);
        /* Another of the proxies has it. */
        if (!table->names_proxies || !json_is_true(json_object_get(row, "bypasses")))
            add_row(table, url, row, item);
    }
    if (table->cells.count == before)
        add_row(table, url, item, NULL);
}

static void add_heading(struct table *table)
{
    if (table->names_proxies)
        KF_PUSH(&table->cells, kf_strdup("PROXY"));
    for (const char *const *field = table->layout->fields; *field; field++) {
        char *heading = kf_strdup(*field);
        for (char *at = heading; *at; at++)
            *at = (char)toupper((unsigned char)*at);
        KF_PUSH(&table->cells, heading);
    }
    table->columns = table->cells.count;
}

static void print_cells(const struct table *table, FILE *out)
{
    size_t widths[MOST_COLUMNS + 1] = {0};
    for (size_t i = 0; i < table->cells.count; i++)
        widths[i % table->columns] =
            KF_MAX(widths[i % table->columns], kf_text_width(table->cells.items[i]));
    for (size_t i = 0; i < table->cells.count; i++) {
        const char *cell = table->cells.items[i];
        if ((i + 1) % table->columns)
            fprintf(out, "%s%*s", cell,
                    (int)(widths[i % table->columns] - kf_text_width(cell) + GAP), "");
        else
            fprintf(out, "%s\n", cell);
    }
}

void kf_table_print(enum kf_table_kind kind, const kf_answers *answers, bool names_proxies,
                    FILE *out)
{
    struct table table = {&LAYOUTS[kind], names_proxies};
    bool has_answer = false;
    add_heading(&table);
    for (const struct kf_answer *each = answers->items; each < answers->items + answers->count;
         each++) {
        if (!kf_answer_is_good(each))
            continue;
        has_answer = true;
        const json_t *list = table.layout->list && !json_object_get(each->json, "id")
                                 ? json_object_get(each->json, table.layout->list)
                                 : NULL;
        for (size_t i = 0; i < (list ? json_array_size(list) : 1); i++)
            add_rows(&table, each->from->url, list ? json_array_get(list, i) : each->json);
    }
    if (table.cells.count > table.columns)
        print_cells(&table, out);
    else if (has_answer)
        fprintf(out, "%s\n", table.layout->if_empty);
    for (size_t i = 0; i < table.cells.count; i++)
        free(table.cells.items[i]);
    free(table.cells.items);
}
