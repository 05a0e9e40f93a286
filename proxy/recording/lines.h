/* The lines of a file, be it gzipped or not, in memory that follows the longest of them. */
#ifndef KF_RECORDING_LINES_H
#define KF_RECORDING_LINES_H

#include <zlib.h>

#include "base/buffer.h"
#include "base/error.h"

/* Set `file`, and zero the rest. */
struct kf_lines {
    gzFile file;
    struct kf_buffer text;
    size_t taken, searched; /* of the text */
    bool has_ended;
    bool is_cut; /* the gzipped data stops short */
    const char *failure;
};

/*
 * With its line feed, or else with a NUL after it; the caller may overwrite it. Its size is 0 at
 * the end, and after a failure.
 */
struct kf_bytes kf_lines_next(struct kf_lines *lines);
void kf_lines_free(struct kf_lines *lines);

#endif
