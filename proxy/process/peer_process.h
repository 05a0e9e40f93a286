/* Which process on this host is at the other end of a connection. */
#ifndef KF_PROCESS_PEER_PROCESS_H
#define KF_PROCESS_PEER_PROCESS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

enum { KF_RECENT_PROCESSES = 16 };

/* Zeroed is empty. Most connections come from a process that made one before. */
struct kf_peer_finder {
    struct kf_recent_process {
        int pid, last_fd;
    } recent[KF_RECENT_PROCESSES];
    size_t next_slot;
};

/* The addresses of a connection. */
struct kf_peer_ends {
    struct sockaddr_storage peer, own;
};

/* Zeroed if the peer has gone. */
struct kf_peer_ends kf_peer_ends_of(int fd);

/*
 * It may read all of /proc, so the loop calls peer_lookup.h instead. -1 if the peer is on another
 * host, belongs to another user, or the system does not tell.
 */
int kf_peer_pid(struct kf_peer_finder *finder, const struct kf_peer_ends *ends);

/*
 * For a peer on this host: whether it is neither our user nor root. One that has closed its socket
 * counts as that. False where the system does not tell.
 */
bool kf_peer_is_other_user(int fd);

#endif
