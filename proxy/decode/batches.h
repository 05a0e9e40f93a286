/* What the headers of record batches tell of offsets. The records in them are never read. */
#ifndef KF_DECODE_BATCHES_H
#define KF_DECODE_BATCHES_H

#include "wire/message.h"

struct kf_batch_extent {
    int64_t reached;     /* after the last whole batch, or -1 if there is none */
    int64_t records_end; /* after the last that is neither a marker nor aborted, or -1 */
};

/* Takes one partition of a Fetch response whose records are in memory. */
struct kf_batch_extent kf_batch_extent_of(const struct kf_value *partition);

#endif
