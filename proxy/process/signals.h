/* Signals, delivered on the event loop. A process has one such catcher at most. */
#ifndef KF_PROCESS_SIGNALS_H
#define KF_PROCESS_SIGNALS_H

#include <event2/event.h>

#include "base/error.h"

/* `from_terminal` tells that the whole process group got it, as with Ctrl-C. */
typedef void kf_signal_handler(void *context, int number, bool from_terminal);

KF_MUST_USE bool kf_signals_catch(struct event_base *base, kf_signal_handler *handler,
                                  void *context, struct kf_error *error);
/* For a child between fork and exec: signals are again as kafault found them. */
void kf_signals_restore(void);
void kf_signals_free(void);

#endif
