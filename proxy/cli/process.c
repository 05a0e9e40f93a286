#include "cli/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "cli/signals.h"

static struct rlimit original_file_limit;

void kf_process_prepare(void)
{
    if (getrlimit(RLIMIT_NOFILE, &original_file_limit) == 0)
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){original_file_limit.rlim_max, original_file_limit.rlim_max});
#ifdef __linux__
    prctl(PR_SET_CHILD_SUBREAPER, 1);
#endif
}

/* Returns only if the exec fails. */
static void become(const struct kf_spawn *spawn, const sigset_t *mask)
{
    kf_signals_restore();
    sigprocmask(SIG_SETMASK, mask, NULL);
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGTERM);
#endif
    if (spawn->detached)
        setsid();
    if ((spawn->input && dup2(spawn->input, STDIN_FILENO) < 0) ||
        (spawn->output && dup2(spawn->output, STDOUT_FILENO) < 0))
        return;
    if (original_file_limit.rlim_cur)
        setrlimit(RLIMIT_NOFILE, &original_file_limit);
    execvp(spawn->arguments[0], spawn->arguments);
}

pid_t kf_spawn(const struct kf_spawn *spawn, struct kf_error *error)
{
    /* A successful exec closes this pipe; a failed one writes the cause to it. */
    int report[2];
    if (pipe(report) != 0) {
        kf_error_set(error, "cannot run %s: %s", spawn->arguments[0], strerror(errno));
        return -1;
    }
    fcntl(report[0], F_SETFD, FD_CLOEXEC);
    fcntl(report[1], F_SETFD, FD_CLOEXEC);
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    int cause = errno;
    if (pid == 0) {
        become(spawn, &before);
        cause = errno;
        _exit(write(report[1], &cause, sizeof cause) < 0 ? 126 : 127);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(report[1]);
    if (pid > 0 && read(report[0], &cause, sizeof cause) == sizeof cause) {
        waitpid(pid, NULL, 0);
        pid = -1;
    }
    close(report[0]);
    if (pid < 0)
        kf_error_set(error, "cannot run %s: %s", spawn->arguments[0], strerror(cause));
    return pid;
}

struct process {
    pid_t pid, parent;
    bool is_zombie;
};

/* The line is "PID (NAME) STATE PARENT …", where the name may hold anything. */
static bool read_process(const char *number, struct process *process)
{
    char path[300];
    char line[512];
    snprintf(path, sizeof path, "/proc/%s/stat", number);
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    line[fread(line, 1, sizeof line - 1, file)] = '\0';
    fclose(file);
    const char *name_end = strrchr(line, ')');
    if (!name_end || strlen(name_end) < strlen(") S 1"))
        return false;
    *process = (struct process){(pid_t)strtol(line, NULL, 10),
                                (pid_t)strtol(name_end + 4, NULL, 10), name_end[2] == 'Z'};
    return true;
}

int kf_signal_descendants(int number, pid_t spared)
{
    DIR *directory = opendir("/proc");
    if (!directory)
        return -1;
    KF_VEC(struct process) all = {0};
    struct process process;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9' &&
            read_process(entry->d_name, &process))
            KF_PUSH(&all, process);
    closedir(directory);

    KF_VEC(pid_t) family = {0};
    int living = 0;
    KF_PUSH(&family, getpid());
    for (size_t at = 0; at < family.count && at <= all.count; at++) {
        for (size_t i = 0; i < all.count; i++) {
            if (all.items[i].parent != family.items[at] || all.items[i].pid == spared)
                continue;
            KF_PUSH(&family, all.items[i].pid);
            living += kill(all.items[i].pid, number) == 0 && !all.items[i].is_zombie;
        }
    }
    free(family.items);
    free(all.items);
    return living;
}

static bool read_living_process(pid_t pid, struct process *process)
{
    char number[24];
    snprintf(number, sizeof number, "%ld", (long)pid);
    return read_process(number, process) && !process->is_zombie;
}

pid_t kf_child_above(pid_t pid)
{
    struct process process;
    if (!read_living_process(pid, &process))
        return -1;
    while (process.parent != getpid())
        if (!read_living_process(process.parent, &process))
            return 0;
    return process.pid;
}

char *kf_process_variable(pid_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/environ", (long)pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *entry = NULL;
    char *value = NULL;
    size_t capacity = 0;
    size_t length = strlen(name);
    while (!value && getdelim(&entry, &capacity, '\0', file) > 0)
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            value = kf_strdup(entry + length + 1);
    free(entry);
    fclose(file);
    return value;
}
