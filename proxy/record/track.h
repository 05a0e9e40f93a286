/* The pieces of one recording, read as one stream of events. */
#ifndef KF_RECORD_TRACK_H
#define KF_RECORD_TRACK_H

#include "record/reader.h"

struct kf_track_file {
    const char *path; /* borrowed */
    int64_t piece;    /* 0 for a whole recording */
};

/* Zeroed is empty. */
struct kf_track {
    char *recorder;
    KF_VEC(struct kf_track_file) files;
    struct kf_reader reader;
    size_t next_file;
    enum kf_reading result;
    struct kf_error trouble; /* why that is not KF_READ_WHOLE */
};

/* Puts the files in order. Fails unless they are one run's, with none twice and none missing. */
KF_MUST_USE bool kf_track_gather(struct kf_track *track, char *const *paths, size_t count,
                                 struct kf_error *error);
/* Leaves out what later pieces repeat. The event lasts until the next call. False at the end. */
KF_MUST_USE bool kf_track_next(struct kf_track *track, struct kf_event *event);
void kf_track_free(struct kf_track *track);

#endif
