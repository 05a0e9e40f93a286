/* Gives one process and its descendants another /etc/hosts, in a mount namespace of their own. */
#ifndef KF_PROCESS_PRIVATE_HOSTS_H
#define KF_PROCESS_PRIVATE_HOSTS_H

#include <stdbool.h>

/* For a child, before its exec. False, with `errno` set, where the system does not allow it. */
bool kf_private_hosts_use(const char *path);

/* Tries that in a child of its own. Returns 0 or an errno. */
int kf_private_hosts_try(const char *path);

#endif
