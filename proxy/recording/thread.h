/* Threads, for work that may block. */
#ifndef KF_RECORDING_THREAD_H
#define KF_RECORDING_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* It takes no signals: those are the loop's. */
bool kf_thread_start(pthread_t *thread, void *(*run)(void *context), void *context);

#endif
