/* Slow work in a forked copy of the process, whose output comes back without blocking the loop. */
#ifndef KF_PROCESS_JOB_H
#define KF_PROCESS_JOB_H

#include <stdio.h>

#include <event2/buffer.h>
#include <event2/event.h>

#include "base/error.h"

/* Runs in the copy, which sees memory as it was and has no descriptor but `out`. Returns 0 to 9. */
typedef int kf_job_work(void *context, FILE *out);

struct kf_job {
    pid_t pid;
    struct event *readable; /* NULL once it has ended */
    struct evbuffer *output;
    int result; /* what the work returned, or -1 if it did not finish */
    void (*on_end)(void *context);
    void *context;
};

/* NULL on failure. */
struct kf_job *kf_job_start(struct event_base *base, kf_job_work *work, void *input,
                            void (*on_end)(void *context), void *context, struct kf_error *error);
/* Stops it if need be. Takes NULL. */
void kf_job_free(struct kf_job *job);

#endif
