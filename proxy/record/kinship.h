/* Whether recordings are of one run, or of runs that have nothing to do with each other. */
#ifndef KF_RECORD_KINSHIP_H
#define KF_RECORD_KINSHIP_H

#include "event/event.h"

/* What one recorder saw. Each object's keys are the things. Zeroed is empty. */
struct kf_kinship {
    int64_t first_ms, last_ms;
    json_t *brokers; /* their addresses */
    json_t *topics;  /* their ids */
    json_t *groups;
    json_t *members;        /* the ids of those that came through it */
    json_t *others_members; /* and of those that it only heard of */
};

void kf_kinship_hear(struct kf_kinship *kinship, const struct kf_event *event);
void kf_kinship_free(struct kf_kinship *kinship);

/* NULL if they are related, and else the reason. */
const char *kf_kinship_objection(const struct kf_kinship *a, const struct kf_kinship *b);
/* Whether `later` is the same proxy after a restart, with the same clients. */
bool kf_kinship_succeeds(const struct kf_kinship *later, const struct kf_kinship *earlier);

#endif
