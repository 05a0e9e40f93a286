/* Writes to a file from a thread of its own, so that a slow disk or pipe never holds up the loop.
 */
#ifndef KF_RECORDING_SPOOL_H
#define KF_RECORDING_SPOOL_H

#include <stdbool.h>

#include "base/buffer.h"

enum { KF_SPOOL_MOST_MIB = 64, KF_SPOOL_TIMEOUT_S = 5 };

/* Takes `fd`. It is given only whole lines, and after a failure cuts the file back to those. */
struct kf_spool *kf_spool_open(int fd, bool gzips);
/* Returns at once: 0, or the errno of a failure so far. EAGAIN means that the file does not keep
 * up. */
int kf_spool_add(struct kf_spool *spool, struct kf_bytes lines);
/* The same, once all is written, or nothing has been for the timeout. */
int kf_spool_wait(struct kf_spool *spool);
/* Waits likewise. */
int kf_spool_close(struct kf_spool *spool);

#endif
