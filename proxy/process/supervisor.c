#include "process/supervisor.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <event2/util.h>

#include "process/pipe.h"
#include "process/process_tree.h"
#include "process/spawn.h"

#define MARK "KAFAULT_RUN_ID"

enum {
    /* timeout(1) signals its child first, and then the whole group. */
    GROUP_SIGNAL_LAG_MS = 50,
    STEP_MS = 5,
    SCAN_MS = 100,
};

static bool take_pending(int number)
{
    sigset_t set;
    if (sigpending(&set) != 0 || !sigismember(&set, number))
        return false;
    sigemptyset(&set);
    sigaddset(&set, number);
    return sigwait(&set, &number) == 0;
}

static void answer_questions(const char *mark)
{
    (void)mark;
    for (char number; read(0, &number, 1) == 1;) {
        bool has_it = take_pending(number);
        for (int ms = 0; !has_it && ms < GROUP_SIGNAL_LAG_MS; ms += STEP_MS) {
            usleep(STEP_MS * 1000);
            has_it = take_pending(number);
        }
        if (write(0, &has_it, 1) != 1)
            return;
    }
}

static size_t signal_marked(const char *mark, int number)
{
    kf_pids pids = kf_processes_marked(MARK, mark);
    for (size_t i = 0; i < pids.count; i++)
        kill(pids.items[i], number);
    free(pids.items);
    return pids.count;
}

/* The socket closes when kafault dies. A run that ends well kills this helper first. */
static void clean_up(const char *mark)
{
    char nothing;
    setsid();
    if (read(0, &nothing, 1) > 0)
        return;
    signal_marked(mark, SIGTERM);
    signal_marked(mark, SIGCONT);
    for (int ms = 0; ms < 2 * KF_SHUTDOWN_GRACE_MS &&
                     signal_marked(mark, ms < KF_SHUTDOWN_GRACE_MS ? 0 : SIGKILL);
         ms += SCAN_MS)
        usleep(SCAN_MS * 1000);
}

static bool start(struct kf_helper *helper, void (*work)(const char *mark), const char *mark,
                  struct kf_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return KF_FAIL(error, "cannot make a socket: %s", strerror(errno));
    *helper = (struct kf_helper){kf_fork_helper(error), ends[0]};
    if (helper->pid == 0) {
        kf_keep_only_descriptor(ends[1]);
        work(mark);
        _exit(0);
    }
    evutil_make_socket_closeonexec(ends[0]);
    close(ends[1]);
    return helper->pid > 0;
}

bool kf_supervisor_start(struct kf_supervisor *supervisor, struct kf_error *error)
{
    uint64_t bits;
    char mark[24];
    evutil_secure_rng_get_bytes(&bits, sizeof bits);
    evutil_snprintf(mark, sizeof mark, "%016llx", (unsigned long long)bits);
    setenv(MARK, mark, true);
    return start(&supervisor->in_group, answer_questions, mark, error) &&
           start(&supervisor->cleaner, clean_up, mark, error);
}

bool kf_signal_went_to_group(const struct kf_supervisor *supervisor, int number)
{
    char byte = (char)number;
    int socket = supervisor->in_group.socket;
    return socket && write(socket, &byte, 1) == 1 && read(socket, &byte, 1) == 1 && byte;
}

static void stop(struct kf_helper *helper)
{
    if (helper->pid > 0 && waitpid(helper->pid, NULL, WNOHANG) == 0 &&
        kill(helper->pid, SIGKILL) == 0)
        waitpid(helper->pid, NULL, 0);
    if (helper->socket)
        close(helper->socket);
    *helper = (struct kf_helper){0};
}

void kf_supervisor_stop(struct kf_supervisor *supervisor)
{
    stop(&supervisor->in_group);
    stop(&supervisor->cleaner);
}
