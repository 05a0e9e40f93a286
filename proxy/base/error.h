/* A failure, worded for the user: one line that names the cause. */
#ifndef KF_BASE_ERROR_H
#define KF_BASE_ERROR_H

#include <stdbool.h>

#include "base/memory.h"

struct kf_error {
    char message[1024];
};

/* An argument may be the error's own message, to put context before it. */
KF_PRINTF(2) void kf_error_set(struct kf_error *error, const char *format, ...);

/* For `return KF_FAIL(error, ...)`. A macro, so that analysers see the false. */
#define KF_FAIL(...) (kf_error_set(__VA_ARGS__), false)

#endif
