#include "fault/group_filter.h"

#include "model/pattern.h"

bool kf_group_filter_allows_group(const struct kf_faults *faults, const struct kf_fault *fault,
                                  const char *group)
{
    return kf_patterns_match(faults->only_groups, group) &&
           kf_patterns_match(fault ? fault->limits.groups : NULL, group);
}

bool kf_group_filter_allows_call(const struct kf_faults *faults, const struct kf_fault *fault,
                                 const struct kf_call_context *call_context)
{
    if (kf_group_filter_allows_group(faults, fault, NULL))
        return true;
    /* A producer may share a consumer's process and client id, and opens its connections alike. */
    bool is_consumers = call_context->consumes && !call_context->produces;
    if (!is_consumers && fault && (fault->rule.outage || fault->rule.toxic))
        return false;
    size_t named = 0;
    for (const char *id;
         call_context->request && (id = kf_request_group(call_context->request, named)); named++)
        if (!kf_group_filter_allows_group(faults, fault, id))
            return false;
    const struct kf_group *group = kf_context_group(call_context, faults->model);
    return named ||
           (is_consumers && group && kf_group_filter_allows_group(faults, fault, group->id));
}

bool kf_group_filter_allows_process(const struct kf_faults *faults, const struct kf_fault *fault,
                                    int64_t pid)
{
    for (size_t g = 0; kf_group_or_readers(faults->model, g); g++) {
        const struct kf_group *group = kf_group_or_readers(faults->model, g);
        if (group->has_no_id || kf_group_filter_allows_group(faults, fault, group->id))
            continue;
        for (size_t i = 0; i < group->tracked.count; i++)
            if (group->tracked.items[i]->client && group->tracked.items[i]->client->pid == pid)
                return false;
    }
    return true;
}
