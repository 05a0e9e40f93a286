/*
 * Watches local processes that have closed a consumer's connection. On the wire, an application
 * that has ended and one whose consumer has given up look the same.
 */
#ifndef KF_NET_VIGIL_H
#define KF_NET_VIGIL_H

#include "event/stream.h"

/* Zeroed is empty. */
struct kf_vigil {
    KF_VEC(int64_t) pids;
};

/* An unknown pid is ignored. */
void kf_vigil_add(struct kf_vigil *vigil, int64_t pid);
/* Emits an event for each that has ended, and forgets it. */
void kf_vigil_look(struct kf_vigil *vigil, const struct kf_stream *stream);
void kf_vigil_free(struct kf_vigil *vigil);

#endif
