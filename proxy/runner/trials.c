#include "runner/trials.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/pipe.h"
#include "process/signals.h"
#include "process/spawn.h"
#include "runner/console.h"
#include "runner/output.h"
#include "runner/run.h"

static void signal_all(const struct kf_trials *trials, int number)
{
    for (size_t i = 0; i < trials->running.count; i++)
        kill(trials->running.items[i].pid, number);
}

static void on_signal(void *context, int number, bool from_terminal)
{
    struct kf_trials *trials = context;
    if (number == SIGCHLD || number == SIGUSR1 || number == SIGUSR2)
        return;
    trials->interrupted = true;
    /* A run takes a signal that it has just had from elsewhere for the same one. */
    (void)from_terminal;
    signal_all(trials, number == SIGQUIT ? SIGTERM : number);
    event_base_loopbreak(trials->base);
}

bool kf_trials_open(struct kf_trials *trials, struct kf_options *options, struct kf_error *error)
{
    trials->base = kf_must(event_base_new());
    bool is_open = kf_signals_catch(trials->base, on_signal, trials, error) &&
                   kf_options_start_cluster(options, &trials->cluster, trials->base, error);
    return trials->interrupted ? KF_FAIL(error, "interrupted before the first run") : is_open;
}

static void become_run(struct kf_trials *trials, struct kf_options *options, int log,
                       int failure_fd, const sigset_t *mask)
{
    kf_process_end_with_parent();
    /* Until this, the two processes share one set of watched descriptors. */
    event_reinit(trials->base);
    kf_signals_free();
    event_base_free(trials->base);
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (log >= 0 && (dup2(log, STDOUT_FILENO) < 0 || dup2(log, STDERR_FILENO) < 0 ||
                     dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO) < 0))
        _exit(KF_EXIT_ERROR);
    struct kf_error failure;
    options->is_trial = true;
    enum kf_exit status = kf_run(options, &failure);
    if (kf_console_failure())
        kf_write_failure(options, kf_console_failure());
    if (status == KF_EXIT_ERROR)
        dprintf(failure_fd, "%s", failure.message);
    _exit((int)status);
}

pid_t kf_trials_start(struct kf_trials *trials, struct kf_options options, const char *log,
                      struct kf_error *error)
{
    int fd = log ? open(log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666) : -1;
    if (log && fd < 0) {
        kf_error_set(error, "cannot write %s: %s", log, strerror(errno));
        return -1;
    }
    int failure[2];
    if (!kf_pipe(failure, error)) {
        if (fd >= 0)
            close(fd);
        return -1;
    }
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    fflush(NULL);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        become_run(trials, &options, fd, failure[1], &before);
    close(failure[1]);
    if (pid < 0) {
        kf_error_set(error, "cannot start a run: %s", strerror(errno));
        close(failure[0]);
    } else {
        KF_PUSH(&trials->running, (struct kf_trial){pid, failure[0]});
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (fd >= 0)
        close(fd);
    return pid;
}

pid_t kf_trials_wait(struct kf_trials *trials, enum kf_exit *status, struct kf_error *failure)
{
    for (;;) {
        /* A run that a signal has ended must not be taken for one that ended by itself. */
        event_base_loop(trials->base, EVLOOP_NONBLOCK);
        for (size_t i = 0; i < trials->running.count; i++) {
            pid_t pid = trials->running.items[i].pid;
            int raw;
            if (waitpid(pid, &raw, WNOHANG) != pid)
                continue;
            int fd = trials->running.items[i].failure_fd;
            evutil_make_socket_nonblocking(fd);
            ssize_t size = read(fd, failure->message, sizeof failure->message - 1);
            failure->message[KF_MAX(size, 0)] = '\0';
            close(fd);
            KF_SWAP_REMOVE(&trials->running, i);
            bool is_verdict = WIFEXITED(raw) && WEXITSTATUS(raw) <= KF_EXIT_UNTESTED;
            *status = is_verdict ? (enum kf_exit)WEXITSTATUS(raw) : KF_EXIT_ERROR;
            return pid;
        }
        event_base_loop(trials->base, EVLOOP_ONCE);
    }
}

void kf_trials_close(struct kf_trials *trials)
{
    if (!trials->interrupted)
        signal_all(trials, SIGTERM);
    for (enum kf_exit status; trials->running.count;)
        kf_trials_wait(trials, &status, &(struct kf_error){""});
    kf_local_cluster_stop(&trials->cluster);
    kf_signals_free();
    if (trials->base)
        event_base_free(trials->base);
    free(trials->running.items);
}
