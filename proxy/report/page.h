/*
 * Lines for people to read: as text that fits 100 columns, in which no name can steer a terminal,
 * or as Markdown.
 */
#ifndef KF_REPORT_PAGE_H
#define KF_REPORT_PAGE_H

#include <stdio.h>

#include "base/duration.h"
#include "check/outcome.h"
#include "report/markdown.h"
#include "report/short_names.h"

enum { KF_COLUMNS = 100 };
enum kf_colour { KF_PLAIN, KF_BOLD, KF_GOOD, KF_WARNING, KF_BAD };

struct kf_page {
    FILE *out;
    bool has_colour;
    int64_t start_ms; /* that times are counted from */
    bool shows_clock;
    struct kf_markdown *markdown;            /* NULL for text */
    struct kf_short_names *members, *topics; /* of the group that is being told, or NULL */
};

/* Plain text, with times as the outcome's view has them. */
struct kf_page kf_page_for(const struct kf_outcome *outcome, FILE *out);

/* Wraps it, and indents what follows the first line further. */
KF_PRINTF(4)
void kf_page_coloured(const struct kf_page *page, enum kf_colour colour, int indent,
                      const char *format, ...);
#define kf_page_line(page, ...) kf_page_coloured(page, KF_PLAIN, __VA_ARGS__)
KF_PRINTF(3)
void kf_page_heading(const struct kf_page *page, enum kf_colour colour, const char *format, ...);
/* A table's header is KF_BOLD. In text, each cell starts at its column if there is room. */
void kf_page_row(const struct kf_page *page, enum kf_colour colour, const char *const *cells,
                 const size_t *columns, size_t count);
void kf_page_gap(const struct kf_page *page);

/* Printable, and cut short with "..." to fit, between words if it can. The caller frees it. */
char *kf_page_clip(const char *text, size_t columns);
struct kf_duration_text kf_page_time(const struct kf_page *page, int64_t at_ms);
/* As the group's section calls it. It lasts as long as the page and the member. */
const char *kf_page_member(const struct kf_page *page, const struct kf_member *member);
struct kf_partition_name kf_page_partition(const struct kf_page *page,
                                           const struct kf_partition *partition);

#endif
