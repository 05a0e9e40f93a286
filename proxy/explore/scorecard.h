/* What a search tried, and how the service took it. */
#ifndef KF_EXPLORE_SCORECARD_H
#define KF_EXPLORE_SCORECARD_H

#include "check/verdict.h"
#include "explore/schedule.h"
#include "report/format.h"

/* The worst first. */
enum kf_result { KF_BROKE, KF_FAILED_ONCE, KF_NOT_REACHED, KF_SURVIVED, KF_NOT_TRIED, KF_RESULTS };

struct kf_score {
    enum kf_result result;
    char *words;
    const char *why; /* of its last fault, or NULL */
    enum kf_family family;
    char *failures, *folder; /* or NULL */
};

/* Zeroed is empty. */
struct kf_scorecard {
    enum kf_exit verdict;
    int64_t seed, start_ms, end_ms;
    size_t reactions;
    char *problem; /* why the search is no pass, if not for a failure; or NULL */
    KF_VEC(struct kf_score) scores;
    KF_VEC(const char *) left_out; /* what could not be tried at all, and why; static */
};

/* `failures` and `folder` may be NULL. An empty schedule is the run with no fault. */
void kf_scorecard_add(struct kf_scorecard *card, const struct kf_schedule *schedule,
                      enum kf_result result, const char *failures, const char *folder);
/* Notes what the command or the cluster lacks for some kinds of fault. */
void kf_scorecard_note_limits(struct kf_scorecard *card, const struct kf_profile *profile);
size_t kf_scorecard_count(const struct kf_scorecard *card, enum kf_result result);
void kf_scorecard_write(const struct kf_scorecard *card, enum kf_format format, FILE *out,
                        bool has_colour);
void kf_scorecard_free(struct kf_scorecard *card);

#endif
