#include "report/html_out.h"

#include <stdlib.h>

#include "base/memory.h"

/* A digit holds five bits, the lowest first. Its sixth says that another digit follows. */
static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
enum { DIGIT_BITS = 5, MORE = 1 << DIGIT_BITS, MOST_DIGITS = 13, ROWS_IN_A_LINE = 512 };
/* Beyond this, JavaScript would round a difference, and so spoil every later row. */
static const int64_t LARGEST = (int64_t)1 << 50;

void kf_html_json(FILE *out, json_t *json)
{
    char *text =
        kf_must(json_dumps(kf_must(json), JSON_ENCODE_ANY | JSON_COMPACT | JSON_ENSURE_ASCII |
                                              JSON_REAL_PRECISION(15)));
    for (const char *at = text; *at; at++) {
        if (*at == '<')
            fputs("\\u003c", out);
        else
            fputc(*at, out);
    }
    free(text);
    json_decref(json);
}

void kf_html_json_lines(FILE *out, json_t *object)
{
    const char *key;
    json_t *value;
    const char *before = "";
    fputc('{', out);
    json_object_foreach (object, key, value) {
        fprintf(out, "%s\"%s\":", before, key);
        before = ",\n";
        for (size_t i = 0; i < json_array_size(value); i++) {
            fputs(i ? ",\n" : "[\n", out);
            kf_html_json(out, json_incref(json_array_get(value, i)));
        }
        if (json_array_size(value))
            fputc(']', out);
        else
            kf_html_json(out, json_incref(value));
    }
    fputc('}', out);
    json_decref(object);
}

struct kf_html_table kf_html_table_begin(FILE *out, const char *key, const char *columns)
{
    struct kf_html_table table = {out, .columns = 1};
    for (const char *at = columns; *at; at++)
        table.columns += *at == ' ';
    fprintf(out, ",\n\"%s\":{\"columns\":\"%s\",\"packed\":[\"", key, columns);
    return table;
}

static char *put_number(char *at, uint64_t number)
{
    for (; number >= MORE; number >>= DIGIT_BITS)
        *at++ = DIGITS[MORE + number % MORE];
    *at++ = DIGITS[number];
    return at;
}

void kf_html_table_add(struct kf_html_table *table, const int64_t row[])
{
    uint64_t differences[KF_MOST_TABLE_COLUMNS];
    uint64_t mask = 0;
    size_t count = 0;
    for (size_t i = 0; i < table->columns; i++) {
        int64_t value = KF_MAX(KF_MIN(row[i], LARGEST), -LARGEST);
        int64_t difference = value - table->previous[i];
        if (!difference)
            continue;
        mask |= (uint64_t)1 << i;
        differences[count++] = (uint64_t)(difference > 0 ? 2 * difference : -2 * difference - 1);
        table->previous[i] = value;
    }
    char text[(KF_MOST_TABLE_COLUMNS + 1) * MOST_DIGITS];
    char *end = put_number(text, mask);
    for (size_t i = 0; i < count; i++)
        end = put_number(end, differences[i]);
    fwrite(text, 1, (size_t)(end - text), table->out);
    if (++table->rows % ROWS_IN_A_LINE == 0)
        fputs("\",\n \"", table->out);
}

void kf_html_table_end(const struct kf_html_table *table)
{
    fprintf(table->out, "\"],\"rows\":%zu}", table->rows);
}
