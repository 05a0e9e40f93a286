#include "process/spawn.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef HAVE_PRCTL
#include <sys/prctl.h>
#endif

#include "process/pipe.h"
#include "process/private_hosts.h"
#include "process/process_tree.h"
#include "process/signals.h"

static struct rlimit original_file_limit;

void kf_process_prepare(void)
{
    /* macOS gives no hard limit, and then refuses a soft one above its own. */
    enum { MACOS_MOST_FILES = 10240 };
    const struct rlimit *limit = &original_file_limit;
    if (getrlimit(RLIMIT_NOFILE, &original_file_limit) == 0 &&
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit->rlim_max, limit->rlim_max}) != 0 &&
        limit->rlim_cur < MACOS_MOST_FILES)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){MACOS_MOST_FILES, limit->rlim_max});
#ifdef HAVE_PRCTL
    prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
}

void kf_process_end_with_parent(void)
{
#ifdef HAVE_PRCTL
    prctl(PR_SET_PDEATHSIG, SIGTERM);
#endif
}

extern char **environ; /* NOLINT(readability-redundant-declaration) */

/* The control port's token stays: a command that drives kafault needs it. */
static void forget_passwords(void)
{
    char **kept = environ;
    for (char **each = environ; *each; each++) {
        const char *word = strstr(*each, "_PASSWORD");
        bool is_password = strncmp(*each, "KAFAULT_", strlen("KAFAULT_")) == 0 && word &&
                           word < strchr(*each, '=');
        if (!is_password)
            *kept++ = *each;
    }
    *kept = NULL;
}

/* Returns only if the exec fails. */
static void exec_child(const struct kf_spawn *spawn, const sigset_t *mask)
{
    kf_signals_restore();
    sigprocmask(SIG_SETMASK, mask, NULL);
    if (spawn->detached) {
        kf_process_end_with_parent();
        setsid();
    }
    if ((spawn->input && dup2(spawn->input, STDIN_FILENO) < 0) ||
        (spawn->output && dup2(spawn->output, STDOUT_FILENO) < 0))
        return;
    if (spawn->hosts && !kf_private_hosts_use(spawn->hosts))
        return;
    forget_passwords();
    if (original_file_limit.rlim_cur)
        setrlimit(RLIMIT_NOFILE, &original_file_limit);
    execvp(spawn->arguments[0], spawn->arguments);
}

pid_t kf_spawn(const struct kf_spawn *spawn, struct kf_error *error)
{
    /* A successful exec closes this pipe; a failed one writes the cause to it. */
    int report[2];
    if (!kf_pipe(report, error))
        return -1;

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    int cause = errno;
    if (pid == 0) {
        exec_child(spawn, &before);
        cause = errno;
        _exit(write(report[1], &cause, sizeof cause) < 0 ? 126 : 127);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(report[1]);
    if (pid > 0 && read(report[0], &cause, sizeof cause) == sizeof cause) {
        waitpid(pid, NULL, 0);
        pid = -1;
    }
    close(report[0]);
    if (pid < 0)
        kf_error_set(error, "cannot run %s: %s", spawn->arguments[0], strerror(cause));
    return pid;
}

pid_t kf_fork_helper(struct kf_error *error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid < 0)
        kf_error_set(error, "cannot fork: %s", strerror(errno));
    if (pid > 0)
        kf_process_set_helper(pid, true);
    if (pid)
        sigprocmask(SIG_SETMASK, &before, NULL);
    return pid;
}
