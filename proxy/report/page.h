/* Text for a terminal: it fits 100 columns, and no name in it can steer the terminal. */
#ifndef KF_REPORT_PAGE_H
#define KF_REPORT_PAGE_H

#include <stdio.h>

#include "base/duration.h"

enum { KF_COLUMNS = 100 };
enum kf_colour { KF_PLAIN, KF_BOLD, KF_GOOD, KF_WARNING, KF_BAD };

struct kf_page {
    FILE *out;
    bool has_colour;
    int64_t start_ms; /* that times are counted from */
};

/* Wraps it, and indents what follows the first line further. */
KF_PRINTF(4)
void kf_page_coloured(const struct kf_page *page, enum kf_colour colour, int indent,
                      const char *format, ...);
#define kf_page_line(page, ...) kf_page_coloured(page, KF_PLAIN, __VA_ARGS__)
void kf_page_gap(const struct kf_page *page);
/* Printable, and cut short with "..." to fit. The caller frees it. */
char *kf_page_clip(const char *text, size_t columns);

static inline struct kf_duration_text kf_page_time(const struct kf_page *page, int64_t at_ms)
{
    return kf_duration_show(KF_MAX(at_ms - page->start_ms, 0));
}

#endif
