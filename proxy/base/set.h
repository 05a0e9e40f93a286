/* A set of addresses. Zeroed is empty. */
#ifndef KF_BASE_SET_H
#define KF_BASE_SET_H

#include "base/map.h"

struct kf_set {
    struct kf_map map;
};

/* Passes over NULL. */
static inline void kf_set_add(struct kf_set *set, const void *address)
{
    if (address)
        kf_map_put(&set->map, kf_address_key(&address), set);
}

static inline bool kf_set_has(const struct kf_set *set, const void *address)
{
    return kf_map_get(&set->map, kf_address_key(&address));
}

static inline void kf_set_free(struct kf_set *set)
{
    kf_map_free(&set->map, NULL);
}

#endif
