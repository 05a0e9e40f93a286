/* Reading the fixed layouts that frameworks put inside JoinGroup and SyncGroup. */
#ifndef KF_MODEL_USER_DATA_H
#define KF_MODEL_USER_DATA_H

#include "wire/cursor.h"

/* Once it has run out, every read gives 0. */
struct kf_user_data {
    struct kf_bytes rest;
    bool ran_out;
};

static inline int64_t kf_next_number(struct kf_user_data *in, size_t width)
{
    int64_t value = 0;
    in->ran_out |= !kf_read_number(&in->rest, width, &value);
    return in->ran_out ? 0 : value;
}

/* A negative size is that of null. */
static inline struct kf_bytes kf_next_bytes(struct kf_user_data *in, int64_t size)
{
    struct kf_bytes value = {0};
    in->ran_out |= size > 0 && !kf_read_bytes(&in->rest, (size_t)size, &value);
    return value;
}

#endif
