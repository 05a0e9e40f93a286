/* A copy of /etc/hosts in which the brokers' names lead to the proxy. */
#ifndef KF_RELAY_HOSTS_FILE_H
#define KF_RELAY_HOSTS_FILE_H

#include "base/error.h"
#include "base/text.h"
#include "process/paths.h"

/* Zeroed is closed. */
struct kf_hosts_file {
    char *path; /* in a directory of its own */
    char *address;
    kf_names names;
    /* Called when a name has been added; it may be NULL. */
    void (*on_change)(const struct kf_hosts_file *hosts);
};

/* False for an IP address, and for text that would change the meaning of the file. */
bool kf_hosts_can_list(const char *host);

KF_MUST_USE bool kf_hosts_file_open(struct kf_hosts_file *hosts, const char *address,
                                    struct kf_error *error);

/* The file is changed in place, since it may be mounted. */
KF_MUST_USE bool kf_hosts_file_add(struct kf_hosts_file *hosts, const char *name,
                                   struct kf_error *error);

/* Removes the file. */
void kf_hosts_file_free(struct kf_hosts_file *hosts);

#endif
