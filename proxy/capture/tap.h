/* One TCP connection as Kafka's: its bytes go to the decoder, and its opening and end are events.
 */
#ifndef KF_CAPTURE_TAP_H
#define KF_CAPTURE_TAP_H

#include "capture/brokers.h"
#include "capture/losses.h"
#include "capture/reassembly.h"
#include "decode/stream.h"

typedef KF_VEC(int64_t) kf_ports;

/* What the user is told of the import. */
struct kf_capture_counts {
    int64_t packets, segments, cut_segments;
    int64_t connections, incomplete_connections; /* of Kafka's clients */
    int64_t requests, responses;
    int64_t tls_connections, tls_port;
};

/* What all the connections of one import share. */
struct kf_taps {
    struct kf_event_bus bus;
    struct kf_activity_summaries summaries;
    struct kf_stream_owner streams;
    struct kf_tcp_reader reader;
    struct kf_brokers brokers;
    struct kf_capture_coverage coverage;
    struct kf_capture_counts counts;
    kf_ports ports; /* that the brokers have, or none for any; borrowed */
    /* The broker of the connect event that is being emitted, whose id may show only later. */
    const struct kf_server *connecting;
};

/* Set the first two, and zero the rest. A kf_reassembly takes it as its context. */
struct kf_tap {
    struct kf_taps *taps;
    struct kf_tcp_end ends[2];

    int64_t dialled_ms; /* by its latest SYN, or 0 */
    int dialling_side;
    bool was_accepted, is_tls, has_ended;
    size_t file;        /* of its last packet */
    int quiet_end_side; /* plus 1: the side whose last byte is missing, as a lost FIN would be */
    struct kf_server *server;
    struct kf_ip_text address; /* the client's */
    struct kf_stream stream;
    struct kf_losses losses;
};

/* Set the bus's subscribers and the ports afterwards. */
void kf_taps_init(struct kf_taps *taps);
void kf_taps_free(struct kf_taps *taps);

/* Before the reassembly takes the turn. */
void kf_tap_on_turn(struct kf_tap *tap, const struct kf_turn *turn, size_t file);
/* It is watched no further. It may have gone on unseen since `lost_since_ms`, unless that is 0. */
void kf_tap_end(struct kf_tap *tap, int64_t lost_since_ms);

#endif
