/* Which process on this host is at the other end of a connection. */
#ifndef KF_PROCESS_PEER_PROCESS_H
#define KF_PROCESS_PEER_PROCESS_H

#include <dirent.h>
#include <stdbool.h>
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

/* One search through /proc, which may be long. Zeroed is not begun. */
struct kf_peer_search {
    char wanted[32]; /* what the socket's link in /proc reads; empty before the first step */
    size_t next_recent;
    DIR *processes, *descriptors;
    int pid; /* being looked through; at the end, the result */
};

/*
 * Does a bounded amount of work, and returns whether the search is over. `pid` is then -1 if the
 * peer is on another host, belongs to another user, or the system does not tell.
 */
bool kf_peer_search_step(struct kf_peer_search *search, struct kf_peer_finder *finder, int fd);
/* Repeatable. */
void kf_peer_search_end(struct kf_peer_search *search);

/*
 * For a peer on this host: whether it is neither our user nor root. One that has closed its socket
 * counts as that. False where the system does not tell.
 */
bool kf_peer_is_other_user(int fd);

#endif
