#include "process/peer_process.h"

struct kf_peer_ends kf_peer_ends_of(int fd)
{
    struct kf_peer_ends ends = {0};
    if (getpeername(fd, (struct sockaddr *)&ends.peer, &(socklen_t){sizeof ends.peer}) ||
        getsockname(fd, (struct sockaddr *)&ends.own, &(socklen_t){sizeof ends.own}))
        return (struct kf_peer_ends){0};
    return ends;
}

#ifndef HAVE_LINUX_SOCK_DIAG_H

bool kf_peer_is_other_user(int fd)
{
    (void)fd;
    return false;
}

int kf_peer_pid(struct kf_peer_finder *finder, const struct kf_peer_ends *ends)
{
    (void)finder;
    (void)ends;
    return -1;
}

#else

#include <dirent.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { NEARBY_DESCRIPTORS = 4 };

/* `inode` is 0 if there is none, or no process has it open any more. */
struct peer_socket {
    unsigned long inode;
    uid_t user;
};

/* One end of the connection, in network order. IPv4 that reached an IPv6 socket is IPv4 here. */
struct end {
    uint8_t family;
    uint16_t port;
    uint32_t address[4];
};

static struct end end_of(const struct sockaddr_storage *storage)
{
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    memcpy(&v4, storage, sizeof v4);
    memcpy(&v6, storage, sizeof v6);
    if (storage->ss_family == AF_INET)
        return (struct end){AF_INET, v4.sin_port, {v4.sin_addr.s_addr}};
    struct end end = {AF_INET6, v6.sin6_port};
    memcpy(end.address, &v6.sin6_addr, sizeof end.address);
    if (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr))
        return (struct end){AF_INET, end.port, {end.address[3]}};
    return end;
}

/* Returns false if the kernel has no such service.  */
static bool ask_kernel(const struct end *peer, const struct end *own, struct peer_socket *found)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof request,
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST},
        {.sdiag_family = peer->family,
         .sdiag_protocol = IPPROTO_TCP,
         .idiag_states = ~0U,
         .id = {peer->port, own->port, .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}},
    };
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply = {0};
    memcpy(request.body.id.idiag_src, peer->address, sizeof peer->address);
    memcpy(request.body.id.idiag_dst, own->address, sizeof own->address);
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    bool answered = send(fd, &request, sizeof request, 0) > 0 &&
                    recv(fd, &reply, sizeof reply, MSG_DONTWAIT) > 0;
    close(fd);
    /* A listening socket on the peer's port matches too, and has no port at its other end. */
    if (answered && reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && reply.body.id.idiag_dport)
        *found = (struct peer_socket){reply.body.idiag_inode, reply.body.idiag_uid};
    return answered && (reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY ||
                        memcmp(peer->address, own->address, sizeof own->address) != 0);
}

/* Much slower, for kernels and sandboxes without socket diagnostics. */
static bool search_table(const char *path, const struct end *peer, const struct end *own,
                         struct peer_socket *found)
{
    enum { USER_COLUMN = 7, INODE_COLUMN = 9 };
    FILE *table = fopen(path, "re");
    int last = peer->family == AF_INET ? 0 : 3;
    char from[16];
    char to[16];
    char line[256];
    bool has_sockets = false;
    snprintf(from, sizeof from, "%08X:%04X", peer->address[last], ntohs(peer->port));
    snprintf(to, sizeof to, "%08X:%04X", own->address[last], ntohs(own->port));
    while (table && !found->inode && fgets(line, sizeof line, table)) {
        char *columns[INODE_COLUMN + 1] = {0};
        char *rest = NULL;
        for (int i = 0; i <= INODE_COLUMN; i++)
            columns[i] = strtok_r(i ? NULL : line, " ", &rest);
        has_sockets |= columns[INODE_COLUMN] && strchr(columns[1], ':');
        if (columns[INODE_COLUMN] && strstr(columns[1], from) && strstr(columns[2], to))
            *found = (struct peer_socket){strtoul(columns[INODE_COLUMN], NULL, 10),
                                          (uid_t)strtoul(columns[USER_COLUMN], NULL, 10)};
    }
    if (table)
        fclose(table);
    return has_sockets;
}

/* Returns whether the system can tell. */
static bool find_peer_socket(const struct kf_peer_ends *ends, struct peer_socket *found)
{
    if (!ends->peer.ss_family)
        return true;
    struct end peer = end_of(&ends->peer);
    struct end own = end_of(&ends->own);
    if (ask_kernel(&peer, &own, found))
        return true;
    bool can_tell = search_table("/proc/net/tcp", &peer, &own, found);
    return search_table("/proc/net/tcp6", &peer, &own, found) || can_tell;
}

bool kf_peer_is_other_user(int fd)
{
    struct peer_socket peer = {0};
    struct kf_peer_ends ends = kf_peer_ends_of(fd);
    return find_peer_socket(&ends, &peer) &&
           (!peer.inode || (peer.user != 0 && peer.user != geteuid()));
}

static bool descriptor_is(int pid, int fd, const char *wanted)
{
    char path[64];
    char target[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, fd);
    ssize_t size = readlink(path, target, sizeof target);
    return size == (ssize_t)strlen(wanted) && memcmp(target, wanted, (size_t)size) == 0;
}

static int next_number(DIR *directory)
{
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9')
            return (int)strtol(entry->d_name, NULL, 10);
    return -1;
}

/* A process's next socket usually has the number of its last, or a little more. */
static int guess(struct kf_peer_finder *finder, const char *wanted)
{
    for (size_t i = 0; i < KF_RECENT_PROCESSES && finder->recent[i].pid; i++) {
        struct kf_recent_process *process = &finder->recent[i];
        for (int fd = process->last_fd; fd <= process->last_fd + NEARBY_DESCRIPTORS; fd++) {
            if (descriptor_is(process->pid, fd, wanted)) {
                process->last_fd = fd;
                return process->pid;
            }
        }
    }
    return -1;
}

static void remember(struct kf_peer_finder *finder, struct kf_recent_process process)
{
    size_t slot = 0;
    while (slot < KF_RECENT_PROCESSES && finder->recent[slot].pid != process.pid)
        slot++;
    finder->recent[slot < KF_RECENT_PROCESSES ? slot : finder->next_slot++ % KF_RECENT_PROCESSES] =
        process;
}

static bool has_socket(struct kf_peer_finder *finder, int pid, const char *wanted)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", pid);
    /* The parent is the proxy, which has many. */
    DIR *descriptors = pid == getppid() ? NULL : opendir(path);
    int fd = next_number(descriptors);
    while (fd >= 0 && !descriptor_is(pid, fd, wanted))
        fd = next_number(descriptors);
    if (descriptors)
        closedir(descriptors);
    if (fd >= 0)
        remember(finder, (struct kf_recent_process){pid, fd});
    return fd >= 0;
}

int kf_peer_pid(struct kf_peer_finder *finder, const struct kf_peer_ends *ends)
{
    struct peer_socket peer = {0};
    find_peer_socket(ends, &peer);
    if (!peer.inode || (geteuid() != 0 && peer.user != geteuid()))
        return -1;
    char wanted[32];
    snprintf(wanted, sizeof wanted, "socket:[%lu]", peer.inode);
    int pid = guess(finder, wanted);
    for (size_t i = 0; pid < 0 && i < KF_RECENT_PROCESSES && finder->recent[i].pid; i++)
        if (has_socket(finder, finder->recent[i].pid, wanted))
            pid = finder->recent[i].pid;
    if (pid >= 0)
        return pid;
    DIR *processes = opendir("/proc");
    do
        pid = next_number(processes);
    while (pid >= 0 && !has_socket(finder, pid, wanted));
    if (processes)
        closedir(processes);
    return pid;
}

#endif
