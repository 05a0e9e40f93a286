/* Slow work in a forked copy of the process, whose output comes back without blocking the loop. */
#ifndef KF_PROCESS_JOB_H
#define KF_PROCESS_JOB_H

#include <stdio.h>

#include <event2/buffer.h>
#include <event2/event.h>

#include "base/error.h"

/*
 * Runs in the copy, which sees memory as it was and has no descriptor but `out`. It calls
 * kf_job_begin before it writes.
 */
typedef void kf_job_work(void *context, FILE *out);

struct kf_job {
    pid_t pid;
    struct event *readable; /* NULL once it has ended */
    struct evbuffer *output;
    int result;                       /* what the work began with, or -1 */
    bool is_full;                     /* it waits until its output is taken */
    bool is_whole;                    /* it has ended, and did not fail */
    void (*on_change)(void *context); /* it has ended, or is full */
    void *context;
};

/* `result` is from 0 to 9. */
void kf_job_begin(FILE *out, int result);
/* What it has written since the last call, which at its end is never nothing. The caller frees
 * that. */
struct evbuffer *kf_job_take_output(struct kf_job *job);

/* NULL on failure. */
struct kf_job *kf_job_start(struct event_base *base, kf_job_work *work, void *input,
                            void (*on_change)(void *context), void *context,
                            struct kf_error *error);
/* Stops it if need be. Takes NULL. */
void kf_job_free(struct kf_job *job);

#endif
