/* Where programs, and kafault's own scenarios and launcher, are. The caller frees each result. */
#ifndef KF_PROCESS_PATHS_H
#define KF_PROCESS_PATHS_H

#include "base/error.h"

typedef KF_VEC(char *) kf_names;

/* So that a command that cannot run is refused before anything starts. */
KF_MUST_USE bool kf_check_program(const char *name, struct kf_error *error);
/* Takes the process's first argument, which tells where it is on a system without /proc. */
void kf_paths_set_program(const char *name);
/* A path below the data directory, built or installed. */
char *kf_data_path(const char *relative);
/* The file of --script: a path, or an installed scenario's name. NULL if it is neither. */
char *kf_find_script(const char *name, struct kf_error *error);
/* Sorted. */
kf_names kf_scenario_names(void);
void kf_names_free(kf_names *names);

/* The path of a program that is installed in kafault's own directory. The caller frees it. */
char *kf_program_beside(const char *name);

#endif
