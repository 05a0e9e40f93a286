/* The faults of one run, in order. */
#ifndef KF_EXPLORE_SCHEDULE_H
#define KF_EXPLORE_SCHEDULE_H

#include "explore/catalogue.h"

enum { KF_MOST_SCHEDULED_FAULTS = 6 };

struct kf_scheduled_fault {
    const struct kf_candidate *candidate;
    int64_t member, wait_ms;
};

struct kf_schedule {
    struct kf_scheduled_fault faults[KF_MOST_SCHEDULED_FAULTS];
    size_t count;
};

/* What every run's script has. */
struct kf_setting_for_runs {
    const char *group; /* or NULL */
    size_t members, per_instance;
    int64_t linger_ms, timeout_ms;
    int64_t recovery_ms; /* that a group may take, beyond the expiry of a session */
    int64_t session_ms;
    bool takes_readers; /* where no group forms */
    bool has_input;
};

/* As kf_script_text takes it. An empty schedule only waits for the group. */
json_t *kf_schedule_script(const struct kf_schedule *schedule,
                           const struct kf_setting_for_runs *setting);
/* The caller frees it. */
char *kf_schedule_words(const struct kf_schedule *schedule);
/* Of its words, and the same on every machine. */
uint64_t kf_schedule_hash(const struct kf_schedule *schedule);
/* Whether any of its faults has the flag. */
bool kf_schedule_awaits_expiry(const struct kf_schedule *schedule);
bool kf_schedule_stops_a_broker(const struct kf_schedule *schedule);
/* Whether it has every candidate of `part`. */
bool kf_schedule_contains(const struct kf_schedule *schedule, const struct kf_schedule *part);
struct kf_schedule kf_schedule_without(const struct kf_schedule *schedule, size_t index);

#endif
