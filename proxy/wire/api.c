#include "wire/api.h"

#include <string.h>

#include "base/nearest.h"

enum {
    READ = KF_MUST_READ | KF_RECORDABLE,
    GROUP_CALL = READ | KF_COORDINATES | KF_NOTABLE,
    HEARTBEAT = READ | KF_COORDINATES | KF_HEARTBEATS,
    QUESTION = KF_RECORDABLE | KF_READ_ONLY,
    TRANSACTION = KF_RECORDABLE | KF_PRODUCES,
};

static const uint16_t traits_of[KF_API_COUNT] = {
    [KF_API_PRODUCE] = READ | KF_PRODUCES,
    [KF_API_FETCH] = READ | KF_FETCHES,
    [KF_API_SHARE_FETCH] = READ | KF_FETCHES,
    [KF_API_SHARE_ACKNOWLEDGE] = READ,

    [KF_API_API_VERSIONS] = READ,
    [KF_API_METADATA] = READ | QUESTION,
    [KF_API_DESCRIBE_CLUSTER] = READ,
    [KF_API_FIND_COORDINATOR] = READ | QUESTION | KF_NOTABLE,
    [KF_API_LIST_OFFSETS] = QUESTION | KF_NOTABLE,
    [KF_API_OFFSET_FOR_LEADER_EPOCH] = QUESTION,

    [KF_API_JOIN_GROUP] = GROUP_CALL | KF_AFFECTS_GROUP,
    [KF_API_SYNC_GROUP] = GROUP_CALL | KF_AFFECTS_GROUP,
    [KF_API_LEAVE_GROUP] = GROUP_CALL | KF_AFFECTS_GROUP,
    [KF_API_OFFSET_COMMIT] = GROUP_CALL,
    [KF_API_OFFSET_FETCH] = GROUP_CALL | QUESTION,
    [KF_API_HEARTBEAT] = HEARTBEAT,
    [KF_API_CONSUMER_GROUP_HEARTBEAT] = HEARTBEAT,
    [KF_API_SHARE_GROUP_HEARTBEAT] = HEARTBEAT,
    [KF_API_STREAMS_GROUP_HEARTBEAT] = HEARTBEAT,

    [KF_API_DESCRIBE_GROUPS] = QUESTION,
    [KF_API_CONSUMER_GROUP_DESCRIBE] = QUESTION,
    [KF_API_SHARE_GROUP_DESCRIBE] = QUESTION,
    [KF_API_STREAMS_GROUP_DESCRIBE] = QUESTION,
    [KF_API_DESCRIBE_SHARE_GROUP_OFFSETS] = KF_READ_ONLY,
    [KF_API_DESCRIBE_LOG_DIRS] = KF_READ_ONLY,
    [KF_API_DELETE_GROUPS] = KF_RECORDABLE | KF_NOTABLE,
    [KF_API_OFFSET_DELETE] = KF_RECORDABLE | KF_NOTABLE,

    [KF_API_INIT_PRODUCER_ID] = TRANSACTION,
    [KF_API_ADD_PARTITIONS_TO_TXN] = TRANSACTION,
    [KF_API_ADD_OFFSETS_TO_TXN] = TRANSACTION,
    [KF_API_TXN_OFFSET_COMMIT] = READ | TRANSACTION | KF_NOTABLE,
    [KF_API_END_TXN] = TRANSACTION | KF_NOTABLE,

    [KF_API_SASL_HANDSHAKE] = KF_MUST_READ,
    [KF_API_SASL_AUTHENTICATE] = KF_SECRET,
    [KF_API_CREATE_DELEGATION_TOKEN] = KF_SECRET,
    [KF_API_RENEW_DELEGATION_TOKEN] = KF_SECRET,
    [KF_API_EXPIRE_DELEGATION_TOKEN] = KF_SECRET,
    [KF_API_DESCRIBE_DELEGATION_TOKEN] = KF_SECRET,
    [KF_API_ALTER_USER_SCRAM_CREDENTIALS] = KF_SECRET,
    [KF_API_ALTER_CONFIGS] = KF_SECRET,
    [KF_API_INCREMENTAL_ALTER_CONFIGS] = KF_SECRET,
    [KF_API_ENVELOPE] = KF_SECRET,
};

const struct kf_api *kf_api_by_key(int key)
{
    return key >= 0 && key < KF_API_COUNT && kf_apis[key].name ? &kf_apis[key] : NULL;
}

const struct kf_api *kf_api_by_name(const char *name, struct kf_error *error)
{
    struct kf_nearest nearest = {.typed = name};
    for (int key = 0; key < KF_API_COUNT; key++) {
        kf_nearest_offer(&nearest, kf_apis[key].name);
        if (kf_nearest_is_match(&nearest))
            return &kf_apis[key];
    }
    kf_nearest_explain(&nearest, "API", error);
    return NULL;
}

bool kf_api_is(const struct kf_api *api, unsigned traits)
{
    return api && (traits_of[api->key] & traits);
}

bool kf_api_is_reaction(const struct kf_api *api)
{
    return kf_api_is(api, KF_AFFECTS_GROUP) ||
           (kf_api_is(api, KF_NOTABLE) && kf_api_is(api, KF_READ_ONLY));
}

const char *kf_error_name(int code)
{
    return code >= -1 && code + 1 < KF_ERROR_COUNT ? kf_error_names[code + 1] : NULL;
}

bool kf_error_by_name(const char *name, int16_t *code, struct kf_error *error)
{
    struct kf_nearest nearest = {.typed = name};
    for (int i = 0; i < KF_ERROR_COUNT; i++) {
        kf_nearest_offer(&nearest, kf_error_names[i]);
        if (kf_nearest_is_match(&nearest)) {
            *code = (int16_t)(i - 1);
            return true;
        }
    }
    kf_nearest_explain(&nearest, "error name", error);
    return false;
}

const struct kf_field *kf_field_child(const struct kf_field *parent, const char *name)
{
    for (size_t i = 0; i < parent->child_count; i++) {
        const struct kf_field *child = &parent->children[i];
        if (child->name[0] == name[0] && strcmp(child->name, name) == 0)
            return child;
    }
    return NULL;
}

bool kf_field_has_role(const struct kf_field *parent, enum kf_role role)
{
    for (size_t i = 0; i < parent->child_count; i++)
        if (parent->children[i].role == role || kf_field_has_role(&parent->children[i], role))
            return true;
    return false;
}

const char *kf_type_name(enum kf_type type)
{
    static const char *const names[] = {
        [KF_BOOL] = "bool",       [KF_INT8] = "int8",       [KF_INT16] = "int16",
        [KF_UINT16] = "uint16",   [KF_INT32] = "int32",     [KF_INT64] = "int64",
        [KF_FLOAT64] = "float64", [KF_UUID] = "uuid",       [KF_STRING] = "string",
        [KF_BYTES] = "bytes",     [KF_RECORDS] = "records", [KF_STRUCT] = "struct",
    };
    return names[type];
}
