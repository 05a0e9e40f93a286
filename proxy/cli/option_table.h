/* Every option, once. Parsing, help, the man pages and completion all read this. */
#ifndef KF_CLI_OPTION_TABLE_H
#define KF_CLI_OPTION_TABLE_H

#include "cli/options.h"

enum {
    KF_RUNNERS = KF_COMMAND_RUN | KF_COMMAND_REPLAY | KF_COMMAND_EXPLORE,
    KF_SERVERS = KF_RUNNERS | KF_COMMAND_PROXY,
};

/* Without a reader, a value is stored as text at `offset`, and a flag sets the bool there. */
struct kf_option {
    const char *name;
    char letter;
    unsigned commands;
    const char *value; /* in brackets, if it is optional */
    bool (*read)(struct kf_options *options, const char *value, struct kf_error *error);
    size_t offset;
    const char *help;
};

extern const struct kf_option KF_OPTIONS[];
extern const size_t KF_OPTION_COUNT;

#endif
