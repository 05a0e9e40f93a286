/* A moment in a recording, as --from and --to name it. */
#ifndef KF_RECORDING_MOMENT_H
#define KF_RECORDING_MOMENT_H

#include "base/duration.h"

/* Zeroed is none. */
struct kf_moment {
    enum { KF_MOMENT_NONE, KF_MOMENT_SINCE_START, KF_MOMENT_OF_DAY, KF_MOMENT_DATED } kind;
    int64_t ms;    /* since the start, midnight or 1970; the last two by the clock of its zone */
    bool has_zone; /* or else it is local */
    int64_t offset_ms; /* of the zone from UTC */
};

/* Takes 90s, 2m01s, 14:05, 14:05:30.250, 2026-03-01 14:05 and 2026-03-01T14:05:00+01:00. */
KF_MUST_USE bool kf_moment_parse(const char *text, struct kf_moment *moment,
                                 struct kf_error *error);
/* As Unix time, or `otherwise` for none. A time of day is the one nearest to the start. */
int64_t kf_moment_place(struct kf_moment moment, int64_t start_ms, int64_t otherwise);

/* In the local zone, as in 14:05:30.250. */
struct kf_duration_text kf_clock_show(int64_t unix_ms);
/* In the local zone, as in 2026-03-01 14:05:30 CET. */
struct kf_duration_text kf_date_show(int64_t unix_ms);

#endif
