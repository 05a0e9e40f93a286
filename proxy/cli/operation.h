/* What an operator does to a proxy that is serving: disarm it, reload it, and drain it. */
#ifndef KF_CLI_OPERATION_H
#define KF_CLI_OPERATION_H

#include "cli/session.h"

/* Stops every script and undoes every fault. The context is the session. */
void kf_session_disarm(void *context, const char *why);
/* Starts the timers of --abort-if-paused and --history. */
void kf_session_watch(struct kf_session *session);
/* Reads the certificates, the token and the script again. What is bad stays as it was. */
void kf_session_reload(struct kf_session *session);
/* Disarms it, and relays until the clients have gone, --drain is over or `*hurry` is set. */
void kf_session_drain(struct kf_session *session, const bool *hurry);

#endif
