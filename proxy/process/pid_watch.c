#include "process/pid_watch.h"

#include <stdlib.h>

#include "process/process_tree.h"

void kf_pid_watch_add(struct kf_pid_watch *pid_watch, int64_t pid)
{
    for (size_t i = 0; i < pid_watch->pids.count; i++)
        if (pid_watch->pids.items[i] == pid)
            return;
    if (pid > 0)
        KF_PUSH(&pid_watch->pids, pid);
}

void kf_pid_watch_poll(struct kf_pid_watch *pid_watch, const struct kf_event_bus *bus)
{
    for (size_t i = pid_watch->pids.count; i-- > 0;) {
        int64_t pid = pid_watch->pids.items[i];
        if (!kf_process_has_ended((pid_t)pid))
            continue;
        KF_SWAP_REMOVE(&pid_watch->pids, i);
        kf_bus_emit(bus, &(struct kf_event){KF_EVENT_GONE, .gone = {pid}});
    }
}

void kf_pid_watch_free(struct kf_pid_watch *pid_watch)
{
    free(pid_watch->pids.items);
}
