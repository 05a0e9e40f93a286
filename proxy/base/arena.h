/* Many small allocations with one lifetime. Zeroed is empty. */
#ifndef KF_BASE_ARENA_H
#define KF_BASE_ARENA_H

#include "base/memory.h"
#include <stdbool.h>

struct kf_arena {
    struct kf_arena_block *newest;
    size_t used;      /* of the newest block */
    size_t total;     /* of all blocks */
    bool has_refused; /* set by a user that stopped because of the total */
};

/* Not zeroed. */
KF_NONNULL_RESULT void *kf_arena_alloc(struct kf_arena *arena, size_t size);
/* Copies `size` bytes and appends a NUL. */
KF_NONNULL_RESULT void *kf_arena_copy(struct kf_arena *arena, const void *data, size_t size);
/* Leaves the arena empty and usable. */
void kf_arena_free(struct kf_arena *arena);

#endif
