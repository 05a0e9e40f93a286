/* The sinks that are made of lines: instances' standard output, files, and commands. */
#ifndef KF_RDKAFKA_LINES_H
#define KF_RDKAFKA_LINES_H

#include <poll.h>
#include <sys/types.h>

#include "base/map.h"
#include "rdkafka/matcher.h"

struct kf_line_stream {
    int fd;
    int32_t sink;
    bool is_terminal;
    struct kf_buffer partial; /* the line that has begun */
    size_t passed;            /* how much of that has been passed on */
    int64_t began_ms;
    int64_t empty_ms; /* when it last had nothing more to read */
};

/* Set `matcher`, and zero the rest. */
struct kf_line_sinks {
    struct kf_matcher *matcher;
    KF_VEC(struct kf_line_stream) streams;
    struct kf_map files; /* that are open, by sink, device and inode */
    int64_t searched_ms;
};

/* Takes the descriptor. What it reads there is also passed on to standard output. */
void kf_line_sinks_add_terminal(struct kf_line_sinks *sinks, int fd);
/* Opens the files that have come into being. Before the run, `skips` passes over what they hold. */
void kf_line_sinks_find_files(struct kf_line_sinks *sinks, bool skips);
/* Reads what is there. Returns whether there was anything. */
bool kf_line_sinks_read(struct kf_line_sinks *sinks);
/* Reads every stream to its end, and runs the commands. */
KF_MUST_USE bool kf_line_sinks_finish(struct kf_line_sinks *sinks, struct kf_error *error);

#endif
