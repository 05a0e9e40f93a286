/* All that one recorder wrote: one file, or pieces that follow one another. */
#ifndef KF_RECORDING_RECORDER_FILES_H
#define KF_RECORDING_RECORDER_FILES_H

#include "recording/reader.h"

struct kf_recorder_file {
    const char *path; /* borrowed */
    int64_t piece;    /* 0 for a whole recording */
};

struct kf_recorder_files {
    char *recorder;
    KF_VEC(struct kf_recorder_file) files;
    bool ends_in_gap; /* a piece is missing, and the next entry has those after it */

    /* While it is read. */
    struct kf_reader reader;
    size_t next_file;
    int64_t number; /* of the last event given, from 1 */
    enum kf_reading result;
    struct kf_error trouble; /* why that is not KF_READ_WHOLE */
};
typedef KF_VEC(struct kf_recorder_files) kf_recorders;

/* Sorts the files by recorder. Fails if one is there twice. */
KF_MUST_USE bool kf_recorders_gather(kf_recorders *recorders, char *const *paths, size_t count,
                                     struct kf_error *error);
/* Leaves out what later pieces repeat. The event lasts until the next call. False at the end. */
KF_MUST_USE bool kf_recorder_next(struct kf_recorder_files *recorder, struct kf_event *event);
void kf_recorder_rewind(struct kf_recorder_files *recorder);
void kf_recorders_free(kf_recorders *recorders);

#endif
