#include "api/arm.h"

#include "fault/real_brokers.h"
#include "fault/selector.h"
#include "fault/signalling.h"

bool kf_api_needs_group(const struct kf_faults *faults, const struct kf_fault_limits *limits)
{
    return faults->is_shared_cluster && !faults->only_groups && !limits->groups;
}

struct kf_fault *kf_api_arm(struct kf_faults *faults, struct kf_rule *rule, void *owner,
                            const struct kf_member *member, struct kf_fault_limits limits,
                            struct kf_error *error)
{
    bool is_allowed = !member || !rule->signal || kf_signal_is_allowed(faults, member, error);
    if (member && rule->kill && !member->client)
        is_allowed = KF_FAIL(error, "%s does not come through this proxy, so it cannot be killed",
                             member->name);
    if (!member && !rule->group && rule->member && kf_selector_is_role(rule->member) &&
        kf_api_needs_group(faults, &limits))
        is_allowed = KF_FAIL_KEY(error, "group",
                                 "member=%s could be in any group of this cluster; name one with "
                                 "group=ID, or give --only-group",
                                 rule->member);
    if (kf_rule_is_for_real_brokers(rule))
        is_allowed = kf_real_brokers_allow(faults, rule, &limits, error);
    if (is_allowed && faults->remote)
        is_allowed = faults->remote->allows(rule, member, error);
    if (is_allowed)
        return kf_faults_arm(faults, rule, owner, member, limits);
    kf_rule_free(rule);
    return NULL;
}

json_t *kf_api_revive(struct kf_faults *faults, const struct kf_group *group,
                      const struct kf_member *member, const char *name)
{
    json_t *ids = json_array();
    for (size_t i = 0; i < faults->live.count; i++) {
        struct kf_fault *fault = faults->live.items[i];
        const struct kf_member *victim = fault->rule.kill && !fault->ended ? fault->member : NULL;
        if (victim && victim->group == group && (!member || victim == member) &&
            (!name || kf_member_has_name(victim, name))) {
            kf_faults_remove(faults, fault);
            json_array_append_new(ids, json_integer(fault->id));
        }
    }
    return ids;
}
