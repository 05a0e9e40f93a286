/* A flight recorder's directory, as its spool's thread keeps it. */
#ifndef KF_RECORDING_PIECE_STORE_H
#define KF_RECORDING_PIECE_STORE_H

#include "base/buffer.h"

struct kf_piece_store *kf_piece_store_open(const char *directory, int64_t most_bytes,
                                           int64_t piece_bytes);
/* A kf_spool_writer. A name begins a piece: the last one is gzipped, and the oldest are deleted. */
int kf_piece_store_write(void *context, const char *name, struct kf_bytes lines);
/* In the same thread. The last piece stays plain, so that this is quick. */
void kf_piece_store_close(void *context);

#endif
