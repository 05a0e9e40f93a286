/* What an operator does to a proxy that is serving: watch it, reload it, and drain it. */
#ifndef KF_RUNNER_LIFECYCLE_H
#define KF_RUNNER_LIFECYCLE_H

#include "runner/runtime.h"

/* Starts the timers of --abort-if-paused and --history. */
void kf_runtime_watch(struct kf_runtime *runtime);
/* Reads the certificates, the token and the script again. What is bad stays as it was. */
void kf_runtime_reload(struct kf_runtime *runtime);
/* Disarms it, and relays until the clients have gone, --drain is over or `*hurry` is set. */
void kf_runtime_drain(struct kf_runtime *runtime, const bool *hurry);

#endif
