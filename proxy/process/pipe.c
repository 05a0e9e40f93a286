#include "process/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool kf_pipe(int ends[2], struct kf_error *error)
{
#ifdef __APPLE__
    bool is_made =
        !pipe(ends) && !fcntl(ends[0], F_SETFD, FD_CLOEXEC) && !fcntl(ends[1], F_SETFD, FD_CLOEXEC);
#else
    bool is_made = pipe2(ends, O_CLOEXEC) == 0;
#endif
    return is_made || KF_FAIL(error, "cannot make a pipe: %s", strerror(errno));
}

void kf_keep_only_descriptor(int kept)
{
    dup2(kept, STDIN_FILENO);
    int first = STDIN_FILENO + 1;
#ifdef __GLIBC__
    closefrom(first);
#else
    for (int fd = first, limit = getdtablesize(); fd < limit; fd++)
        close(fd);
#endif
}
