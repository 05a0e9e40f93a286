/* Keeps the faults of a proxy that runs for weeks from piling up. */
#ifndef KF_FAULT_RETENTION_H
#define KF_FAULT_RETENTION_H

#include "fault/faults.h"

/* Keeps the last `most` that have ended, and any that has a reference. */
void kf_faults_forget(struct kf_faults *faults, size_t most);

#endif
