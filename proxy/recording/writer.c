#include "recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/line.h"
#include "recording/lines.h"

enum { FLUSH_SIZE = 64 * 1024 };

bool kf_writer_open(struct kf_writer *writer, const char *path, bool overwrite,
                    struct kf_error *error)
{
    *writer = (struct kf_writer){.path = path};
    writer->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    writer->created = writer->fd >= 0;
    if (writer->fd < 0 && errno == EEXIST)
        writer->fd = open(path, O_WRONLY | O_CLOEXEC);
    struct stat status;
    if (writer->fd < 0 || fstat(writer->fd, &status) != 0)
        return KF_FAIL(error, "cannot write the recording %s: %s", path, strerror(errno));
    if (S_ISREG(status.st_mode) && status.st_size > 0 && !overwrite) {
        close(writer->fd);
        return KF_FAIL(error, "the recording %s exists; choose another name, or pass --force",
                       path);
    }
    const char *extension = strrchr(path, '.');
    if (extension && strcasecmp(extension, ".gz") == 0) {
        writer->deflater = kf_alloc(sizeof *writer->deflater);
        if (deflateInit2(writer->deflater, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16,
                         MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
            kf_must(NULL);
    }
    return true;
}

/* Pipes and devices cannot be cut, and need not be. */
static void cut_to(const struct kf_writer *writer, off_t size)
{
    int ignored = ftruncate(writer->fd, size);
    (void)ignored;
}

static void fail(struct kf_writer *writer, size_t written)
{
    writer->failed = true;
    kf_error_set(&writer->failure, "cannot write the recording %s: %s; it stops here", writer->path,
                 strerror(errno));
    while (written && (writer->deflater || writer->pending.data[written - 1] != '\n'))
        written--;
    writer->whole_lines_size += (off_t)written;
    cut_to(writer, writer->whole_lines_size);
}

/* After each flush, all that was written can be unpacked. */
static void pack(struct kf_writer *writer, bool is_last)
{
    z_stream *deflater = writer->deflater;
    struct kf_buffer packed = {0};
    deflater->next_in = writer->pending.data;
    deflater->avail_in = (uInt)writer->pending.size;
    do {
        deflater->next_out = kf_buffer_extend(&packed, FLUSH_SIZE);
        deflater->avail_out = FLUSH_SIZE;
        deflate(deflater, is_last ? Z_FINISH : Z_SYNC_FLUSH);
        packed.size -= deflater->avail_out;
    } while (!deflater->avail_out);
    kf_buffer_free(&writer->pending);
    writer->pending = packed;
}

static void flush(struct kf_writer *writer, bool is_last)
{
    size_t written = 0;
    if (!writer->begun)
        return;
    if (writer->deflater)
        pack(writer, is_last);
    while (written < writer->pending.size && !writer->failed) {
        ssize_t count =
            write(writer->fd, writer->pending.data + written, writer->pending.size - written);
        if (count >= 0)
            written += (size_t)count;
        else if (errno != EINTR)
            fail(writer, written);
    }
    if (!writer->failed)
        writer->whole_lines_size += (off_t)written;
    writer->pending.size = 0;
}

void kf_writer_on_event(void *context, const struct kf_event *event)
{
    struct kf_writer *writer = context;
    if (writer->failed)
        return;
    kf_line_write(event, &writer->pending);
    if (writer->pending.size >= FLUSH_SIZE || event->type == KF_EVENT_PROGRESS ||
        event->type == KF_EVENT_END)
        flush(writer, false);
}

void kf_writer_begin(struct kf_writer *writer)
{
    writer->begun = true;
    cut_to(writer, 0);
    flush(writer, false);
}

void kf_writer_close(struct kf_writer *writer)
{
    flush(writer, true);
    if (writer->deflater)
        deflateEnd(writer->deflater);
    free(writer->deflater);
    close(writer->fd);
    if (writer->created && !writer->whole_lines_size)
        unlink(writer->path);
    kf_buffer_free(&writer->pending);
}
