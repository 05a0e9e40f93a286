#include "recording/lines.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK = 1 << 16,
    /* Twice the largest frame that the proxy takes by default, since bytes are kept in base64. */
    LONGEST_LINE = 256 << 20,
};

static size_t read_chunk(struct kf_lines *lines, uint8_t *into)
{
    size_t size = fread(into, 1, CHUNK, lines->file);
    if (ferror(lines->file))
        lines->failure = strerror(errno);
    return size;
}

/* "cat a.gz b.gz" and pigz give several gzip members in a row. */
static size_t inflate_chunk(struct kf_lines *lines, uint8_t *into)
{
    z_stream *inflater = &lines->inflater;
    inflater->next_out = into;
    inflater->avail_out = CHUNK;
    while (inflater->avail_out == CHUNK && !lines->failure) {
        if (!inflater->avail_in) {
            inflater->next_in = lines->packed;
            inflater->avail_in = (uInt)read_chunk(lines, lines->packed);
        }
        int result = inflate(inflater, Z_NO_FLUSH);
        if (result == Z_BUF_ERROR)
            break;
        lines->is_cut = result != Z_STREAM_END;
        if (result == Z_STREAM_END)
            inflateReset(inflater);
        else if (result != Z_OK)
            lines->failure = "the gzipped data is damaged";
    }
    return CHUNK - inflater->avail_out;
}

static size_t begin(struct kf_lines *lines, uint8_t *into)
{
    size_t size = read_chunk(lines, into);
    lines->has_begun = true;
    if (size < 2 || into[0] != 0x1f || into[1] != 0x8b)
        return size;
    lines->packed = memcpy(kf_alloc(CHUNK), into, size);
    lines->inflater = (z_stream){.next_in = lines->packed, .avail_in = (uInt)size};
    if (inflateInit2(&lines->inflater, KF_GZIP_WINDOW_BITS) != Z_OK)
        lines->failure = "zlib could not start";
    return inflate_chunk(lines, into);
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
    size_t size = !lines->has_begun ? begin(lines, into)
                  : lines->packed   ? inflate_chunk(lines, into)
                                    : read_chunk(lines, into);
    text->size -= CHUNK - size;
    if (text->size > LONGEST_LINE)
        lines->failure = "the line is longer than any that kafault writes";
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
    if (lines->packed)
        inflateEnd(&lines->inflater);
    free(lines->packed);
    kf_buffer_free(&lines->text);
}
