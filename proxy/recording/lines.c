#include "recording/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK = 1 << 16,
    /* Twice the largest frame that the proxy takes by default, since bytes are kept in base64. */
    LONGEST_LINE = 256 << 20,
};

/* zlib reads plain files, and several gzip members in a row as "cat a.gz b.gz" gives them. */
static size_t read_chunk(struct kf_lines *lines, uint8_t *into)
{
    int size = gzread(lines->file, into, CHUNK);
    int status;
    gzerror(lines->file, &status);
    lines->is_cut = status == Z_BUF_ERROR;
    if (size < 0)
        lines->failure = status == Z_ERRNO ? strerror(errno) : "the gzipped data is damaged";
    return (size_t)KF_MAX(size, 0);
}

static void read_more(struct kf_lines *lines)
{
    struct kf_buffer *text = &lines->text;
    if (lines->taken)
        memmove(text->data, text->data + lines->taken, text->size - lines->taken);
    text->size -= lines->taken;
    lines->searched -= lines->taken;
    lines->taken = 0;
    uint8_t *into = kf_buffer_extend(text, CHUNK);
    size_t size = read_chunk(lines, into);
    text->size -= CHUNK - size;
    if (text->size > LONGEST_LINE)
        lines->failure = "the line is longer than the limit of 256 MiB";
    kf_buffer_text(text);
    lines->has_ended = !size || lines->failure;
}

struct kf_bytes kf_lines_next(struct kf_lines *lines)
{
    const struct kf_buffer *text = &lines->text;
    const uint8_t *feed = NULL;
    while (lines->searched == text->size ||
           !(feed = memchr(text->data + lines->searched, '\n', text->size - lines->searched))) {
        lines->searched = text->size;
        if (lines->has_ended)
            break;
        read_more(lines);
    }
    if (!feed && lines->failure)
        return (struct kf_bytes){0};
    size_t start = lines->taken;
    lines->taken = lines->searched = feed ? (size_t)(feed - text->data) + 1 : text->size;
    return (struct kf_bytes){text->data + start, lines->taken - start};
}

void kf_lines_free(struct kf_lines *lines)
{

    kf_buffer_free(&lines->text);
}
