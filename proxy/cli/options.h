/* Parsing the command line and the environment. */
#ifndef KF_CLI_OPTIONS_H
#define KF_CLI_OPTIONS_H

#include <stdio.h>

#include "runner/options.h"

/* Set `command` and its name first. Free the options even if this fails. */
KF_MUST_USE bool kf_options_parse(struct kf_options *options, char **arguments,
                                  struct kf_error *error);
void kf_options_describe(enum kf_command command, FILE *out);

#endif
