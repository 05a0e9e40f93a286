#include "process/process_tree.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

struct process {
    pid_t pid, parent;
    enum { UNREADABLE, GONE, ZOMBIE, ALIVE } state;
};
typedef KF_VEC(struct process) process_list;

/* The line is "PID (NAME) STATE PARENT …", where the name may contain anything. */
static struct process read_process(pid_t pid)
{
    char text[512];
    snprintf(text, sizeof text, "/proc/%ld/stat", (long)pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return (struct process){pid, .state = errno == ENOENT ? GONE : UNREADABLE};
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    const char *name_end = strrchr(text, ')');
    if (!name_end || strlen(name_end) < strlen(") S 1"))
        return (struct process){pid, .state = GONE};
    return (struct process){pid, (pid_t)strtol(name_end + 4, NULL, 10),
                            name_end[2] == 'Z' ? ZOMBIE : ALIVE};
}

bool kf_process_has_ended(pid_t pid)
{
    struct process process = read_process(pid);
    return process.state == GONE || process.state == ZOMBIE;
}

static process_list list_processes(void)
{
    process_list all = {0};
    DIR *directory = opendir("/proc");
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            KF_PUSH(&all, read_process((pid_t)strtol(entry->d_name, NULL, 10)));
    if (directory)
        closedir(directory);
    return all;
}

int kf_signal_descendants(int number, pid_t spared)
{
    process_list all = list_processes();
    if (!all.count)
        return -1;
    KF_VEC(pid_t) tree = {0};
    int living = 0;
    KF_PUSH(&tree, getpid());
    for (size_t at = 0; at < tree.count && at <= all.count; at++) {
        for (size_t i = 0; i < all.count; i++) {
            if (all.items[i].parent != tree.items[at] || all.items[i].pid == spared)
                continue;
            KF_PUSH(&tree, all.items[i].pid);
            living += kill(all.items[i].pid, number) == 0 && all.items[i].state == ALIVE;
        }
    }
    free(tree.items);
    free(all.items);
    return living;
}

pid_t kf_child_above(pid_t pid)
{
    struct process process = read_process(pid);
    if (process.state != ALIVE)
        return -1;
    while (process.state == ALIVE && process.parent != getpid())
        process = read_process(process.parent);
    return process.state == ALIVE ? process.pid : 0;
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
