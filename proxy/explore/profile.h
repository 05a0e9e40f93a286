/* What one run showed of a command: what its clients send, and how it failed. */
#ifndef KF_EXPLORE_PROFILE_H
#define KF_EXPLORE_PROFILE_H

#include "check/analysis.h"
#include "explore/coverage.h"

/* A bit for each check, by its number, and this one. */
enum { KF_COMMAND_FAILS = 1U << KF_CHECK_COUNT };
_Static_assert(KF_CHECK_COUNT < 31, "the bits of `failures` have run out");

/* Zeroed is empty. It must not move once it has had an event. */
struct kf_profile {
    struct kf_analysis analysis;
    bool sends[KF_API_COUNT];
    struct kf_coverage coverage;
    int64_t first_commit_ms; /* before the run was ended, or 0 */
    int64_t newcomer; /* one more than the instance that a script has added, until a client comes */
    bool has_lost_newcomer; /* it ended by itself before that */
    bool requires_stable;   /* some OffsetFetch does */

    /* Once it has ended. */
    const struct kf_group *group; /* NULL if none became stable */
    size_t members;
    int64_t session_ms;       /* KF_UNKNOWN where the broker sets it */
    int64_t forming_ms;       /* from the start until it had that many */
    int64_t heartbeat_gap_ms; /* the longest */
    int64_t instances, local_brokers;
    bool has_processes; /* every member's is known */
    bool has_fetch_sessions, uses_librdkafka;
    bool has_refused_session; /* a broker found a session timeout too short */
    const char *topic;        /* one that it reads, or NULL */
    bool runs_on;             /* the command did not end by itself */
    unsigned failures;
};

/* A kf_event_handler whose context is the profile. */
void kf_profile_on_event(void *context, const struct kf_event *event);
/* Without `group_id`, it is of the group that read most. */
void kf_profile_end(struct kf_profile *profile, const char *group_id);
/* Whether its script ran to the end, and every fault fired. */
bool kf_profile_is_tested(const struct kf_profile *profile);
/* Why its records could not be judged, or NULL. */
const char *kf_profile_doubt(const struct kf_profile *profile);
void kf_profile_free(struct kf_profile *profile);
/* As in "rejoins, command". The caller frees it. */
char *kf_failures_words(const struct kf_profile *profile, unsigned failures);

#endif
