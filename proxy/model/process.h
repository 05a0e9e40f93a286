/* What happens to a whole process, and so to every member in it. */
#ifndef KF_MODEL_PROCESS_H
#define KF_MODEL_PROCESS_H

#include "model/model.h"

/* Takes the process's end, or a signal's hit or end. The last needs no `pid`. */
void kf_process_on_event(const struct kf_model *model, const struct kf_event *event, int64_t pid);

#endif
