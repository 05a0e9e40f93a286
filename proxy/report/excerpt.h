/* A part of an analysis, in the form that every kind of report reads. */
#ifndef KF_REPORT_EXCERPT_H
#define KF_REPORT_EXCERPT_H

#include "check/analysis.h"

/* Gives `vec` items of its own: those of its present ones for which `test` holds of `each`. */
#define KF_KEEP_IF(vec, type, test)                                        \
    do {                                                                   \
        type *all = (vec)->items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t all_count = (vec)->count;                                   \
        (vec)->items = NULL;                                               \
        (vec)->count = (vec)->capacity = 0;                                \
        for (size_t at = 0; at < all_count; at++) {                        \
            type each = all[at]; /* NOLINT(bugprone-macro-parentheses) */  \
            if (test)                                                      \
                KF_PUSH(vec, each);                                        \
        }                                                                  \
    } while (0)

/*
 * Keeps the groups that the patterns hold, and what had not ended before `since_ms`. It borrows
 * from the model and the outcome, which must then not change.
 */
void kf_excerpt_take(struct kf_analysis *excerpt, const struct kf_model *model,
                     const json_t *patterns, const struct kf_outcome *outcome, int64_t since_ms);
void kf_excerpt_free(struct kf_analysis *excerpt);
/* For one that has been taken out of an excerpt's lists. */
void kf_excerpt_free_group(struct kf_group *group);

#endif
