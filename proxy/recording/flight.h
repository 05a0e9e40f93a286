/* A recording in pieces, each of which can be read alone. The oldest go to keep a total size. */
#ifndef KF_RECORDING_FLIGHT_H
#define KF_RECORDING_FLIGHT_H

#include "base/error.h"
#include "recording/snapshot.h"
#include "recording/spool.h"

/* Set the first four fields, and zero the rest. */
struct kf_flight {
    const char *directory;
    int64_t most_bytes;
    /* Both must get each event after the recorder does. */
    const struct kf_model *model;
    const struct kf_piece_snapshot *snapshot;

    struct kf_spool *spool; /* NULL until it has begun */
    struct kf_buffer pending;
    int64_t number, began_ms, size; /* of the open piece; the size is without its opening */
    bool has_failed;                /* events are being lost; `failure` says why */
    struct kf_error failure;
};

/* Makes the directory if need be. */
KF_MUST_USE bool kf_flight_open(struct kf_flight *flight, struct kf_error *error);
/* A kf_event_handler whose context is the recorder. */
void kf_flight_on_event(void *context, const struct kf_event *event);
/* Opens the first piece. Until then, a proxy that cannot start leaves and deletes nothing. */
void kf_flight_begin(struct kf_flight *flight, int64_t now_ms);
/* Waits for the disk, and notes any failure. */
void kf_flight_sync(struct kf_flight *flight);
void kf_flight_close(struct kf_flight *flight);

#endif
