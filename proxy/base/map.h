/* A hash table from bytes to pointers. It copies keys and does not own values. Zeroed is empty. */
#ifndef KF_BASE_MAP_H
#define KF_BASE_MAP_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/buffer.h"

struct kf_map {
    struct kf_map_entry **buckets;
    size_t bucket_count, count;
};

uint64_t kf_hash(struct kf_bytes bytes);

void *kf_map_get(const struct kf_map *map, struct kf_bytes key);
/* A key that is new gets `size` zeroed bytes for its value, which free() frees. */
KF_NONNULL_RESULT void *kf_map_get_or_add(struct kf_map *map, struct kf_bytes key, size_t size);
/* Replaces any value that the key had. */
void kf_map_put(struct kf_map *map, struct kf_bytes key, void *value);
void kf_map_remove(struct kf_map *map, struct kf_bytes key);
bool kf_map_shares_key(const struct kf_map *a, const struct kf_map *b);
/* In no particular order. `visit` must not change the map. */
void kf_map_visit(const struct kf_map *map, void (*visit)(void *context, void *value),
                  void *context);
/* Removes the entries of which `keep` says false. It may free their values. */
void kf_map_filter(struct kf_map *map,
                   bool (*keep)(void *context, struct kf_bytes key, void *value), void *context);
/* Calls `free_value`, unless NULL, on every value. */
void kf_map_free(struct kf_map *map, void (*free_value)(void *));

static inline struct kf_bytes kf_text_key(const char *text)
{
    return (struct kf_bytes){(const uint8_t *)text, strlen(text)};
}

static inline struct kf_bytes kf_number_key(const int64_t *number)
{
    return (struct kf_bytes){(const uint8_t *)number, sizeof *number};
}

static inline struct kf_bytes kf_address_key(const void *const *address)
{
    return (struct kf_bytes){(const uint8_t *)address, sizeof *address};
}

#endif
