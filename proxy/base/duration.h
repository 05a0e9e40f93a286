/* Times as users write them: a number and a unit, as in 250ms, 7s, 1.5m or 2h. */
#ifndef KF_BASE_DURATION_H
#define KF_BASE_DURATION_H

#include <stdint.h>

#include "base/error.h"

struct kf_duration_text {
    char text[32];
};

KF_MUST_USE bool kf_duration_parse(const char *text, int64_t *ms, struct kf_error *error);
/* Rounded for reading. */
struct kf_duration_text kf_duration_show(int64_t ms);
/* A moment, as RFC 3339 has it, in UTC. */
struct kf_duration_text kf_instant_show(int64_t unix_ms);

#endif
