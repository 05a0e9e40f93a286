/* A page's lines as GitHub's Markdown. Nothing in their text becomes markup, a link or a mention.
 */
#ifndef KF_REPORT_MARKDOWN_H
#define KF_REPORT_MARKDOWN_H

#include <stdbool.h>
#include <stdio.h>

/* What every such report starts with. */
#define KF_MARKDOWN_TITLE "## kafault: "

enum { KF_MARKDOWN_DEPTH = 4 };

/* Set `out`, and zero the rest. */
struct kf_markdown {
    FILE *out;
    enum { KF_BLOCK_NONE, KF_BLOCK_TEXT, KF_BLOCK_LIST, KF_BLOCK_TABLE } block; /* the last */
    int indents[KF_MARKDOWN_DEPTH]; /* of the lists that are open */
    int depth;
};

/* All take printable text. The first heading is the title. */
void kf_markdown_heading(struct kf_markdown *markdown, const char *text);
/* A paragraph, or with an indent an item of a list, which is nested in any with a smaller one. */
void kf_markdown_line(struct kf_markdown *markdown, int indent, bool is_bold, const char *text);
/* The first after anything else is the table's header. */
void kf_markdown_row(struct kf_markdown *markdown, char *const *cells, size_t count);
void kf_markdown_gap(struct kf_markdown *markdown);

#endif
