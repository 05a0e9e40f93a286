#include "base/map.h"

#include <stdlib.h>

enum { FIRST_BUCKETS = 8 };

struct kf_map_entry {
    struct kf_map_entry *next;
    void *value;
    uint64_t hash;
    size_t key_size;
    uint8_t key[];
};

/* Eight bytes at a time. The high half is folded down, because buckets use the low bits. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

uint64_t kf_hash(struct kf_bytes bytes)
{
    uint64_t hash = mix(0xcbf29ce484222325U, bytes.size);
    uint64_t word;
    for (; bytes.size >= sizeof word; bytes.data += sizeof word, bytes.size -= sizeof word) {
        memcpy(&word, bytes.data, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; bytes.size;)
        word = word << 8 | bytes.data[--bytes.size];
    return mix(mix(hash, word), 0);
}

static struct kf_map_entry **find(const struct kf_map *map, struct kf_bytes key, uint64_t hash)
{
    struct kf_map_entry **link = &map->buckets[hash & (map->bucket_count - 1)];
    while (*link && ((*link)->hash != hash || (*link)->key_size != key.size ||
                     memcmp((*link)->key, key.data, key.size) != 0))
        link = &(*link)->next;
    return link;
}

static void grow(struct kf_map *map)
{
    size_t count = map->bucket_count ? map->bucket_count * 2 : FIRST_BUCKETS;
    struct kf_map_entry **buckets = kf_alloc(count * sizeof *buckets);
    for (size_t i = 0; i < map->bucket_count; i++) {
        for (struct kf_map_entry *entry = map->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            entry->next = buckets[entry->hash & (count - 1)];
            buckets[entry->hash & (count - 1)] = entry;
        }
    }
    free(map->buckets);
    map->buckets = buckets;
    map->bucket_count = count;
}

void *kf_map_get(const struct kf_map *map, struct kf_bytes key)
{
    const struct kf_map_entry *entry = map->count ? *find(map, key, kf_hash(key)) : NULL;
    return entry ? entry->value : NULL;
}

void kf_map_put(struct kf_map *map, struct kf_bytes key, void *value)
{
    if (map->count >= map->bucket_count)
        grow(map);
    uint64_t hash = kf_hash(key);
    struct kf_map_entry **link = find(map, key, hash);
    if (!*link) {
        *link = kf_alloc(sizeof **link + key.size);
        (*link)->hash = hash;
        (*link)->key_size = key.size;
        memcpy((*link)->key, key.data, key.size);
        map->count++;
    }
    (*link)->value = value;
}

void *kf_map_get_or_add(struct kf_map *map, struct kf_bytes key, size_t size)
{
    void *value = kf_map_get(map, key);
    if (!value)
        kf_map_put(map, key, value = kf_alloc(size));
    return value;
}

void kf_map_remove(struct kf_map *map, struct kf_bytes key)
{
    if (!map->count)
        return;
    struct kf_map_entry **link = find(map, key, kf_hash(key));
    struct kf_map_entry *entry = *link;
    if (entry) {
        *link = entry->next;
        free(entry);
        map->count--;
    }
}

void kf_map_visit(const struct kf_map *map, void (*visit)(void *context, void *value),
                  void *context)
{
    for (size_t i = 0; i < map->bucket_count; i++)
        for (const struct kf_map_entry *entry = map->buckets[i]; entry; entry = entry->next)
            visit(context, entry->value);
}

bool kf_map_shares_key(const struct kf_map *a, const struct kf_map *b)
{
    for (size_t i = 0; i < a->bucket_count; i++)
        for (const struct kf_map_entry *entry = a->buckets[i]; entry; entry = entry->next)
            if (kf_map_get(b, (struct kf_bytes){entry->key, entry->key_size}))
                return true;
    return false;
}

void kf_map_filter(struct kf_map *map,
                   bool (*keep)(void *context, struct kf_bytes key, void *value), void *context)
{
    for (size_t i = 0; i < map->bucket_count; i++) {
        for (struct kf_map_entry **link = &map->buckets[i], *entry; (entry = *link);) {
            if (keep(context, (struct kf_bytes){entry->key, entry->key_size}, entry->value)) {
                link = &entry->next;
                continue;
            }
            *link = entry->next;
            free(entry);
            map->count--;
        }
    }
}

void kf_map_free(struct kf_map *map, void (*free_value)(void *))
{
    for (size_t i = 0; i < map->bucket_count; i++) {
        for (struct kf_map_entry *entry = map->buckets[i], *next; entry; entry = next) {
            next = entry->next;
            if (free_value)
                free_value(entry->value);
            free(entry);
        }
    }
    free(map->buckets);
    *map = (struct kf_map){0};
}
