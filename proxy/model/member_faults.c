#include "model/member_faults.h"

#include "base/text.h"
#include "model/ownership.h"

static struct kf_member *member_of_fault(const struct kf_model *model, const struct kf_event *event)
{
    const struct kf_group *group = kf_model_group(model, event->fault.group);
    if (!group || !event->fault.member)
        return NULL;
    /* Readers may commit under the id of a group that they are not in. */
    const struct kf_group *readers = kf_map_get(&model->readers_by_id, kf_text_key(group->id));
    if (readers && !kf_group_registration(group, event->fault.member_id) &&
        kf_group_registration(readers, event->fault.member_id))
        group = readers;
    /* Where recordings are merged, a name may be another member's than it was in its own. */
    const struct kf_registration *registration =
        kf_group_registration(group, event->fault.member_id);
    return registration ? registration->member
                        : kf_map_get(&group->members_by_name, kf_text_key(event->fault.member));
}

static void note_touch(struct kf_member *member, const struct kf_event *event)
{
    member->faults.last = event->fault.id;
    member->faults.last_ms = member->group->fault_ms = event->at_ms;
    member->group->fault = event->fault.id;
}

static void recover(const struct kf_member *member, int64_t unable_since_ms)
{

    kf_observe((struct kf_observation){KF_OBSERVED_RECOVERY, member->group, member,
                                       .at_ms = unable_since_ms});
}

/* Only a STOP lasts: any other signal's fault ends as soon as it has hit. */
static void on_process_event(struct kf_member *member, const struct kf_event *event, int64_t pid)
{
    bool is_in_process = pid > 0 && member->client->pid == pid;
    if (event->type == KF_EVENT_GONE && is_in_process) {
        member->client->has_ended = true;
        kf_own_pause(member, event->at_ms);
    } else if (event->type == KF_EVENT_HIT && is_in_process) {
        member->faults.freeze = member->faults.freeze ? member->faults.freeze : event->fault.id;
        member->faults.is_told_to_end |= event->fault.id == member->group->model->ending_signal;
        note_touch(member, event);
        kf_own_pause(member, event->at_ms);
    } else if (event->type == KF_EVENT_FAULT_END && member->faults.freeze == event->fault.id) {
        member->faults.freeze = 0;
        recover(member, event->at_ms);
    }
}

void kf_members_on_process_event(const struct kf_model *model, const struct kf_event *event,
                                 int64_t pid)
{
    for (size_t g = 0; kf_group_or_readers(model, g); g++) {
        const struct kf_group *group = kf_group_or_readers(model, g);
        for (size_t i = 0; i < group->members.count; i++)
            if (group->members.items[i]->client)
                on_process_event(group->members.items[i], event, pid);
    }
}

static void on_kill_event(struct kf_member *member, const struct kf_event *event)
{
    struct kf_member_kill *kill = member->faults.kills.items;
    size_t later = member->faults.kills.count;
    for (; later && kill->fault != event->fault.id; later--)
        kill++;
    if (event->type == KF_EVENT_FAULT && !later) {
        KF_PUSH(&member->faults.kills, (struct kf_member_kill){event->fault.id, event->at_ms});
    } else if (event->type == KF_EVENT_HIT && later) {
        kill->has_hit = true;
        kf_own_pause(member, event->at_ms);
    } else if (event->type == KF_EVENT_FAULT_END && later) {
        int64_t since_ms = kill->since_ms;
        memmove(kill, kill + 1, (later - 1) * sizeof *kill);
        member->faults.kills.count--;
        recover(member, since_ms);
    }
}

/* A fault event that names a member is a kill choosing its victim. The first hit cuts it off. */
void kf_members_on_fault(const struct kf_model *model, const struct kf_event *event)
{
    struct kf_member *member = member_of_fault(model, event);
    if (kf_text_equal(event->fault.action, KF_ACTION_SIGNAL))
        kf_members_on_process_event(model, event,
                                    member && member->client ? member->client->pid : KF_UNKNOWN);
    if (!member || kf_text_equal(event->fault.action, KF_ACTION_COUNT))
        return;
    member->group->disturbed_ms = event->at_ms;
    bool is_kill = kf_text_equal(event->fault.action, KF_ACTION_KILL);
    if (!is_kill || event->type != KF_EVENT_FAULT)
        note_touch(member, event);
    if (is_kill)
        on_kill_event(member, event);
}
