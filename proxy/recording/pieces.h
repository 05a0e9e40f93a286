/* The files of a flight recorder's directory, which may also hold others. */
#ifndef KF_RECORDING_PIECES_H
#define KF_RECORDING_PIECES_H

#include <stdbool.h>

#include "base/memory.h"

struct kf_piece {
    char *name;
    int64_t size, written_ms;
};
typedef KF_VEC(struct kf_piece) kf_pieces;

/* As in kafault-20261225T110423Z-0ef2807760d0a6c5-000001.jsonl. The caller frees it. */
char *kf_piece_name(int64_t began_ms, const char *recorder, int64_t number);
bool kf_is_piece_name(const char *name);
/* Oldest first. Empty ones are left out. */
kf_pieces kf_pieces_list(const char *directory);
void kf_pieces_free(kf_pieces *pieces);

#endif
