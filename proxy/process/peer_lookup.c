#include "process/peer_lookup.h"

#include <event2/util.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/pipe.h"
#include "process/process_tree.h"
#include "process/spawn.h"

/* It ends when the proxy's end of the socket closes. */
static void run_helper(int fd)
{
    struct kf_peer_finder finder = {0};
    struct kf_peer_ends ends;
    kf_keep_only_descriptor(fd);
    while (recv(0, &ends, sizeof ends, MSG_WAITALL) == sizeof ends) {
        int pid = kf_peer_pid(&finder, &ends);
        send(0, &pid, sizeof pid, 0);
    }
    _exit(0);
}

static void stop_helper(struct kf_peer_lookups *lookups)
{
    if (!lookups->answer)
        return;
    int fd = event_get_fd(lookups->answer);
    event_free(lookups->answer);
    lookups->answer = NULL;
    close(fd);
    if (waitpid(lookups->helper, NULL, WNOHANG) == 0 && kill(lookups->helper, SIGKILL) == 0)
        waitpid(lookups->helper, NULL, 0);
    kf_process_set_helper(lookups->helper, false);
}

static void on_answer(evutil_socket_t fd, short what, void *context);

static bool start_helper(struct kf_peer_lookups *lookups)
{
    int ends[2];
    struct kf_error unused;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return false;
    lookups->helper = kf_fork_helper(&unused);
    if (lookups->helper == 0)
        run_helper(ends[1]);
    close(ends[1]);
    if (lookups->helper < 0) {
        close(ends[0]);
        return false;
    }
    evutil_make_socket_closeonexec(ends[0]);
    lookups->answer = kf_must(event_new(lookups->base, ends[0], EV_READ, on_answer, lookups));
    return true;
}

static void finish_first(struct kf_peer_lookups *lookups, int pid)
{
    struct kf_peer_lookup *lookup = lookups->first;
    lookups->first = lookup->next;
    if (lookup->found)
        lookup->found(lookup->context, pid);
    free(lookup);
}

static void ask_next(struct kf_peer_lookups *lookups)
{
    while (lookups->first && !(lookups->first->found && (lookups->answer || start_helper(lookups))))
        finish_first(lookups, -1);
    if (!lookups->first)
        return;
    /* If this fails, the helper has ended, and the answer shows it. */
    send(event_get_fd(lookups->answer), &lookups->first->ends, sizeof lookups->first->ends, 0);
    event_add(lookups->answer, NULL);
}

static void on_answer(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct kf_peer_lookups *lookups = context;
    int pid = -1;
    if (recv(fd, &pid, sizeof pid, MSG_DONTWAIT) != sizeof pid)
        stop_helper(lookups);
    finish_first(lookups, pid);
    ask_next(lookups);
}

void kf_peer_lookup_start(struct kf_peer_lookups *lookups, int fd, kf_peer_found *found,
                          void *context)
{
    struct kf_peer_lookup *lookup = kf_alloc(sizeof *lookup);
    *lookup = (struct kf_peer_lookup){NULL, kf_peer_ends_of(fd), found, context};
    *(lookups->first ? &lookups->last->next : &lookups->first) = lookup;
    lookups->last = lookup;
    if (lookups->first == lookup)
        ask_next(lookups);
}

void kf_peer_lookup_cancel(struct kf_peer_lookups *lookups, const void *context)
{
    for (struct kf_peer_lookup *each = lookups->first; each; each = each->next)
        if (each->context == context)
            each->found = NULL;
}

void kf_peer_lookups_free(struct kf_peer_lookups *lookups)
{
    stop_helper(lookups);
    while (lookups->first)
        finish_first(lookups, -1);
}
