/* Threads, for work that may block. */
#ifndef KF_RECORDING_THREAD_H
#define KF_RECORDING_THREAD_H

#include <stdbool.h>

/* No one joins it, and it takes no signals: those are the loop's. */
bool kf_thread_start(void *(*run)(void *context), void *context);

#endif
