/* What kills, signals and the end of a process do to members. */
#ifndef KF_MODEL_MEMBER_FAULTS_H
#define KF_MODEL_MEMBER_FAULTS_H

#include "model/model.h"

/* Takes a fault, hit or fault-end event. */
void kf_members_on_fault(const struct kf_model *model, const struct kf_event *event);
/* Takes the end of a process, or a signal's hit or end. The last needs no `pid`. */
void kf_members_on_process_event(const struct kf_model *model, const struct kf_event *event,
                                 int64_t pid);

#endif
