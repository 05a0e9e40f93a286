#include "report/markdown.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static bool has_only(const char *text, const char *characters)
{
    return !text[strspn(text, characters)];
}

static bool may_be_markup(const char *word, bool starts_block)
{
    if (strcmp(word, "->") == 0)
        return false;
    /* A colon makes an address or an emoji, unless it is in a time. */
    bool has_colon = strchr(word, ':') && (*word == ':' || !has_only(word, "0123456789:."));
    size_t digits = strspn(word, "0123456789");
    bool is_list_marker =
        digits ? word[digits] == '.' || word[digits] == ')' : *word == '-' || *word == '+';
    return strpbrk(word, "\\`*_[]<>&|~#$@") || has_colon || strcasestr(word, "www.") ||
           (starts_block && is_list_marker);
}

/* Backslashes would not do: GitHub finds mentions, issue numbers and emoji after it drops them. */
static void write_code(FILE *out, const char *word, bool is_in_table)
{
    struct kf_buffer fence = {0};
    do
        kf_buffer_puts(&fence, "`");
    while (strstr(word, kf_buffer_text(&fence)));
    const char *padding = fence.size > 1 ? " " : "";
    char *escaped = is_in_table ? kf_text_replace(word, "|", "\\|") : kf_strdup(word);
    fprintf(out, "%s%s%s%s%s", kf_buffer_text(&fence), padding, escaped, padding,
            kf_buffer_text(&fence));
    free(escaped);
    kf_buffer_free(&fence);
}

static void write_words(FILE *out, const char *text, bool is_in_table)
{
    bool is_first = true;
    for (const char *at = text; *(at += strspn(at, " ")); is_first = false) {
        size_t length = strcspn(at, " ");
        /* The punctuation around a word stays outside its code span. */
        size_t start = strspn(at, "(\"");
        size_t end = length;
        while (end > start && strchr(",;)\"", at[end - 1]))
            end--;
        end -= end > start && at[end - 1] == ':' && !memchr(at, ':', end - 1);
        if (is_first && end < length && at[end] == ')')
            end++;
        char *word = kf_format("%.*s", (int)(end - start), at + start);
        fprintf(out, "%s%.*s", is_first ? "" : " ", (int)start, at);
        if (may_be_markup(word, is_first && !is_in_table))
            write_code(out, word, is_in_table);
        else
            fputs(word, out);
        fprintf(out, "%.*s", (int)(length - end), at + end);
        free(word);
        at += length;
    }
}

void kf_markdown_gap(struct kf_markdown *markdown)
{
    if (markdown->block != KF_BLOCK_NONE)
        markdown->block = KF_BLOCK_TEXT;
    markdown->depth = 0;
}

/* Returns whether it is a new block. */
static bool begin(struct kf_markdown *markdown, unsigned block)
{
    bool is_new = block != markdown->block || block == KF_BLOCK_TEXT;
    if (is_new && markdown->block != KF_BLOCK_NONE)
        fputc('\n', markdown->out);
    if (is_new)
        markdown->depth = 0;
    markdown->block = block;
    return is_new;
}

void kf_markdown_heading(struct kf_markdown *markdown, const char *text)
{
    bool is_title = markdown->block == KF_BLOCK_NONE;
    begin(markdown, KF_BLOCK_TEXT);
    fputs(is_title ? KF_MARKDOWN_TITLE : "### ", markdown->out);
    write_words(markdown->out, text, false);
    fputc('\n', markdown->out);
}

void kf_markdown_line(struct kf_markdown *markdown, int indent, bool is_bold, const char *text)
{
    if (has_only(text, " "))
        return;
    begin(markdown, indent ? KF_BLOCK_LIST : KF_BLOCK_TEXT);
    while (markdown->depth && (markdown->indents[markdown->depth - 1] >= indent ||
                               markdown->depth == KF_MARKDOWN_DEPTH))
        markdown->depth--;
    if (indent) {
        fprintf(markdown->out, "%*s- ", 2 * markdown->depth, "");
        markdown->indents[markdown->depth++] = indent;
    }
    fputs(is_bold ? "**" : "", markdown->out);
    write_words(markdown->out, text, false);
    fputs(is_bold ? "**\n" : "\n", markdown->out);
}

void kf_markdown_row(struct kf_markdown *markdown, char *const *cells, size_t count)
{
    bool is_header = begin(markdown, KF_BLOCK_TABLE);
    for (size_t i = 0; i < count; i++) {
        fputs(i ? " | " : "| ", markdown->out);
        write_words(markdown->out, cells[i], true);
    }
    fputs(" |\n", markdown->out);
    for (size_t i = 0; is_header && i < count; i++)
        fputs(i + 1 < count ? "|---" : "|---|\n", markdown->out);
}
