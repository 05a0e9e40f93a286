/* All that one recorder wrote: one file, or pieces that follow one another. */
#ifndef KF_RECORD_TRACK_H
#define KF_RECORD_TRACK_H

#include "record/reader.h"

struct kf_track_file {
    const char *path; /* borrowed */
    int64_t piece;    /* 0 for a whole recording */
};

struct kf_track {
    char *recorder;
    KF_VEC(struct kf_track_file) files;

    /* While it is read. */
    struct kf_reader reader;
    size_t next_file;
    int64_t number; /* of the last event given, from 1 */
    enum kf_reading result;
    struct kf_error trouble; /* why that is not KF_READ_WHOLE */
};
typedef KF_VEC(struct kf_track) kf_tracks;

/* Sorts the files into tracks. Fails if one is there twice, or a piece between two is missing. */
KF_MUST_USE bool kf_tracks_gather(kf_tracks *tracks, char *const *paths, size_t count,
                                  struct kf_error *error);
/* Leaves out what later pieces repeat. The event lasts until the next call. False at the end. */
KF_MUST_USE bool kf_track_next(struct kf_track *track, struct kf_event *event);
void kf_track_rewind(struct kf_track *track);
void kf_tracks_free(kf_tracks *tracks);

#endif
