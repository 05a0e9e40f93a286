#include "recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "recording/line.h"
#include "recording/spool.h"

enum { FLUSH_SIZE = 64 * 1024, BULK_SIZE = 1024 * 1024 };

struct kf_recording_file {
    int fd;
    gzFile gzipped; /* or NULL */
};

/* After each batch, all that was written can be unpacked. */
static int write_batch(void *context, const char *name, struct kf_bytes lines)
{
    (void)name;
    const struct kf_recording_file *file = context;
    if (!file->gzipped)
        return kf_write_lines(file->fd, lines);
    off_t start = lseek(file->fd, 0, SEEK_CUR);
    if (gzwrite(file->gzipped, lines.data, (unsigned)lines.size) &&
        gzflush(file->gzipped, Z_SYNC_FLUSH) == Z_OK)
        return 0;
    int cause = errno;
    int ignored = ftruncate(file->fd, start);
    (void)ignored;
    return cause;
}

bool kf_writer_open(struct kf_writer *writer, const char *path, bool overwrite,
                    struct kf_error *error)
{
    writer->path = path;
    writer->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    writer->created = writer->fd >= 0;
    if (writer->fd < 0 && errno == EEXIST)
        writer->fd = open(path, O_WRONLY | O_CLOEXEC);
    struct stat status;
    if (writer->fd < 0 || fstat(writer->fd, &status) != 0)
        return KF_FAIL(error, "cannot write the recording %s: %s", path, strerror(errno));
    /* It stays empty until the cluster answers, so only a lock shows that it is taken. */
    if (S_ISREG(status.st_mode) && flock(writer->fd, LOCK_EX | LOCK_NB) != 0 &&
        errno == EWOULDBLOCK) {
        close(writer->fd);
        return KF_FAIL(error, "another run is writing the recording %s; choose another name", path);
    }
    if (S_ISREG(status.st_mode) && lseek(writer->fd, 0, SEEK_END) > 0 && !overwrite) {
        close(writer->fd);
        return KF_FAIL(error, "the recording %s exists; choose another name, or pass --force",
                       path);
    }
    return true;
}

static void note_failure(struct kf_writer *writer, int cause)
{
    if (!cause || writer->failed)
        return;
    writer->failed = true;
    kf_error_set(&writer->failure, "cannot write the recording %s: %s; it stops here", writer->path,
                 cause == EAGAIN ? "the disk or the pipe does not keep up" : strerror(cause));
}

static void flush(struct kf_writer *writer)
{
    if (!writer->spool)
        return;
    kf_spool_add(writer->spool, NULL, &writer->pending);
    note_failure(writer, kf_spool_state(writer->spool).failure);
}

void kf_writer_sync(struct kf_writer *writer)
{
    flush(writer);
    if (writer->spool && !writer->failed)
        note_failure(writer, kf_spool_wait(writer->spool, KF_SPOOL_PATIENCE_MS)
                                 ? kf_spool_state(writer->spool).failure
                                 : EAGAIN);
}

static void begin_gap(struct kf_writer *writer, int64_t at_ms)
{
    writer->gap_since_ms = at_ms;
    writer->has_gap = true;
    kf_piece_snapshot_write_ends(writer->snapshot, at_ms, &writer->pending);
    flush(writer);
}

static void end_gap(struct kf_writer *writer, int64_t at_ms)
{
    kf_line_write(
        &(struct kf_event){KF_EVENT_GAP, at_ms, .gap = {writer->gap_since_ms, KF_GAP_UNWRITTEN}},
        &writer->pending);
    kf_piece_snapshot_write_lines(writer->snapshot, writer->model, at_ms, &writer->pending);
    writer->gap_since_ms = 0;
}

void kf_writer_on_event(void *context, const struct kf_event *event)
{
    struct kf_writer *writer = context;
    bool is_last = event->type == KF_EVENT_END;
    if (writer->failed)
        return;
    if (writer->gap_since_ms) {
        if (!is_last && (event->type != KF_EVENT_PROGRESS || kf_spool_state(writer->spool).waiting))
            return;
        end_gap(writer, event->at_ms);
    }
    kf_line_write(event, &writer->pending);
    if (is_last) {
        kf_writer_sync(writer);
    } else if (writer->spool &&
               (writer->pending.size >= FLUSH_SIZE || event->type == KF_EVENT_PROGRESS)) {
        flush(writer);
        if (kf_spool_is_full(writer->spool))
            begin_gap(writer, event->at_ms);
    }
}

void kf_writer_add_lines(struct kf_writer *writer, struct kf_bytes lines)
{
    kf_buffer_add(&writer->pending, lines.data, lines.size);
    if (writer->pending.size >= BULK_SIZE)
        kf_writer_sync(writer);
}

void kf_writer_begin(struct kf_writer *writer)
{
    const char *extension = strrchr(writer->path, '.');
    lseek(writer->fd, 0, SEEK_SET);
    int ignored = ftruncate(writer->fd, 0);
    (void)ignored;
    writer->file = kf_alloc(sizeof *writer->file);
    writer->file->fd = writer->fd;
    if (extension && strcasecmp(extension, ".gz") == 0)
        writer->file->gzipped = kf_must(gzdopen(writer->fd, "w"));
    writer->spool = kf_spool_open((struct kf_spool_target){write_batch, writer->file, writer->fd});
    flush(writer);
}

void kf_writer_close(struct kf_writer *writer)
{
    struct stat status;
    kf_writer_sync(writer);
    kf_buffer_free(&writer->pending);
    if (writer->spool && !kf_spool_close(writer->spool))
        return;
    if (!writer->file || !writer->file->gzipped)
        close(writer->fd);
    else if (gzclose(writer->file->gzipped) != Z_OK)
        note_failure(writer, errno);
    free(writer->file);
    if (writer->created && stat(writer->path, &status) == 0 && !status.st_size)
        unlink(writer->path);
}
