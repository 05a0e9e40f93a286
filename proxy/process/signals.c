#include "process/signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "process/pipe.h"

/* The last two only make a failed write return its error, and are not passed on. */
static const int CAUGHT[] = {SIGINT,  SIGTERM, SIGHUP,  SIGQUIT, SIGUSR1,
                             SIGUSR2, SIGCHLD, SIGPIPE, SIGXFSZ};

static struct {
    int pipe[2];
    struct event *readable;
    kf_signal_handler *handler;
    void *context;
    struct sigaction before[KF_COUNT(CAUGHT)];
} catcher;

/* libevent's own signal events do not tell who sent a signal. */
static void on_signal(int number, siginfo_t *info, void *unused)
{
    (void)unused;
    int saved = errno;
    char message[2] = {(char)number, (char)(info->si_pid == 0 && info->si_code != SI_USER)};
    if (number != SIGPIPE && number != SIGXFSZ) {
        ssize_t ignored = write(catcher.pipe[1], message, sizeof message);
        (void)ignored;
    }
    errno = saved;
}

static void on_readable(evutil_socket_t fd, short what, void *unused)
{
    (void)what;
    (void)unused;
    for (char message[2]; read(fd, message, sizeof message) == sizeof message;)
        catcher.handler(catcher.context, message[0], message[1]);
}

bool kf_signals_catch(struct event_base *base, kf_signal_handler *handler, void *context,
                      struct kf_error *error)
{
    if (!kf_pipe(catcher.pipe, error))
        return false;
    evutil_make_socket_nonblocking(catcher.pipe[0]);
    evutil_make_socket_nonblocking(catcher.pipe[1]);
    catcher.handler = handler;
    catcher.context = context;
    catcher.readable =
        kf_must(event_new(base, catcher.pipe[0], EV_READ | EV_PERSIST, on_readable, NULL));
    event_add(catcher.readable, NULL);

    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP};
    /* Otherwise a SIGCHLD would overtake the signal that ended the child. */
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < KF_COUNT(CAUGHT); i++) {
        sigaction(CAUGHT[i], NULL, &catcher.before[i]);
        bool under_nohup = CAUGHT[i] == SIGHUP && catcher.before[i].sa_handler == SIG_IGN;
        if (!under_nohup)
            sigaction(CAUGHT[i], &action, NULL);
    }
    return true;
}

void kf_signals_restore(void)
{
    for (size_t i = 0; catcher.readable && i < KF_COUNT(CAUGHT); i++)
        sigaction(CAUGHT[i], &catcher.before[i], NULL);
}

void kf_signals_free(void)
{
    if (!catcher.readable)
        return;
    kf_signals_restore();
    event_free(catcher.readable);
    close(catcher.pipe[0]);
    close(catcher.pipe[1]);
    catcher.readable = NULL;
}
