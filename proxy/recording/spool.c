#include "recording/spool.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "recording/thread.h"

enum { MILLION = 1000 * 1000 };

struct batch {
    struct batch *next;
    char *name;
    struct kf_buffer lines;
};

struct kf_spool {
    struct kf_spool_target target;
    pthread_t thread;

    pthread_mutex_t lock; /* for the rest */
    pthread_cond_t changed;
    struct batch *first, *last;
    struct kf_spool_state state;
    bool is_closing;
};

static size_t size_of(const struct batch *batch)
{
    return sizeof *batch + batch->lines.capacity;
}

static void write_first(struct kf_spool *spool)
{
    struct batch *batch = spool->first;
    int failure = spool->state.failure;
    pthread_mutex_unlock(&spool->lock);
    if (!failure)
        failure =
            spool->target.write(spool->target.context, batch->name, kf_buffer_bytes(&batch->lines));
    pthread_mutex_lock(&spool->lock);
    spool->first = batch->next;
    spool->state.waiting -= size_of(batch);
    spool->state.ended++;
    spool->state.failure = failure;
    pthread_cond_broadcast(&spool->changed);
    kf_buffer_free(&batch->lines);
    free(batch->name);
    free(batch);
}

static void *run(void *context)
{
    struct kf_spool *spool = context;
    bool has_copy = kf_thread_keep_descriptor(spool->target.fd);
    pthread_mutex_lock(&spool->lock);
    while (spool->first || !spool->is_closing) {
        if (spool->first)
            write_first(spool);
        else
            pthread_cond_wait(&spool->changed, &spool->lock);
    }
    pthread_mutex_unlock(&spool->lock);
    if (spool->target.finish)
        spool->target.finish(spool->target.context);
    /* Its lock must be gone by the time that the thread is joined. */
    if (has_copy)
        close(spool->target.fd);
    return NULL;
}

struct kf_spool *kf_spool_open(struct kf_spool_target target)
{
    struct kf_spool *spool = kf_alloc(sizeof *spool);
    *spool = (struct kf_spool){target, .lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER};
    if (!kf_thread_start(&spool->thread, run, spool))
        kf_must(NULL);
    return spool;
}

void kf_spool_add(struct kf_spool *spool, const char *name, struct kf_buffer *lines)
{
    if (!lines->size)
        return;
    struct batch *batch = kf_alloc(sizeof *batch);
    *batch = (struct batch){NULL, kf_strdup(name), *lines};
    *lines = (struct kf_buffer){0};
    pthread_mutex_lock(&spool->lock);
    *(spool->first ? &spool->last->next : &spool->first) = batch;
    spool->last = batch;
    spool->state.waiting += size_of(batch);
    spool->state.added++;
    pthread_cond_broadcast(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
}

struct kf_spool_state kf_spool_state(struct kf_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    struct kf_spool_state state = spool->state;
    pthread_mutex_unlock(&spool->lock);
    return state;
}

void kf_spool_retry(struct kf_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    spool->state.failure = 0;
    pthread_mutex_unlock(&spool->lock);
}

bool kf_spool_wait(struct kf_spool *spool, int64_t patience_ms)
{
    pthread_mutex_lock(&spool->lock);
    for (int result = 0; spool->first && result != ETIMEDOUT;) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        int64_t until_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / MILLION + patience_ms;
        struct timespec deadline = {(time_t)(until_ms / 1000), (long)(until_ms % 1000) * MILLION};
        result = pthread_cond_timedwait(&spool->changed, &spool->lock, &deadline);
    }
    bool is_empty = !spool->first;
    pthread_mutex_unlock(&spool->lock);
    return is_empty;
}

bool kf_spool_close(struct kf_spool *spool)
{
    pthread_mutex_lock(&spool->lock);
    bool is_stuck = spool->first;
    spool->is_closing = true;
    pthread_cond_broadcast(&spool->changed);
    pthread_mutex_unlock(&spool->lock);
    if (is_stuck) {
        pthread_detach(spool->thread);
        return false;
    }
    pthread_join(spool->thread, NULL);
    free(spool);
    return true;
}

static void drop_partial_line(int fd, struct kf_bytes written)
{
    off_t partial = 0;
    while (written.size && written.data[--written.size] != '\n')
        partial++;
    /* Pipes and devices cannot be cut, and need not be. */
    int ignored = partial ? ftruncate(fd, lseek(fd, -partial, SEEK_CUR)) : 0;
    (void)ignored;
}

int kf_write_lines(int fd, struct kf_bytes lines)
{
    for (size_t done = 0; done < lines.size;) {
        ssize_t count = write(fd, lines.data + done, lines.size - done);
        int cause = errno;
        if (count >= 0) {
            done += (size_t)count;
        } else if (cause == EAGAIN) {
            /* A command that shares the descriptor may have made it non-blocking. */
            poll(&(struct pollfd){fd, POLLOUT}, 1, -1);
        } else if (cause != EINTR) {
            drop_partial_line(fd, (struct kf_bytes){lines.data, done});
            return cause;
        }
    }
    return 0;
}
