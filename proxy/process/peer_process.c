#include "process/peer_process.h"

void kf_peer_search_end(struct kf_peer_search *search)
{
    if (search->processes)
        closedir(search->processes);
    if (search->descriptors)
        closedir(search->descriptors);
    search->processes = search->descriptors = NULL;
}

#ifndef HAVE_LINUX_SOCK_DIAG_H

bool kf_peer_is_other_user(int fd)
{
    (void)fd;
    return false;
}

bool kf_peer_search_step(struct kf_peer_search *search, struct kf_peer_finder *finder, int fd)
{
    (void)finder;
    (void)fd;
    search->pid = -1;
    return true;
}

#else

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { NEARBY_DESCRIPTORS = 4, LOOKS_PER_STEP = 128 };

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
static bool find_peer_socket(int fd, struct peer_socket *found)
{
    struct sockaddr_storage peer_name = {0};
    struct sockaddr_storage own_name = {0};
    if (getpeername(fd, (struct sockaddr *)&peer_name, &(socklen_t){sizeof peer_name}) ||
        getsockname(fd, (struct sockaddr *)&own_name, &(socklen_t){sizeof own_name}))
        return true;
    struct end peer = end_of(&peer_name);
    struct end own = end_of(&own_name);
    if (ask_kernel(&peer, &own, found))
        return true;
    bool can_tell = search_table("/proc/net/tcp", &peer, &own, found);
    return search_table("/proc/net/tcp6", &peer, &own, found) || can_tell;
}

bool kf_peer_is_other_user(int fd)
{
    struct peer_socket peer = {0};
    return find_peer_socket(fd, &peer) &&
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
static bool guess(struct kf_peer_search *search, struct kf_peer_finder *finder)
{
    for (size_t i = 0; i < KF_RECENT_PROCESSES && finder->recent[i].pid; i++) {
        struct kf_recent_process *process = &finder->recent[i];
        for (int fd = process->last_fd; fd <= process->last_fd + NEARBY_DESCRIPTORS; fd++) {
            if (descriptor_is(process->pid, fd, search->wanted)) {
                process->last_fd = fd;
                search->pid = process->pid;
                return true;
            }
        }
    }
    return false;
}

static void remember(struct kf_peer_finder *finder, struct kf_recent_process process)
{
    size_t slot = 0;
    while (slot < KF_RECENT_PROCESSES && finder->recent[slot].pid != process.pid)
        slot++;
    finder->recent[slot < KF_RECENT_PROCESSES ? slot : finder->next_slot++ % KF_RECENT_PROCESSES] =
        process;
}

/* The recent ones come first. Returns false after the last. */
static bool open_next_process(struct kf_peer_search *search, const struct kf_peer_finder *finder)
{
    if (search->descriptors)
        closedir(search->descriptors);
    if (search->next_recent < KF_RECENT_PROCESSES && finder->recent[search->next_recent].pid) {
        search->pid = finder->recent[search->next_recent++].pid;
    } else {
        search->processes = search->processes ? search->processes : opendir("/proc");
        search->pid = next_number(search->processes);
    }
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", search->pid);
    search->descriptors = search->pid == getpid() ? NULL : opendir(path);
    return search->pid >= 0;
}

bool kf_peer_search_step(struct kf_peer_search *search, struct kf_peer_finder *finder, int fd)
{
    if (!search->wanted[0]) {
        struct peer_socket peer = {0};
        find_peer_socket(fd, &peer);
        unsigned long inode = geteuid() == 0 || peer.user == geteuid() ? peer.inode : 0;
        search->pid = -1;
        snprintf(search->wanted, sizeof search->wanted, "socket:[%lu]", inode);
        if (!inode || guess(search, finder))
            return true;
    }
    for (int looks = 0; looks < LOOKS_PER_STEP; looks++) {
        int each = next_number(search->descriptors);
        bool is_found = each >= 0 && descriptor_is(search->pid, each, search->wanted);
        if (is_found)
            remember(finder, (struct kf_recent_process){search->pid, each});
        if (is_found || (each < 0 && !open_next_process(search, finder))) {
            kf_peer_search_end(search);
            return true;
        }
    }
    return false;
}

#endif
