/* Which process on this host is at the other end of a connection. */
#ifndef KF_PROCESS_PEER_PROCESS_H
#define KF_PROCESS_PEER_PROCESS_H

#include <stddef.h>
#include <stdint.h>

enum { KF_RECENT_PROCESSES = 16 };

/* Zeroed is empty. Most connections come from a process that made one before. */
struct kf_peer_finder {
    struct kf_recent_process {
        int pid, last_fd;
    } recent[KF_RECENT_PROCESSES];
    size_t next_slot;
};

/* -1 if it is on another host, belongs to another user, or the system does not tell. */
int64_t kf_peer_process(struct kf_peer_finder *finder, int fd);

#endif
