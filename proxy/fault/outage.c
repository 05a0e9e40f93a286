#include "fault/outage.h"

#include "fault/match.h"
#include "fault/selector.h"

static void learn_coordinator(struct kf_faults *faults, const char *group,
                              const struct kf_value *answer)
{
    if (!group || kf_get_number(answer, "ErrorCode"))
        return;
    int64_t *broker = kf_map_get_or_add(&faults->coordinators, kf_text_key(group), sizeof *broker);
    *broker = kf_get_number(answer, "NodeId");
}

void kf_coordinators_learn(struct kf_faults *faults, const struct kf_message *request,
                           const struct kf_message *response)
{
    const char *first_group = kf_request_group(request, 0);
    const struct kf_value *answers = kf_get(&response->root, "Coordinators");
    if (!first_group)
        return;
    if (!answers)
        learn_coordinator(faults, first_group, &response->root);
    KF_EACH (answer, answers)
        learn_coordinator(faults, kf_get_text(answer, "Key"), answer);
}

int64_t kf_coordinator_of(const struct kf_faults *faults, const char *group)
{
    const int64_t *broker = group ? kf_map_get(&faults->coordinators, kf_text_key(group)) : NULL;
    return broker ? *broker : KF_UNKNOWN;
}

static bool takes_broker_of(const struct kf_faults *faults, const struct kf_rule *rule,
                            const struct kf_call_context *call_context)
{
    if (!rule->of_coordinator)
        return rule->broker < 0 || rule->broker == call_context->broker;
    const struct kf_group *group = kf_context_group(call_context, faults->model);
    const char *named = call_context->request ? kf_request_group(call_context->request, 0) : NULL;
    return call_context->broker != KF_UNKNOWN &&
           call_context->broker == kf_coordinator_of(faults, group ? group->id : named);
}

static bool is_under(const struct kf_outages *under, const struct kf_fault *fault)
{
    return under->reset == fault || under->requests == fault || under->responses == fault;
}

static void put_under(struct kf_outages *under, const struct kf_fault *fault)
{
    int cut = fault->rule.cut;
    if (!cut && !under->reset)
        under->reset = kf_fault_ref(fault);
    if ((cut == KF_CUT_REQUESTS || cut == KF_CUT_BOTH) && !under->requests)
        under->requests = kf_fault_ref(fault);
    if ((cut == KF_CUT_RESPONSES || cut == KF_CUT_BOTH) && !under->responses)
        under->responses = kf_fault_ref(fault);
}

void kf_outages_release(struct kf_outages *under)
{
    kf_fault_hold(&under->reset, NULL);
    kf_fault_hold(&under->requests, NULL);
    kf_fault_hold(&under->responses, NULL);
}

void kf_outages_judge(struct kf_faults *faults, const struct kf_call_context *call_context,
                      struct kf_outages *under)
{
    if (under->requests && under->requests->ended)
        kf_fault_hold(&under->requests, NULL);
    if (under->responses && under->responses->ended)
        kf_fault_hold(&under->responses, NULL);
    for (size_t i = 0; i < faults->live.count; i++) {
        struct kf_fault *fault = faults->live.items[i];
        const struct kf_rule *rule = &fault->rule;
        if (!rule->outage || !kf_fault_is_active(fault))
            continue;
        struct kf_sender sender = kf_context_sender(call_context, faults->model);
        bool was_under = is_under(under, fault);
        if (!was_under && !(takes_broker_of(faults, rule, call_context) &&
                            kf_fault_is_for_sender(faults, fault, call_context, &sender)))
            continue;
        if (faults->dry_run) {
            if (call_context->api)
                kf_faults_hit(faults, fault, call_context->connection, sender.member);
            continue;
        }
        put_under(under, fault);
        if (!is_under(under, fault) || (was_under && !call_context->api))
            continue;
        if (rule->member && kf_selector_is_role(rule->member) && !fault->member)
            kf_fault_bind(fault, sender.member);
        kf_faults_hit(faults, fault, call_context->connection, sender.member);
    }
}
