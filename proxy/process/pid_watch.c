#include "process/pid_watch.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void kf_pid_watch_add(struct kf_pid_watch *pid_watch, int64_t pid)
{
    for (size_t i = 0; i < pid_watch->pids.count; i++)
        if (pid_watch->pids.items[i] == pid)
            return;
    if (pid > 0)
        KF_PUSH(&pid_watch->pids, pid);
}

/* A signal would still reach one that has ended and waits for its parent. */
static bool runs(int64_t pid)
{
    char text[128];
    snprintf(text, sizeof text, "/proc/%" PRId64 "/stat", pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return errno != ENOENT;
    const char *after_name = fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
    fclose(file);
    return after_name && strncmp(after_name, ") Z", 3) != 0;
}

void kf_pid_watch_poll(struct kf_pid_watch *pid_watch, const struct kf_event_bus *bus)
{
    for (size_t i = pid_watch->pids.count; i-- > 0;) {
        int64_t pid = pid_watch->pids.items[i];
        if (runs(pid))
            continue;
        KF_SWAP_REMOVE(&pid_watch->pids, i);
        kf_bus_emit(bus, &(struct kf_event){KF_EVENT_GONE, .gone = {pid}});
    }
}

void kf_pid_watch_free(struct kf_pid_watch *pid_watch)
{
    free(pid_watch->pids.items);
}
