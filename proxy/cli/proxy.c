/* kafault proxy: serves until it is told to stop. */
#include <signal.h>

#include "cli/commands.h"
#include "cli/session.h"

static void on_signal(void *stopped, int number, bool from_terminal)
{
    (void)from_terminal;
    *(bool *)stopped |= number != SIGCHLD && number != SIGUSR1 && number != SIGUSR2;
}

static bool is_stopped(void *stopped)
{
    return *(bool *)stopped;
}

enum kf_exit kf_command_proxy(struct kf_options *options)
{
    bool stopped = false;
    struct kf_session session = {options, .on_signal = on_signal, .context = &stopped};
    enum kf_exit status = KF_EXIT_UNABLE;
    if (kf_session_start(&session)) {
        kf_session_wait(&session, is_stopped, 0);
        status = kf_session_finish(&session, NULL);
    }
    kf_session_free(&session);
    return status;
}
