/* Writes from a thread of its own, so that a slow disk or pipe never holds up the loop. */
#ifndef KF_RECORDING_SPOOL_H
#define KF_RECORDING_SPOOL_H

#include "base/buffer.h"
#include <stdbool.h>

/* How much a recording may have waiting, and how long one write may take before it counts as stuck.
 */
enum { KF_SPOOL_MOST_MIB = 64, KF_SPOOL_PATIENCE_MS = 5000 };

/* Runs in the thread. `name` is as it was added. Returns 0 or an errno. */
typedef int kf_spool_writer(void *context, const char *name, struct kf_bytes lines);

struct kf_spool_state {
    size_t waiting;        /* bytes */
    uint64_t added, ended; /* batches */
    int failure;           /* an errno. Nothing more is written until kf_spool_retry */
};

/*
 * The thread may have descriptors of its own; see kf_thread_keep_descriptor. So it can use only
 * the standard three, `fd` and those that it opens itself, which `finish` must close.
 */
struct kf_spool_target {
    kf_spool_writer *write;
    void *context;
    int fd;                        /* or 0 */
    void (*finish)(void *context); /* the last thing that the thread does; or NULL */
};

struct kf_spool *kf_spool_open(struct kf_spool_target target);
/* Takes the lines, and leaves the buffer empty. `name` may be NULL. */
void kf_spool_add(struct kf_spool *spool, const char *name, struct kf_buffer *lines);
struct kf_spool_state kf_spool_state(struct kf_spool *spool);
/* Call it only when nothing waits. */
void kf_spool_retry(struct kf_spool *spool);
/* Waits until nothing does. False if one write took longer than this. */
bool kf_spool_wait(struct kf_spool *spool, int64_t patience_ms);
/* False if lines still wait. The thread then goes on, and its context must not be freed. */
KF_MUST_USE bool kf_spool_close(struct kf_spool *spool);

/* For a kf_spool_writer. After a failure it cuts a file back to its last whole line. */
int kf_write_lines(int fd, struct kf_bytes lines);

static inline bool kf_spool_is_full(struct kf_spool *spool)
{
    return kf_spool_state(spool).waiting > (size_t)KF_SPOOL_MOST_MIB << 20;
}

#endif
