#include "recording/thread.h"

#include <signal.h>
#include <unistd.h>

bool kf_thread_start(pthread_t *thread, void *(*run)(void *context), void *context)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool has_started = pthread_create(thread, NULL, run, context) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return has_started;
}

bool kf_thread_keep_descriptor(int fd)
{
#if defined(HAVE_PROCFS) && defined(CLOSE_RANGE_UNSHARE)
    unsigned last = fd > STDERR_FILENO ? (unsigned)fd : STDERR_FILENO;
    if (close_range(last + 1, ~0U, CLOSE_RANGE_UNSHARE) != 0)
        return false;
    if (last > STDERR_FILENO + 1)
        close_range(STDERR_FILENO + 1, last - 1, 0);
    return true;
#else
    (void)fd;
    return false;
#endif
}
