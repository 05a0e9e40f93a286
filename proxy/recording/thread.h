/* Threads, for work that may block. */
#ifndef KF_RECORDING_THREAD_H
#define KF_RECORDING_THREAD_H

#include <pthread.h>
#include <stdbool.h>

/* It takes no signals: those are the loop's. */
bool kf_thread_start(pthread_t *thread, void *(*run)(void *context), void *context);
/*
 * Linux counts references on every read and write while threads share their descriptors, which
 * costs the relay 2% of its CPU. This gives the calling thread a table of its own, with copies of
 * the standard three and of `fd`. False if the table is still shared.
 */
bool kf_thread_keep_descriptor(int fd);

#endif
