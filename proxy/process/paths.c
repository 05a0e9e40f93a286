#include "process/paths.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/nearest.h"
#include "process/spawn.h"

enum { LONGEST_FIRST_LINE = 256 };

static bool is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool is_runnable(const char *path)
{
    return access(path, X_OK) == 0 && !is_directory(path);
}

/* The system would only say "No such file or directory", of a file that is plainly there. */
static bool check_interpreter(const char *path, struct kf_error *error)
{
    char line[LONGEST_FIRST_LINE] = "";
    FILE *file = fopen(path, "r");
    bool is_script = file && fgets(line, sizeof line, file) && strncmp(line, "#!", 2) == 0;
    if (file)
        fclose(file);
    if (!is_script)
        return true;
    if (strstr(line, "\r\n"))
        return KF_FAIL(error, "cannot run %s: it has Windows line endings; save it with LF", path);
    char *interpreter = line + 2 + strspn(line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = '\0';
    return !*interpreter || access(interpreter, F_OK) == 0 ||
           KF_FAIL(error, "cannot run %s: its first line names %s, which is not there", path,
                   interpreter);
}

static const char *cure_for_command(const char *name)
{
    if (is_runnable(name))
        return "; write ./ before a program in this directory";
    if (access(name, F_OK) == 0)
        return is_directory(name) ? "" : "; make it executable with chmod +x";
    return strchr(name, ' ') ? "; give the command and its arguments without quotes" : "";
}

/* The shell looks as execvp will. Where there is no shell, execvp alone will tell. */
static bool is_on_path(const char *name)
{
    char *arguments[] = {"/bin/sh", "-c", "command -v -- \"$0\" >/dev/null", (char *)name, NULL};
    struct kf_error unused;
    int status = 0;
    pid_t pid = kf_spawn(&(struct kf_spawn){arguments}, &unused);
    return pid < 0 || waitpid(pid, &status, 0) < 0 || status == 0;
}

bool kf_check_program(const char *name, struct kf_error *error)
{
    if (!strchr(name, '/'))
        return is_on_path(name) ||
               KF_FAIL(error, "cannot run %s: command not found%s", name, cure_for_command(name));
    if (is_runnable(name))
        return check_interpreter(name, error);
    const char *cause = is_directory(name) ? "it is a directory" : strerror(errno);
    return KF_FAIL(error, "cannot run %s: %s%s", name, cause, cure_for_command(name));
}

static const char *own_name;

void kf_paths_set_program(const char *name)
{
    own_name = name;
}

char *kf_program_beside(const char *name)
{
    char *own_path = realpath("/proc/self/exe", NULL);
    if (!own_path)
        own_path = realpath(own_name, NULL);
    char *path = own_path ? kf_format("%s/%s", dirname(own_path), name) : kf_strdup(name);
    free(own_path);
    return path;
}

char *kf_data_path(const char *relative)
{
    static const char *const beside_program[] = {"share/kafault", "../share/kafault"};
    char *own_directory = kf_program_beside("");
    char *path = NULL;
    for (size_t i = 0; !path && i < KF_COUNT(beside_program); i++) {
        char *directory = kf_format("%s%s", own_directory, beside_program[i]);
        if (is_directory(directory))
            path = kf_format("%s/%s", directory, relative);
        free(directory);
    }
    free(own_directory);
    return path ? path : kf_format("%s/%s", KF_DATA_DIRECTORY, relative);
}

static size_t stem_length(const char *name)
{
    size_t length = strlen(name);
    size_t suffix = strlen(".lua");
    return length > suffix && strcmp(name + length - suffix, ".lua") == 0 ? length - suffix : 0;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

kf_names kf_scenario_names(void)
{
    kf_names names = {0};
    char *path = kf_data_path("scripts");
    DIR *directory = opendir(path);
    free(path);
    if (!directory)
        return names;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (stem_length(entry->d_name))
            KF_PUSH(&names, kf_format("%.*s", (int)stem_length(entry->d_name), entry->d_name));
    closedir(directory);
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, compare_names);
    return names;
}

char *kf_find_script(const char *name, struct kf_error *error)
{
    bool is_readable = access(name, R_OK) == 0;
    if (is_readable && !is_directory(name))
        return kf_strdup(name);
    if (strchr(name, '/') || stem_length(name)) {
        kf_error_set(error, "cannot read the script %s: %s", name,
                     is_readable ? "it is a directory" : strerror(errno));
        return NULL;
    }
    kf_names names = kf_scenario_names();
    int index = kf_choose(name, (const char *const *)names.items, names.count, "scenario", error);
    kf_names_free(&names);
    if (index < 0)
        return NULL;
    char *relative = kf_format("scripts/%s.lua", name);
    char *path = kf_data_path(relative);
    free(relative);
    return path;
}

void kf_names_free(kf_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
}
