#include "runner/workspace.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *kf_run_folder_make(const char *directory, struct kf_error *error)
{
    char *folder = kf_format("%s/.run-XXXXXX", directory);
    if ((mkdir(directory, 0777) == 0 || errno == EEXIST) && mkdtemp(folder)) {
        mode_t mask = umask(0);
        umask(mask);
        chmod(folder, 0777 & ~mask);
        return folder;
    }
    kf_error_set(error, "cannot write in %s: %s", directory, strerror(errno));
    free(folder);
    return NULL;
}

void kf_run_folder_remove(char *folder)
{
    static const char *const names[] = {KF_RUN_SCRIPT, KF_RUN_RECORDING, KF_RUN_OUTPUT};
    for (size_t i = 0; folder && i < KF_COUNT(names); i++) {
        char *path = kf_format("%s/%s", folder, names[i]);
        unlink(path);
        free(path);
    }
    if (folder)
        rmdir(folder);
    free(folder);
}

char *kf_run_folder_keep(char *folder, const char *directory, const char *name)
{
    for (int number = 1;; number++) {
        char *path = number == 1 ? kf_format("%s/%s", directory, name)
                                 : kf_format("%s/%s-%d", directory, name, number);
        if (rename(folder, path) == 0) {
            free(folder);
            return path;
        }
        bool is_taken = errno == EEXIST || errno == ENOTEMPTY || errno == ENOTDIR;
        free(path);
        if (!is_taken)
            return folder;
    }
}
