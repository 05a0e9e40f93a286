/* Pipes that no command inherits. */
#ifndef KF_PROCESS_PIPE_H
#define KF_PROCESS_PIPE_H

#include "base/error.h"

KF_MUST_USE bool kf_pipe(int ends[2], struct kf_error *error);

/* For a forked copy, so that it keeps no socket or pipe open. The kept one becomes descriptor 0. */
void kf_keep_only_descriptor(int kept);

#endif
