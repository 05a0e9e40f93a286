/* Faults that really stop a broker or change a topic, which only the local cluster allows. */
#ifndef KF_FAULT_REAL_BROKERS_H
#define KF_FAULT_REAL_BROKERS_H

#include "fault/faults.h"

/* Whoever runs the brokers. It calls kf_real_brokers_on_done for each fault that it has begun. */
struct kf_real_brokers {
    int64_t count; /* their ids count from 1 */
    void (*begin)(struct kf_real_brokers *self, const struct kf_fault *fault);
    /* Starts the broker that the fault has stopped. */
    void (*end)(struct kf_real_brokers *self, int64_t fault);
    size_t unfinished; /* faults whose broker is not back, or whose topic has not changed */
};

KF_MUST_USE bool kf_real_brokers_allow(const struct kf_faults *faults, const struct kf_rule *rule,
                                       const struct kf_fault_limits *limits,
                                       struct kf_error *error);
/* `failure` is NULL if all went well. */
void kf_real_brokers_on_done(struct kf_faults *faults, int64_t id, const char *failure);

#endif
