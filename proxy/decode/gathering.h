/* One frame, gathered from pieces. A capture may lack some of them, which leaves holes. */
#ifndef KF_DECODE_GATHERING_H
#define KF_DECODE_GATHERING_H

#include "wire/frame.h"

struct kf_hole {
    size_t at, size;
};

/* Zeroed is empty. */
struct kf_gathering {
    struct kf_buffer kept; /* all but the holes */
    KF_VEC(struct kf_hole) holes;
    size_t size; /* so far, with the holes */
};

/* NULL data is a hole of that size. */
void kf_gathering_add(struct kf_gathering *gathering, struct kf_bytes piece);
/* The bytes before the first hole. */
struct kf_bytes kf_gathering_start(const struct kf_gathering *gathering);
/* The frame, with zeros in its holes. Nothing may be added after this. */
struct kf_bytes kf_gathering_frame(struct kf_gathering *gathering);
/*
 * Whether the holes took only records from the message, which was decoded from that frame. If not,
 * any of its fields may be made of the wrong bytes.
 */
bool kf_gathering_lacks_only_records(const struct kf_gathering *gathering,
                                     const struct kf_message *message);
/* Leaves it empty. */
void kf_gathering_free(struct kf_gathering *gathering);

#endif
