#include "fault/bounds.h"

#include "group/pattern.h"

bool kf_bounds_hold_group(const struct kf_faults *faults, const struct kf_fault *fault,
                          const char *group)
{
    return kf_patterns_hold(faults->only_groups, group) &&
           kf_patterns_hold(fault ? fault->terms.groups : NULL, group);
}

bool kf_bounds_hold_call(const struct kf_faults *faults, const struct kf_fault *fault,
                         const struct kf_subject *subject)
{
    if (kf_bounds_hold_group(faults, fault, NULL))
        return true;
    size_t named = 0;
    for (const char *id; subject->request && (id = kf_request_group(subject->request, named));
         named++)
        if (!kf_bounds_hold_group(faults, fault, id))
            return false;
    const struct kf_group *group = kf_subject_group(subject, faults->model);
    return named || (group && kf_bounds_hold_group(faults, fault, group->id));
}

bool kf_bounds_hold_process(const struct kf_faults *faults, const struct kf_fault *fault,
                            int64_t pid)
{
    for (size_t g = 0; g < faults->model->groups.count; g++) {
        const struct kf_group *group = faults->model->groups.items[g];
        if (kf_bounds_hold_group(faults, fault, group->id))
            continue;
        for (size_t i = 0; i < group->watched.count; i++)
            if (group->watched.items[i]->client && group->watched.items[i]->client->pid == pid)
                return false;
    }
    return true;
}
