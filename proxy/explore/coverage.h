/*
 * What a client was made to do: the phase of its group, a request, how that ended, and the client's
 * next request. Ids, offsets and times are left out, so that two runs can be compared.
 */
#ifndef KF_EXPLORE_COVERAGE_H
#define KF_EXPLORE_COVERAGE_H

#include "model/model.h"

enum kf_group_phase { KF_GROUP_IS_FORMING, KF_GROUP_IS_STABLE, KF_GROUP_IS_REBALANCING };
/* Beside Kafka's error codes, of which 0 is success. */
enum { KF_OUTCOME_LOST = -2, KF_OUTCOME_DELAYED = -3 };

struct kf_reaction {
    int16_t phase, request, outcome, next;
};

/* Zeroed is empty. */
struct kf_coverage {
    KF_VEC(struct kf_reaction) reactions; /* each once */
    struct kf_map seen;
    struct kf_map last_calls; /* by client */
};

/* Takes a call, before the model has it. */
void kf_coverage_on_call(struct kf_coverage *coverage, const struct kf_model *model,
                         const struct kf_event *event);
/*
 * Adds a run's reactions. Where the client did what it had not done before, whatever error made it,
 * the requests are marked in `is_new`, which is by API key. Returns whether any was.
 */
bool kf_coverage_add(struct kf_coverage *all, const struct kf_coverage *run, bool *is_new);
void kf_coverage_free(struct kf_coverage *coverage);

#endif
