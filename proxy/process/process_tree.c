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
    pid_t group;
    uint64_t ignored_signals;
};
typedef KF_VEC(struct process) process_list;

/* The line is "PID (NAME) STATE PARENT …", where the name may contain anything. */
static struct process read_process(pid_t pid)
{
    enum { PARENT = 4, GROUP = 5, IGNORED_SIGNALS = 33 };
    char text[1024];
    snprintf(text, sizeof text, "/proc/%ld/stat", (long)pid);
    FILE *file = fopen(text, "re");
    if (!file)
        return (struct process){pid, .state = errno == ENOENT ? GONE : UNREADABLE};
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    char *name_end = strrchr(text, ')');
    if (!name_end || strlen(name_end) < strlen(") S 1"))
        return (struct process){pid, .state = GONE};
    uint64_t fields[IGNORED_SIGNALS + 1] = {0};
    char *at = name_end + strlen(") S");
    for (int field = PARENT; field <= IGNORED_SIGNALS; field++)
        fields[field] = strtoull(at, &at, 10);
    return (struct process){pid, (pid_t)fields[PARENT], name_end[2] == 'Z' ? ZOMBIE : ALIVE,
                            (pid_t)fields[GROUP], fields[IGNORED_SIGNALS]};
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

static kf_pids helpers;

void kf_process_set_helper(pid_t pid, bool is_helper)
{
    for (size_t i = helpers.count; i-- > 0;)
        if (helpers.items[i] == pid)
            KF_SWAP_REMOVE(&helpers, i);
    if (is_helper)
        KF_PUSH(&helpers, pid);
}

static bool is_among(const kf_pids *pids, pid_t pid)
{
    for (size_t i = 0; i < pids->count; i++)
        if (pids->items[i] == pid)
            return true;
    return false;
}

static void add_descendants(const process_list *all, kf_pids *tree)
{
    for (size_t at = 0; at < tree->count; at++)
        for (const struct process *each = all->items; each < all->items + all->count; each++)
            if (each->parent == tree->items[at] && !is_among(&helpers, each->pid) &&
                !is_among(tree, each->pid))
                KF_PUSH(tree, each->pid);
}

int kf_signal_descendants(int number, struct kf_process_filter filter)
{
    process_list all = list_processes();
    if (!all.count)
        return -1;
    kf_pids tree = {0};
    int living = 0;
    KF_PUSH(&tree, getpid());
    add_descendants(&all, &tree);
    for (const struct process *each = all.items; each < all.items + all.count; each++)
        if (each->pid != getpid() && (!filter.not_in_group || each->group != filter.not_in_group) &&
            is_among(&tree, each->pid) &&
            (!filter.ignoring || each->ignored_signals >> (filter.ignoring - 1) & 1))
            living += kill(each->pid, number) == 0 && each->state == ALIVE;
    free(tree.items);
    free(all.items);
    return living;
}

kf_pids kf_processes_marked(const char *name, const char *value)
{
    process_list all = list_processes();
    kf_pids tree = {0};
    for (size_t i = 0; i < all.count; i++) {
        char *own = kf_process_variable(all.items[i].pid, name);
        if (own && strcmp(own, value) == 0)
            KF_PUSH(&tree, all.items[i].pid);
        free(own);
    }
    if (all.count)
        add_descendants(&all, &tree);
    free(all.items);
    return tree;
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
