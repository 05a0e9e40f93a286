/* A failure, worded for the user: one line that names the cause. */
#ifndef KF_BASE_ERROR_H
#define KF_BASE_ERROR_H

#include <stdbool.h>

#include "base/memory.h"

struct kf_error {
    char message[1024];
    const char
        *key; /* of the input that is at fault, or NULL; static, or borrowed from the input */
    bool was_explained; /* by another program, on the console */
};

/* An argument may be the error's own message, to put context before it. Clears the rest. */
KF_PRINTF(2) void kf_error_set(struct kf_error *error, const char *format, ...);

/* For `return KF_FAIL(error, ...)`. A macro, so that analysers see the false. */
#define KF_FAIL(...) (kf_error_set(__VA_ARGS__), false)
#define KF_FAIL_KEY(error, bad_key, ...) \
    (kf_error_set(error, __VA_ARGS__), (error)->key = (bad_key), false)

#endif
