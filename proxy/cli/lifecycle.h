/* What an operator does to a proxy that is serving: disarm it, reload it, and drain it. */
#ifndef KF_CLI_LIFECYCLE_H
#define KF_CLI_LIFECYCLE_H

#include "cli/runtime.h"

/* Stops every script and undoes every fault. The context is the session. */
void kf_runtime_disarm(void *context, const char *why);
/* Starts the timers of --abort-if-paused and --history. */
void kf_runtime_watch(struct kf_runtime *runtime);
/* Reads the certificates, the token and the script again. What is bad stays as it was. */
void kf_runtime_reload(struct kf_runtime *runtime);
/* Disarms it, and relays until the clients have gone, --drain is over or `*hurry` is set. */
void kf_runtime_drain(struct kf_runtime *runtime, const bool *hurry);

#endif
