#include "fault/real_brokers.h"

#include <inttypes.h>

bool kf_real_brokers_allow(const struct kf_faults *faults, const struct kf_rule *rule,
                           const struct kf_fault_limits *limits, struct kf_error *error)
{
    const char *key = KF_ACTION_WORDS[kf_rule_action(rule)];
    int64_t count = faults->real_brokers ? faults->real_brokers->count : 0;
    int64_t broker = KF_MAX(rule->stop_broker, rule->kill_broker);
    if (!count)
        return KF_FAIL_KEY(error, key, "%s acts on real brokers, so it needs --local-cluster", key);
    if (faults->only_groups || limits->groups)
        return KF_FAIL_KEY(error, key, "%s reaches every group, so it cannot keep to %s", key,
                           faults->only_groups ? "--only-group" : "a scope");
    if (kf_rule_real_topic(rule))
        return count > 1 || !rule->move_leader ||
               KF_FAIL_KEY(error, key,
                           "a leader needs another broker to go to; give --local-cluster=3");
    return (broker >= 1 && broker <= count) ||
           KF_FAIL_KEY(error, key,
                       "the local cluster has no broker %" PRId64 "; it has %" PRId64
                       ", counted from 1",
                       broker, count);
}

void kf_real_brokers_on_done(struct kf_faults *faults, int64_t id, const char *failure)
{
    struct kf_fault *fault = kf_faults_get(faults, id);
    if (failure)
        kf_bus_note(faults->bus, "fault %" PRId64 " failed: %s", id, failure);
    if (!fault || fault->ended)
        return;
    if (!failure && kf_rule_real_topic(&fault->rule))
        kf_faults_hit(faults, fault, 0, NULL);
    kf_faults_remove(faults, fault);
}
