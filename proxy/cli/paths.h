/* Where programs, and kafault's own scenarios and launcher, are. The caller frees each result. */
#ifndef KF_CLI_PATHS_H
#define KF_CLI_PATHS_H

#include "base/error.h"

typedef KF_VEC(char *) kf_names;

/* The file that running `name` would execute. NULL, with the cause, if there is none. */
char *kf_find_program(const char *name, struct kf_error *error);
/* A path below the data directory, built or installed. `program` is the process's first argument.
 */
char *kf_data_path(const char *program, const char *relative);
/* The file of --script: a path, or an installed scenario's name. NULL if it is neither. */
char *kf_find_script(const char *program, const char *name, struct kf_error *error);
/* Sorted. */
kf_names kf_scenario_names(const char *program);
void kf_names_free(kf_names *names);

#endif
