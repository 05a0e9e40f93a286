/*
 * One TCP connection's segments in; its bytes out, once each and in the order in which the two
 * sides sent them. Bytes are missing only if their receiver has acknowledged them, since until then
 * they may yet be sent again.
 *
 * A segment is first added, and has its turn somewhat later. One that the capture has out of order
 * is thus at hand when it is needed.
 */
#ifndef KF_CAPTURE_REASSEMBLY_H
#define KF_CAPTURE_REASSEMBLY_H

#include "capture/packet.h"

/* How far both sides had come, by one segment. Positions are sequence numbers that do not wrap. */
struct kf_turn {
    int side;
    unsigned flags;
    int64_t start, end, acknowledged;
};

struct kf_tcp_side {
    bool is_known, has_begun, has_ended;
    int64_t latest;       /* by which a sequence number is unwrapped */
    int64_t next;         /* to be given out */
    int64_t due;          /* what lies before this has had its turn */
    int64_t acknowledged; /* by the other side */
    int64_t whole_ms;     /* when nothing of it was last missing */
    struct kf_piece *first, *last;
};

struct kf_tcp_reader {
    /* NULL data is a hole, which was sent no earlier than `at_ms`. */
    void (*on_bytes)(void *context, int side, struct kf_bytes bytes, int64_t at_ms);
    void (*on_end)(void *context, int side, bool is_reset);
    size_t held; /* by all its connections */
};

/* Set the first two, and zero the rest. */
struct kf_reassembly {
    struct kf_tcp_reader *reader;
    void *context;
    struct kf_tcp_side sides[2];
};

/* How far the segment is ahead of the latest from its side; 0 if there was none. */
int64_t kf_reassembly_distance(const struct kf_reassembly *tcp, int side,
                               const struct kf_segment *segment);
struct kf_turn kf_reassembly_add(struct kf_reassembly *tcp, int side,
                                 const struct kf_segment *segment);
void kf_reassembly_take_turn(struct kf_reassembly *tcp, const struct kf_turn *turn, int64_t at_ms);
/* Waits no longer for anything that was sent before the last turn. */
void kf_reassembly_flush(struct kf_reassembly *tcp, int64_t at_ms);
void kf_reassembly_free(struct kf_reassembly *tcp);

#endif
