/* A recording in pieces, each of which can be read alone. The oldest go to keep a total size. */
#ifndef KF_RECORDING_FLIGHT_H
#define KF_RECORDING_FLIGHT_H

#include "recording/snapshot.h"
#include "recording/writer.h"

/* Set the first three fields, and zero the rest. */
struct kf_flight {
    const char *directory;
    int64_t most_bytes;
    const struct kf_model *model;

    struct kf_piece_snapshot snapshot;
    struct kf_writer writer;
    char *path; /* of the open piece, or NULL */
    int64_t number, began_ms, opening_size;
    bool has_begun;
    bool has_failed; /* the last piece was lost or cut short; `failure` says why */
    struct kf_error failure;
};

/* Makes the directory if need be. */
KF_MUST_USE bool kf_flight_open(struct kf_flight *flight, struct kf_error *error);
/* A kf_event_handler whose context is the recorder. It must get each event before the model does.
 */
void kf_flight_on_event(void *context, const struct kf_event *event);
/* Opens the first piece. Until then, a proxy that cannot start leaves and deletes nothing. */
void kf_flight_begin(struct kf_flight *flight, int64_t now_ms);
void kf_flight_close(struct kf_flight *flight);

#endif
