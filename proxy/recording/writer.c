#include "recording/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/line.h"
#include "recording/spool.h"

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
    note_failure(writer, kf_spool_add(writer->spool, kf_buffer_bytes(&writer->pending)));
    writer->size += (int64_t)writer->pending.size;
    writer->pending.size = 0;
}

void kf_writer_sync(struct kf_writer *writer)
{
    flush(writer);
    if (writer->spool)
        note_failure(writer, kf_spool_wait(writer->spool));
}

void kf_writer_on_event(void *context, const struct kf_event *event)
{
    struct kf_writer *writer = context;
    if (writer->failed)
        return;
    kf_line_write(event, &writer->pending);
    if (writer->pending.size >= FLUSH_SIZE || event->type == KF_EVENT_PROGRESS)
        flush(writer);
    if (event->type == KF_EVENT_END)
        kf_writer_sync(writer);
}

void kf_writer_begin(struct kf_writer *writer)
{
    const char *extension = strrchr(writer->path, '.');
    lseek(writer->fd, 0, SEEK_SET);
    int ignored = ftruncate(writer->fd, 0);
    (void)ignored;
    writer->spool = kf_spool_open(writer->fd, extension && strcasecmp(extension, ".gz") == 0);
    flush(writer);
}

void kf_writer_close(struct kf_writer *writer)
{
    struct stat status;
    flush(writer);
    if (writer->spool)
        note_failure(writer, kf_spool_close(writer->spool));
    else
        close(writer->fd);
    if (writer->created && stat(writer->path, &status) == 0 && !status.st_size)
        unlink(writer->path);
    kf_buffer_free(&writer->pending);
}
