/* Several recorders' files as one stream of events, as if one proxy had seen it all. */
#ifndef KF_RECORDING_MERGE_H
#define KF_RECORDING_MERGE_H

#include "recording/reader.h"

/*
 * Reads each file twice, and fails before any event is passed on if they are not of one run.
 * Otherwise as kf_read_recording. Connections, faults and scripts get numbers that are unique in
 * the whole.
 */
enum kf_reading kf_merge_recordings(char *const *paths, size_t count, kf_event_handler *handler,
                                    void *context, struct kf_error *error);

#endif
