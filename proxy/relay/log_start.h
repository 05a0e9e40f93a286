/*
 * A fresh group would read all that earlier runs have fed. It is told that the input begins where
 * it ended when this run began, as if retention had removed the rest.
 */
#ifndef KF_RELAY_LOG_START_H
#define KF_RELAY_LOG_START_H

#include "base/memory.h"
#include "wire/message.h"

/* Zeroed changes nothing. Free both fields. */
struct kf_log_start {
    char *topic;
    KF_VEC(int64_t) offsets; /* by partition */
};

/* Takes a ListOffsets call. Returns whether it changed the response. */
bool kf_log_start_apply(const struct kf_log_start *start, const struct kf_message *request,
                        struct kf_message *response);

#endif
