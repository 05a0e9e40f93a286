#include "fault/retention.h"

#include <stdlib.h>

static bool keep_coordinator(void *context, struct kf_bytes group, void *broker)
{
    const struct kf_faults *faults = context;
    bool is_used = kf_map_get(&faults->model->groups_by_id, group);
    if (!is_used)
        free(broker);
    return is_used;
}

void kf_faults_forget(struct kf_faults *faults, size_t most)
{
    size_t ended = faults->all.count - faults->live.count;
    size_t kept = 0;

    for (size_t i = 0; i < faults->all.count; i++) {
        struct kf_fault *fault = faults->all.items[i];
        if (ended > most && !fault->references && fault->id != faults->last_rack_fault) {
            kf_fault_free(fault);
            ended--;
        } else {
            faults->all.items[kept++] = fault;
        }
    }
    faults->all.count = kept;
    if (faults->coordinators.count > faults->model->groups.count + most)
        kf_map_filter(&faults->coordinators, keep_coordinator, faults);
}
