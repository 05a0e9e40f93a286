/* Tells a request from other bytes, where it is not known that a frame begins. */
#ifndef KF_DECODE_RECOGNITION_H
#define KF_DECODE_RECOGNITION_H

#include "wire/frame.h"

/* Whether a request could begin so. It is true of too few bytes to tell. */
bool kf_may_begin_request(struct kf_bytes start);
/* For a frame that could, when no more of it will come. `start` may be less than all of it. */
bool kf_is_request(struct kf_bytes start);
/* Whether it is a Fetch by which a broker copies another's log. */
bool kf_is_replication(const struct kf_message *request);

#endif
