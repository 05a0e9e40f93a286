/* JSON and packed tables, written so that they can stand inside a script element. */
#ifndef KF_REPORT_HTML_OUT_H
#define KF_REPORT_HTML_OUT_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* Takes `json`. What it writes is ASCII, with no "<". */
void kf_html_json(FILE *out, json_t *json);
/* The same for an object, with a line for each field and for each item of a field's list. */
void kf_html_json_lines(FILE *out, json_t *object);

enum { KF_MOST_TABLE_COLUMNS = 10 };

/*
 * Rows of integers, of which there may be millions. A row is a mask of the columns that differ
 * from the row before, and then their differences. They are written as a list of texts, each on
 * its own line, so that an update need not repeat them all. web/packed.js reads them.
 */
struct kf_html_table {
    FILE *out;
    size_t columns, rows;
    int64_t previous[KF_MOST_TABLE_COLUMNS];
};

/* Begins a field that follows another in a JSON object. Spaces part the names in `columns`. */
struct kf_html_table kf_html_table_begin(FILE *out, const char *key, const char *columns);
void kf_html_table_add(struct kf_html_table *table, const int64_t row[]);
void kf_html_table_end(const struct kf_html_table *table);

#endif
