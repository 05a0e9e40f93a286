/*
 * Watches local processes that have closed a consumer's connection. On the wire, an application
 * that has ended and one whose consumer has given up look the same.
 */
#ifndef KF_PROCESS_PID_WATCH_H
#define KF_PROCESS_PID_WATCH_H

#include "event/bus.h"

/* Zeroed is empty. */
struct kf_pid_watch {
    KF_VEC(int64_t) pids;
};

/* An unknown pid is ignored. */
void kf_pid_watch_add(struct kf_pid_watch *pid_watch, int64_t pid);
/* Emits an event for each that has ended, and forgets it. */
void kf_pid_watch_poll(struct kf_pid_watch *pid_watch, const struct kf_event_bus *bus);
void kf_pid_watch_free(struct kf_pid_watch *pid_watch);

#endif
