#include "model/process.h"

#include "model/ownership.h"

/* Only a STOP lasts: any other signal's fault ends as soon as it has hit. */
static void on_for(struct kf_member *member, const struct kf_event *event, int64_t pid)
{
    struct kf_client *client = member->client;
    bool is_in_process = pid > 0 && client->pid == pid;
    if (event->type == KF_EVENT_GONE && is_in_process) {
        client->has_ended = true;
        kf_own_pause(member, event->at_ms);
    } else if (event->type == KF_EVENT_HIT && is_in_process) {
        member->stopped_by = member->stopped_by ? member->stopped_by : event->fault.id;
        member->last_fault = event->fault.id;
        member->last_fault_ms = event->at_ms;
        kf_own_pause(member, event->at_ms);
    } else if (event->type == KF_EVENT_FAULT_END && member->stopped_by == event->fault.id) {
        member->stopped_by = 0;
        client->grace_until_ms = KF_MAX(client->grace_until_ms, event->at_ms);
        kf_own_resume(member);
    }
}

void kf_process_on_event(const struct kf_model *model, const struct kf_event *event, int64_t pid)
{
    for (size_t g = 0; g < model->groups.count; g++) {
        const struct kf_group *group = model->groups.items[g];
        for (size_t i = 0; i < group->members.count; i++)
            if (group->members.items[i]->client)
                on_for(group->members.items[i], event, pid);
    }
}
