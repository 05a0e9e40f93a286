/*
 * Creates topics, feeds input and reads sinks, through kafault-workload, and turns what that tells
 * into events.
 *
 *   OPENING --> WAITING --every partition is read--> FEEDING --stop--> STOPPING --> CATCHING_UP
 *                                                                                      | finish
 *   any state --> FAILED                                      FINISHED <-- FINISHING <-'
 */
#ifndef KF_WORKLOAD_WORKLOAD_H
#define KF_WORKLOAD_WORKLOAD_H

#include "records/tracker.h"
#include "workload/batch.h"
#include "workload/child.h"

enum kf_workload_state {
    KF_WORKLOAD_IS_OPENING,
    KF_WORKLOAD_IS_WAITING,
    KF_WORKLOAD_IS_FEEDING,
    KF_WORKLOAD_IS_STOPPING,
    KF_WORKLOAD_IS_CATCHING_UP,
    KF_WORKLOAD_IS_FINISHING,
    KF_WORKLOAD_IS_FINISHED,
    KF_WORKLOAD_HAS_FAILED,
};

struct kf_workload_setup {
    struct kf_proxy *proxy;
    const struct kf_tracker *tracker; /* that gets its events */
    const json_t *spec;               /* as spec.h has it */
    const json_t *login; /* the "mechanism", "username" and "password" for SASL, or NULL */
    const char *token;   /* of the run */
    void (*say)(const char *format, ...); /* for what must stay out of the recording */
};

struct kf_workload {
    struct kf_workload_setup setup;
    json_t *spec;
    enum kf_workload_state state;
    struct kf_error failure;
    struct kf_workload_child child;
    struct event *timer;
    KF_VEC(bool) is_read; /* by partition of the input */
    size_t unread;
    int64_t all_read_ms, stopped_ms, unsettled_ms;
    struct kf_range_batch input, output, acknowledged;
    struct kf_map produced; /* of kf_offset_times, by sink and partition */
    char *problem;
    bool was_killed;
};

/* NULL on failure. It is ready once it has left the state OPENING. */
struct kf_workload *kf_workload_start(const struct kf_workload_setup *setup,
                                      struct kf_error *error);
/* Whether instances' standard output is a sink. */
bool kf_workload_reads_stdout(const struct kf_workload *workload);
/* A terminal for an instance's standard output, so that it writes by the line. The context is the
 * workload. -1 on failure. */
int kf_workload_open_stdout(void *context, struct kf_error *error);
/* These two are repeatable. */
void kf_workload_stop(struct kf_workload *workload);
void kf_workload_finish(struct kf_workload *workload, bool command_was_killed);
/* After a stop: whether the application has caught up, or has made no progress for too long. */
bool kf_workload_is_drained(const struct kf_workload *workload, int64_t settle_ms);
/* Takes NULL. */
void kf_workload_free(struct kf_workload *workload);

#endif
