#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* The first block is small enough for malloc's per-thread cache and holds a whole heartbeat. */
enum { FIRST_BLOCK = 1000, LARGEST_STEP = 256 * 1024 };

struct kf_arena_block {
    struct kf_arena_block *older;
    size_t capacity;
    uint64_t data[];
};

void *kf_arena_alloc(struct kf_arena *arena, size_t size)
{
    size = (size + sizeof(uint64_t) - 1) & ~(sizeof(uint64_t) - 1);
    if (!arena->newest || size > arena->newest->capacity - arena->used) {
        size_t step = KF_MIN(KF_MAX(arena->total, FIRST_BLOCK), LARGEST_STEP);
        size_t capacity = KF_MAX(size, step);
        struct kf_arena_block *block = kf_must(malloc(sizeof *block + capacity));
        block->older = arena->newest;
        block->capacity = capacity;
        arena->newest = block;
        arena->used = 0;
        arena->total += capacity;
    }
    void *memory = (char *)arena->newest->data + arena->used;
    arena->used += size;
    return memory;
}

void *kf_arena_copy(struct kf_arena *arena, const void *data, size_t size)
{
    char *copy = kf_arena_alloc(arena, size + 1);
    if (size)
        memcpy(copy, data, size);
    copy[size] = '\0';
    return copy;
}

void kf_arena_free(struct kf_arena *arena)
{
    struct kf_arena_block *block = arena->newest;
    *arena = (struct kf_arena){0};
    while (block) {
        struct kf_arena_block *older = block->older;
        free(block);
        block = older;
    }
}
