/* All the checks of a run or a scope. Like the model, they see nothing but events. */
#ifndef KF_CHECK_CHECKS_H
#define KF_CHECK_CHECKS_H

#include "check/kinds.h"

enum kf_check_verdict { KF_CHECK_PASSES, KF_CHECK_WARNS, KF_CHECK_FAILS, KF_CHECK_IS_SKIPPED };

/* Set the first four fields before the first event, and zero the rest. */
struct kf_checks {
    const struct kf_model *model;
    const struct kf_grace *grace;
    struct kf_check_options options; /* what they leave open comes from the start event */
    const json_t *groups;            /* patterns of the groups to judge, or NULL for all */
    struct kf_check all[KF_CHECK_COUNT];
    struct kf_tracker tracker;
    bool have_begun, have_ended;
    int64_t inspected_ms;
};

/* Call it after the model and the tracker have the event. */
void kf_checks_on_event(struct kf_checks *checks, const struct kf_event *event);
void kf_checks_on_observation(struct kf_checks *checks, const struct kf_observation *observation);
/* Whether a run that could have ended at `since_ms` should go on, so that a check can decide. */
bool kf_checks_are_pending(const struct kf_checks *checks, int64_t since_ms, int64_t now_ms);
/* Nothing from here on is judged. Repeatable. */
void kf_checks_end(struct kf_checks *checks);
/* The records are judged later, once the command has ended and the sinks have been read.
 * Repeatable. */
void kf_checks_judge_records(struct kf_checks *checks, int64_t start_ms);
void kf_checks_free(struct kf_checks *checks);

/* False for a budget that was not given, and for checks of records or transactions with none. */
bool kf_check_is_listed(const struct kf_check *check);
enum kf_check_verdict kf_check_verdict(const struct kf_check *check);
const char *kf_check_verdict_name(enum kf_check_verdict verdict);
/* NULL unless it is skipped. */
const char *kf_check_skip_reason(const struct kf_check *check);

#endif
