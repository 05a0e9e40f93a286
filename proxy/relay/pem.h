/* PEM as people save it: indented, on one line, with "\n" for line ends, or glued together. */
#ifndef KF_RELAY_PEM_H
#define KF_RELAY_PEM_H

#include "base/buffer.h"
#include "base/error.h"

/*
 * Writes the next block after `*text` to `block` in the form that OpenSSL reads, and moves `*text`
 * past it. `block` stays empty after the last. Fails on a block that has no end.
 */
KF_MUST_USE bool kf_pem_next(const char **text, struct kf_buffer *block, struct kf_error *error);

#endif
