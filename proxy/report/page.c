#include "report/page.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "recording/moment.h"

enum { HANGING_INDENT = 4, MOST_LINES = 8, GUTTER = 2 };

struct kf_page kf_page_for(const struct kf_outcome *outcome, FILE *out)
{
    const struct kf_view *view = &outcome->view;
    return (struct kf_page){out, .start_ms = view->origin_ms ? view->origin_ms : outcome->start_ms,
                            view->shows_clock};
}

/* The bytes that fit: up to the last space, or else the last of the marks that part a name. */
static size_t fitting_length(const char *text, size_t columns)
{
    size_t fitting = kf_text_fit(text, columns);
    if (!text[fitting])
        return fitting;
    for (size_t at = fitting; at > 0; at--)
        if (text[at] == ' ' && text[at - 1] != ' ')
            return at;
    for (size_t at = fitting; at > fitting / 2; at--)
        if (strchr("-_./,", text[at - 1]))
            return at;
    return fitting;
}

char *kf_page_clip(const char *text, size_t columns)
{
    struct kf_buffer safe = {0};
    kf_text_add_printable(&safe, text);
    if (kf_text_width(kf_buffer_text(&safe)) > columns) {
        size_t most = kf_text_fit(kf_buffer_text(&safe), columns - strlen("..."));
        size_t whole = fitting_length(kf_buffer_text(&safe), columns - strlen("..."));
        safe.size = whole > most / 2 ? whole : most;
        kf_buffer_puts(&safe, "...");
    }
    return kf_buffer_text(&safe);
}

/* A word that is too long for the margin gets a smaller one. */
static int margin_for(const char *text, int margin)
{
    char *word = kf_format("%.*s", (int)strcspn(text, " "), text);
    int room = KF_COLUMNS - (int)kf_text_width(word);
    free(word);
    return room >= 0 ? KF_MIN(margin, room) : margin;
}

static void write_wrapped(const struct kf_page *page, enum kf_colour colour, int indent,
                          int later_indent, const char *text)
{
    static const char *const codes[] = {
        [KF_BOLD] = "1", [KF_GOOD] = "1;32", [KF_WARNING] = "33", [KF_BAD] = "1;31"};
    for (const char *rest = text; *rest; indent = later_indent) {
        int margin = margin_for(rest, indent);
        int length = (int)fitting_length(rest, (size_t)(KF_COLUMNS - margin));
        if (page->has_colour && colour)
            fprintf(page->out, "%*s\033[%sm%.*s\033[0m\n", margin, "", codes[colour], length, rest);
        else
            fprintf(page->out, "%*s%.*s\n", margin, "", length, rest);
        rest += length;
        rest += strspn(rest, " ");
    }
}

KF_VPRINTF(1) static char *safe_text(const char *format, va_list arguments)
{
    char *raw = kf_vformat(format, arguments);
    char *safe = kf_page_clip(raw, MOST_LINES * KF_COLUMNS);
    free(raw);
    return safe;
}

void kf_page_coloured(const struct kf_page *page, enum kf_colour colour, int indent,
                      const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = safe_text(format, arguments);
    va_end(arguments);
    if (page->markdown)
        kf_markdown_line(page->markdown, indent, colour != KF_PLAIN, text);
    else
        write_wrapped(page, colour, indent, indent + HANGING_INDENT, text);
    free(text);
}

void kf_page_heading(const struct kf_page *page, enum kf_colour colour, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = safe_text(format, arguments);
    va_end(arguments);
    if (page->markdown)
        kf_markdown_heading(page->markdown, text);
    else
        write_wrapped(page, colour, 0, HANGING_INDENT, text);
    free(text);
}

static void write_aligned(const struct kf_page *page, enum kf_colour colour, char *const *cells,
                          const size_t *columns, size_t count)
{
    int indent = colour == KF_BOLD ? 0 : GUTTER;
    struct kf_buffer line = {0};
    for (size_t i = 0; i < count; i++) {
        int used = indent + (int)kf_text_width(kf_buffer_text(&line));
        kf_buffer_printf(&line, "%*s%s", i ? KF_MAX((int)columns[i] - used, GUTTER) : 0, "",
                         cells[i]);
    }
    write_wrapped(page, colour, indent, KF_MIN((int)columns[count - 1] + GUTTER, KF_COLUMNS / 2),
                  kf_buffer_text(&line));
    kf_buffer_free(&line);
}

void kf_page_row(const struct kf_page *page, enum kf_colour colour, const char *const *cells,
                 const size_t *columns, size_t count)
{
    char **safe = kf_alloc(count * sizeof *safe);
    for (size_t i = 0; i < count; i++)
        safe[i] = kf_page_clip(cells[i], 3 * KF_COLUMNS);
    if (page->markdown)
        kf_markdown_row(page->markdown, safe, count);
    else
        write_aligned(page, colour, safe, columns, count);
    for (size_t i = 0; i < count; i++)
        free(safe[i]);
    free(safe);
}

void kf_page_gap(const struct kf_page *page)
{
    if (page->markdown)
        kf_markdown_gap(page->markdown);
    else
        fputc('\n', page->out);
}

struct kf_duration_text kf_page_time(const struct kf_page *page, int64_t at_ms)
{
    at_ms = KF_MAX(at_ms, page->start_ms);
    return page->shows_clock ? kf_clock_show(at_ms) : kf_duration_show(at_ms - page->start_ms);
}

const char *kf_page_member(const struct kf_page *page, const struct kf_member *member)
{
    return kf_short_name(page->members, member->name);
}

struct kf_partition_name kf_page_partition(const struct kf_page *page,
                                           const struct kf_partition *partition)
{
    struct kf_partition shown = *partition;
    shown.topic = kf_short_name(page->topics, partition->topic);
    return kf_partition_name(&shown);
}
