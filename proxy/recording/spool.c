#include "recording/spool.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <zlib.h>

enum { CHUNK = 64 * 1024 };

struct kf_spool {
    int fd;
    gzFile file;
    bool gzips;
    pthread_t thread;
    struct kf_buffer writing; /* the thread's own */

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    struct kf_buffer waiting;
    size_t unwritten; /* in both buffers */
    int failure;
    bool is_closing;
};

/* After each chunk, all that was written can be unpacked. Returns 0 or an errno. */
static int write_chunk(const struct kf_spool *spool, struct kf_bytes lines)
{
    off_t start = lseek(spool->fd, 0, SEEK_CUR);
    if (gzwrite(spool->file, lines.data, (unsigned)lines.size) &&
        gzflush(spool->file, Z_SYNC_FLUSH) == Z_OK)
        return 0;
    int cause = errno;
    off_t kept = spool->gzips ? 0 : lseek(spool->fd, 0, SEEK_CUR) - start;
    while (kept && lines.data[kept - 1] != '\n')
        kept--;
    /* Pipes and devices cannot be cut, and need not be. */
    int ignored = ftruncate(spool->fd, start + kept);
    (void)ignored;
    return cause;
}

static void *run(void *context)
{
    struct kf_spool *spool = context;
    size_t done = 0;
    pthread_mutex_lock(&spool->lock);
    while (!spool->failure && (spool->unwritten || !spool->is_closing)) {
        if (!spool->unwritten) {
            pthread_cond_wait(&spool->changed, &spool->lock);
            continue;
        }
        if (done == spool->writing.size) {
            struct kf_buffer spare = {spool->writing.data, 0, spool->writing.capacity};
            spool->writing = spool->waiting;
            spool->waiting = spare;
            done = 0;
        }
        pthread_mutex_unlock(&spool->lock);
        struct kf_bytes lines = {spool->writing.data + done,
                                 KF_MIN(spool->writing.size - done, CHUNK)};
        while (lines.data[lines.size - 1] != '\n')
            lines.size++;
        int failure = write_chunk(spool, lines);
        done += lines.size;
        pthread_mutex_lock(&spool->lock);
        spool->unwritten -= lines.size;
        spool->failure = spool->failure ? spool->failure : failure;
        pthread_cond_broadcast(&spool->changed);
    }
    pthread_mutex_unlock(&spool->lock);
    return NULL;
}

struct kf_spool *kf_spool_open(int fd, bool gzips)
{
    struct kf_spool *spool = kf_alloc(sizeof *spool);
    *spool =
        (struct kf_spool){fd, kf_must(gzdopen(fd, gzips ? "w" : "wT")), gzips,
                          .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    /* Signals are the loop's. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&spool->thread, NULL, run, spool) != 0)
        kf_must(NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return spool;
}

int kf_spool_add(struct kf_spool *spool, struct kf_bytes lines)
{
    pthread_mutex_lock(&spool->lock);
    if (!spool->failure && spool->unwritten > (size_t)KF_SPOOL_MOST_MIB << 20)
        spool->failure = EAGAIN;
    int failure = spool->failure;
    if (!failure) {
        kf_buffer_add(&spool->waiting, lines.data, lines.size);
        spool->unwritten += lines.size;
        pthread_cond_broadcast(&spool->changed);
    }
    pthread_mutex_unlock(&spool->lock);
    return failure;
}

int kf_spool_wait(struct kf_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    while (spool->unwritten && !spool->failure) {
        struct timespec deadline = {time(NULL) + KF_SPOOL_TIMEOUT_S + 1, 0};
        if (pthread_cond_timedwait(&spool->changed, &spool->lock, &deadline) == ETIMEDOUT)
            spool->failure = EAGAIN;
    }
    int failure = spool->failure;
    pthread_mutex_unlock(&spool->lock);
    return failure;
}

int kf_spool_close(struct kf_spool *spool)
{
    int failure = kf_spool_wait(spool);
    pthread_mutex_lock(&spool->lock);
    spool->is_closing = true;
    pthread_cond_broadcast(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
    /* A thread that is stuck in a write is left with all that it holds. */
    if (failure == EAGAIN) {
        pthread_detach(spool->thread);
        return failure;
    }
    pthread_join(spool->thread, NULL);
    if (gzclose(spool->file) != Z_OK && !failure)
        failure = errno;
    kf_buffer_free(&spool->writing);
    kf_buffer_free(&spool->waiting);
    free(spool);
    return failure;
}
