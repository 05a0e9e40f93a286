/* Finds the valid name closest to a mistyped one. Set `typed`, then offer every valid name. */
#ifndef KF_BASE_NEAREST_H
#define KF_BASE_NEAREST_H

#include "base/error.h"

struct kf_nearest {
    const char *typed;
    const char *best; /* borrowed from an offer; NULL before the first */
    size_t distance;
};

/* A NULL name is ignored. */
void kf_nearest_offer(struct kf_nearest *nearest, const char *name);
/* Whether the best name differs from the typed one in no more than case, '-' and '_'. */
bool kf_nearest_is_match(const struct kf_nearest *nearest);
/* Writes: unknown WHAT "typed"; did you mean "best"? */
void kf_nearest_explain(const struct kf_nearest *nearest, const char *what, struct kf_error *error);
/* The index of `typed` among `names`, or -1 with the error set. */
int kf_choose(const char *typed, const char *const *names, size_t count, const char *what,
              struct kf_error *error);

#endif
