/* From options to a proxy that is serving. */
#ifndef KF_RUNNER_STARTUP_H
#define KF_RUNNER_STARTUP_H

#include "runner/runtime.h"

/* Set `options`, `on_signal` and `context`, and zero the rest. Says why, if it fails. */
KF_MUST_USE bool kf_runtime_start(struct kf_runtime *runtime);

#endif
