#include "process/private_hosts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __linux__
#include <sched.h>
#include <sys/mount.h>

static bool write_setting(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool is_written = fd >= 0 && write(fd, text, strlen(text)) > 0;
    if (fd >= 0)
        close(fd);
    return is_written;
}

/* An ordinary user may mount only in a user namespace, in which it stays who it is. */
static bool enter_user_namespace(void)
{
    char user[32];
    char group[32];
    snprintf(user, sizeof user, "%u %u 1", geteuid(), geteuid());
    snprintf(group, sizeof group, "%u %u 1", getegid(), getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_setting("/proc/self/uid_map", user) &&
           write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/gid_map", group);
}

bool kf_private_hosts_use(const char *path)
{
    /* As a slave it still sees the host's mounts, and passes none of its own back. */
    return (unshare(CLONE_NEWNS) == 0 || enter_user_namespace()) &&
           mount("none", "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
           mount(path, "/etc/hosts", NULL, MS_BIND, NULL) == 0;
}
#else
bool kf_private_hosts_use(const char *path)
{
    (void)path;
    errno = ENOSYS;
    return false;
}
#endif

int kf_private_hosts_try(const char *path)
{
    int status = 0;
    pid_t pid = fork();
    if (pid == 0)
        _exit(kf_private_hosts_use(path) ? 0 : errno);
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return errno;
    return WIFEXITED(status) ? WEXITSTATUS(status) : EPERM;
}
