/* What one run showed of a command: what its clients send, and how it failed. */
#ifndef KF_EXPLORE_PROFILE_H
#define KF_EXPLORE_PROFILE_H

#include "check/analysis.h"

/* A bit for each check, by its number, and this one. */
enum { KF_COMMAND_FAILS = 1U << KF_CHECK_COUNT };
_Static_assert(KF_CHECK_COUNT < 31, "the bits of `failures` have run out");

/* Zeroed is empty. It must not move once it has had an event. */
struct kf_profile {
    struct kf_analysis analysis;
    bool sends[KF_API_COUNT];
    bool requires_stable; /* some OffsetFetch does */

    /* Once it has ended. */
    const struct kf_group *group; /* NULL if none became stable */
    size_t members;
    int64_t session_ms; /* KF_UNKNOWN where the broker sets it */
    int64_t forming_ms; /* from the start until it had that many */
    const char *topic;  /* one that it reads, or NULL */
    bool runs_on;       /* the command did not end by itself */
    unsigned failures;
};

/* A kf_event_handler whose context is the profile. */
void kf_profile_on_event(void *context, const struct kf_event *event);
/* Without `group_id`, it is of the first group seen. */
void kf_profile_end(struct kf_profile *profile, const char *group_id);
/* Whether its script ran to the end, and every fault fired. */
bool kf_profile_is_tested(const struct kf_profile *profile);
/* As in "rejoins, command". The caller frees it. */
char *kf_failures_words(const struct kf_profile *profile, unsigned failures);

#endif
