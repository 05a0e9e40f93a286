/* The shape of every Kafka message. The data is in table.c, which is generated. */
#ifndef KF_WIRE_SCHEMA_H
#define KF_WIRE_SCHEMA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "wire/table.h"

enum { KF_UUID_SIZE = 16 };

enum kf_type {
    KF_BOOL,
    KF_INT8,
    KF_INT16,
    KF_UINT16,
    KF_INT32,
    KF_INT64,
    KF_FLOAT64,
    KF_UUID,
    KF_STRING,
    KF_BYTES,
    KF_RECORDS,
    KF_STRUCT,
};

/* What a field means, whatever its API calls it, so that one walk serves every API. */
enum kf_role {
    KF_ROLE_NONE,
    KF_ROLE_GROUP,
    KF_ROLE_TOPIC,
    KF_ROLE_TOPIC_ID,
    KF_ROLE_PARTITION,
    KF_ROLE_ERROR,
};

struct kf_versions {
    int8_t first, last;
};

struct kf_field {
    const char *name;
    uint8_t type; /* enum kf_type; of the elements, for an array */
    uint8_t role; /* enum kf_role */
    bool array;
    struct kf_versions versions, nullable;
    int16_t tag; /* -1 unless tagged */
    bool default_null;
    uint8_t child_count;
    const struct kf_field *children;
    int64_t default_number;
};

struct kf_api {
    const char *name;
    int16_t key;
    struct kf_versions versions, flexible;
    struct kf_field request, response;
};

extern const struct kf_api kf_apis[KF_API_COUNT];
extern const struct kf_field kf_subscription_schema, kf_assignment_schema;
/* Indexed by the code plus one. */
extern const char *const kf_error_names[KF_ERROR_COUNT];

static inline bool kf_versions_contain(struct kf_versions versions, int version)
{
    return version >= versions.first && version <= versions.last;
}

/* The bytes that a number of this type takes, or 0 if the type is not a number. */
static inline size_t kf_type_width(enum kf_type type)
{
    static const uint8_t widths[KF_STRUCT + 1] = {
        [KF_BOOL] = 1,  [KF_INT8] = 1,  [KF_INT16] = 2,   [KF_UINT16] = 2,
        [KF_INT32] = 4, [KF_INT64] = 8, [KF_FLOAT64] = 8,
    };
    return widths[type];
}

#endif
