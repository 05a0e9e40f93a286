/* Whether recordings are of one run, or of runs that have nothing to do with each other. */
#ifndef KF_RECORDING_SAME_RUN_H
#define KF_RECORDING_SAME_RUN_H

#include "base/map.h"
#include "event/event.h"

/* What one recorder saw. Each map's keys are the things. Zeroed is empty. */
struct kf_run_identity {
    int64_t first_ms, last_ms;
    bool is_flight;        /* it wrote pieces */
    struct kf_map brokers; /* their addresses */
    struct kf_map topics;  /* their ids */
    struct kf_map groups;
    struct kf_map members;        /* the ids of those that came through it */
    struct kf_map others_members; /* and of those that it only saw named */
};

void kf_run_identity_on_event(struct kf_run_identity *run_identity, const struct kf_event *event);
void kf_run_identity_free(struct kf_run_identity *run_identity);

/* NULL if they are related, and else the reason. */
const char *kf_why_not_same_run(const struct kf_run_identity *a, const struct kf_run_identity *b);
/* Whether `later` is the same proxy after a restart, with the same clients. */
bool kf_run_is_restart_of(const struct kf_run_identity *later,
                          const struct kf_run_identity *earlier);

#endif
