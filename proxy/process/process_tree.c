#include "process/process_tree.h"

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

struct process {
    pid_t pid, parent;
    bool is_zombie;
};
typedef KF_VEC(struct process) process_list;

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

#ifdef HAVE_PROCFS

static process_list list_processes(void)
{
    process_list all = {0};
    struct process process;
    DIR *directory = opendir("/proc");
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9' &&
            read_process(entry->d_name, &process))
            KF_PUSH(&all, process);
    if (directory)
        closedir(directory);
    return all;
}

#else

static process_list list_processes(void)
{
    process_list all = {0};
    FILE *listing =
        popen("ps -A -o pid= -o ppid= -o state= 2>/dev/null", "r"); /* NOLINT(cert-env33-c) */
    for (char line[128], *rest; listing && fgets(line, sizeof line, listing);) {
        pid_t pid = (pid_t)strtol(line, &rest, 10);
        pid_t parent = (pid_t)strtol(rest, &rest, 10);
        KF_PUSH(&all, (struct process){pid, parent, strchr(rest, 'Z')});
    }
    if (listing)
        pclose(listing);
    return all;
}

#endif

int kf_signal_descendants(int number, pid_t spared)
{
    process_list all = list_processes();
    if (!all.count)
        return -1;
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
