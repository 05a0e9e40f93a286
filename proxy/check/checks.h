/* All the checks of a run. Like the group model, they see nothing but events. */
#ifndef KF_CHECK_CHECKS_H
#define KF_CHECK_CHECKS_H

#include "check/check.h"

/* Each is defined in the file of its name. */
#define KF_CHECKS(X)      \
    X(single_owner)       \
    X(converges)          \
    X(all_assigned)       \
    X(rejoins)            \
    X(keeps_heartbeating) \
    X(keeps_fetching)     \
    X(stops_fetching)     \
    X(no_skips)           \
    X(no_rewinds)         \
    X(commits_owned)      \
    X(commits_advance)    \
    X(keeps_membership)   \
    X(no_storm)           \
    X(max_rebalances)     \
    X(max_pause)

#define KF_DECLARE_CHECK(name) extern const struct kf_check_kind kf_check_##name;
KF_CHECKS(KF_DECLARE_CHECK)
#define KF_NUMBER_CHECK(name) KF_CHECK_##name,
enum { KF_CHECKS(KF_NUMBER_CHECK) KF_CHECK_COUNT };

enum { KF_DEFAULT_SETTLE_MS = 10000 };

enum kf_check_verdict { KF_CHECK_PASSES, KF_CHECK_WARNS, KF_CHECK_FAILS, KF_CHECK_IS_SKIPPED };

/* Zeroed is empty. */
struct kf_checks {
    /*
     * Options that take the place of the recording's own; borrowed, or NULL. The keys are "strict",
     * "settle_ms", the budgets' limits, and the lists of names "check" and "no_check".
     */
    const json_t *options;
    struct kf_check all[KF_CHECK_COUNT];
    bool have_begun, have_ended;
    int64_t inspected_ms;
};

/* Call it after the model has heard the event. */
void kf_checks_on_event(struct kf_checks *checks, const struct kf_model *model,
                        const struct kf_event *event);
/* A kf_observer whose context is the checks. */
void kf_checks_on_observation(void *context, const struct kf_observation *observation);
/* Whether a check that would fail the run is waiting to see if a member does its part. */
bool kf_checks_are_pending(const struct kf_checks *checks);
/* Nothing from here on is judged. Repeatable. */
void kf_checks_end(struct kf_checks *checks, const struct kf_model *model);
/* Adds the groups and members that findings name. */
void kf_checks_note_used(const struct kf_checks *checks, struct kf_set *used);
void kf_checks_free(struct kf_checks *checks);

/* The check's own spelling of a name that a user typed. NULL on error. */
const char *kf_check_named(const char *typed, struct kf_error *error);
/* Whether the list with that key, among check options, has the name. */
bool kf_check_options_list(const json_t *options, const char *key, const char *name);
/* False for a budget that was not given. */
bool kf_check_is_listed(const struct kf_check *check);
enum kf_check_verdict kf_check_verdict(const struct kf_check *check);
const char *kf_check_verdict_name(enum kf_check_verdict verdict);
/* NULL unless it is skipped. */
const char *kf_check_skip_reason(const struct kf_check *check);

#endif
