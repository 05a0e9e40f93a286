/* Processes that crashed, were ended or were started, as steps that do the same to the command's.
 */
#ifndef KF_REPLAY_PROCESSES_H
#define KF_REPLAY_PROCESSES_H

#include "base/set.h"
#include "replay/steps.h"

/* Takes every event, before the model has it. */
void kf_processes_on_event(struct kf_scan *scan, const struct kf_event *event);
/* Takes a call after the model has it. `sender` may be NULL. */
void kf_processes_on_call(struct kf_scan *scan, const struct kf_event *event,
                          const struct kf_member *sender);
/* Adds the steps for the group's processes, and counts its instances. */
void kf_processes_add_steps(struct kf_scan *scan, const struct kf_group *group);
/* The groups that have a member in one of this group's processes. The caller frees the set. */
struct kf_set kf_groups_sharing_process(const struct kf_scan *scan, const struct kf_group *group);
void kf_processes_free(struct kf_scan *scan);

#endif
