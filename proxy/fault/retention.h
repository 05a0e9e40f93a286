/* Keeps the faults of a proxy that runs for weeks from piling up. */
#ifndef KF_FAULT_RETENTION_H
#define KF_FAULT_RETENTION_H

#include "base/set.h"
#include "fault/faults.h"

/* Keeps the last `most` that have ended, and those in `used`. */
void kf_faults_forget(struct kf_faults *faults, size_t most, struct kf_set *used);

#endif
