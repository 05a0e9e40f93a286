/* The directory of `explore`: a folder for each run, which is kept only if it shows a failure. */
#ifndef KF_RUNNER_WORKSPACE_H
#define KF_RUNNER_WORKSPACE_H

#include "base/error.h"

#define KF_RUN_SCRIPT "script.lua"
#define KF_RUN_RECORDING "recording.jsonl"
#define KF_RUN_OUTPUT "output.log"

/* Makes a hidden folder, and `directory` too if need be. NULL on error. */
char *kf_run_folder_make(const char *directory, struct kf_error *error);
/* These two take the folder. */
void kf_run_folder_remove(char *folder);
/* Renames it, with a number after the name if that is taken. The caller frees the new path. */
char *kf_run_folder_keep(char *folder, const char *directory, const char *name);

#endif
