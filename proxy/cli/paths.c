#include "cli/paths.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/nearest.h"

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

char *kf_find_program(const char *name, struct kf_error *error)
{
    if (strchr(name, '/')) {
        if (is_runnable(name))
            return check_interpreter(name, error) ? kf_strdup(name) : NULL;
        const char *cause = is_directory(name) ? "it is a directory" : strerror(errno);
        kf_error_set(error, "cannot run %s: %s%s", name, cause, cure_for_command(name));
        return NULL;
    }
    const char *search_path = getenv("PATH");
    char *directories = kf_strdup(search_path ? search_path : "/usr/bin:/bin");
    char *found = NULL;
    for (char *rest = directories, *directory; !found && (directory = strsep(&rest, ":"));) {
        char *path = kf_format("%s/%s", *directory ? directory : ".", name);
        if (is_runnable(path))
            found = path;
        else
            free(path);
    }
    free(directories);
    if (!found)
        kf_error_set(error, "cannot run %s: command not found%s", name, cure_for_command(name));
    return found;
}

static char *find_own_path(const char *program)
{
    char *path = NULL;
#ifdef HAVE_PROCFS
    path = realpath("/proc/self/exe", NULL);
#endif
    struct kf_error unused;
    char *found = path ? NULL : kf_find_program(program, &unused);
    if (found)
        path = realpath(found, NULL);
    free(found);
    return path ? path : kf_strdup(program);
}

char *kf_data_path(const char *program, const char *relative)
{
    static const char *const beside_program[] = {"share/kafault", "../share/kafault"};
    char *own_path = find_own_path(program);
    const char *own_directory = dirname(own_path);
    char *path = NULL;
    for (size_t i = 0; !path && i < KF_COUNT(beside_program); i++) {
        char *directory = kf_format("%s/%s", own_directory, beside_program[i]);
        if (is_directory(directory))
            path = kf_format("%s/%s", directory, relative);
        free(directory);
    }
    free(own_path);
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

kf_names kf_scenario_names(const char *program)
{
    kf_names names = {0};
    char *path = kf_data_path(program, "scripts");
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

char *kf_find_script(const char *program, const char *name, struct kf_error *error)
{
    bool is_readable = access(name, R_OK) == 0;
    if (is_readable && !is_directory(name))
        return kf_strdup(name);
    if (strchr(name, '/') || stem_length(name)) {
        kf_error_set(error, "cannot read the script %s: %s", name,
                     is_readable ? "it is a directory" : strerror(errno));
        return NULL;
    }
    kf_names names = kf_scenario_names(program);
    int index = kf_choose(name, (const char *const *)names.items, names.count, "scenario", error);
    kf_names_free(&names);
    if (index < 0)
        return NULL;
    char *relative = kf_format("scripts/%s.lua", name);
    char *path = kf_data_path(program, relative);
    free(relative);
    return path;
}

void kf_names_free(kf_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
}
