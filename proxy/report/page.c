#include "report/page.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum { HANGING_INDENT = 4, MOST_LINES = 8 };

/* At the last space that fits, unless that would leave most of the line empty. */
static size_t line_length(const char *text, size_t columns)
{
    size_t fitting = kf_text_fit(text, columns);
    for (size_t at = fitting; text[fitting] && at > fitting / 3; at--)
        if (text[at] == ' ')
            return at;
    return fitting;
}

char *kf_page_clip(const char *text, size_t columns)
{
    struct kf_buffer safe = {0};
    kf_text_add_printable(&safe, text);
    if (kf_text_width(kf_buffer_text(&safe)) > columns) {
        safe.size = kf_text_fit(kf_buffer_text(&safe), columns - strlen("..."));
        kf_buffer_puts(&safe, "...");
    }
    return kf_buffer_text(&safe);
}

void kf_page_coloured(const struct kf_page *page, enum kf_colour colour, int indent,
                      const char *format, ...)
{
    static const char *const codes[] = {
        [KF_BOLD] = "1", [KF_GOOD] = "1;32", [KF_WARNING] = "33", [KF_BAD] = "1;31"};
    va_list arguments;
    va_start(arguments, format);
    char *raw = kf_vformat(format, arguments);
    va_end(arguments);
    char *safe = kf_page_clip(raw, MOST_LINES * KF_COLUMNS);
    int margin = indent;
    for (const char *rest = safe; *rest; margin = indent + HANGING_INDENT) {
        int length = (int)line_length(rest, (size_t)(KF_COLUMNS - margin));
        if (page->has_colour && colour)
            fprintf(page->out, "%*s\033[%sm%.*s\033[0m\n", margin, "", codes[colour], length, rest);
        else
            fprintf(page->out, "%*s%.*s\n", margin, "", length, rest);
        rest += length;
        rest += strspn(rest, " ");
    }
    free(safe);
    free(raw);
}

void kf_page_gap(const struct kf_page *page)
{
    fputc('\n', page->out);
}
