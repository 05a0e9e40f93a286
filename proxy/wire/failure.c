#include "wire/failure.h"

#include "base/text.h"
#include "wire/results.h"

struct failure {
    struct kf_message *response;
    const struct kf_place_filter *scope;
    int16_t code;
    const struct kf_message *request;
};

static const struct kf_place_filter EVERYTHING = {.partition = KF_WHOLE_TOPIC};

static bool names_something(const struct kf_value *value)
{
    return value->field->role != KF_ROLE_NONE && value->field->role != KF_ROLE_ERROR;
}

static bool is_among(int16_t code, const int16_t *codes)
{
    while (*codes && *codes != code)
        codes++;
    return *codes;
}

#define IS_AMONG(code, ...) is_among(code, (const int16_t[]){__VA_ARGS__, 0})

static bool holds_share_records(const struct kf_value *entry)
{
    return kf_length(kf_get(entry, "AcquiredRecords"));
}

/* Leaves a struct with only its name and the error. */
static void fail_entry(const struct kf_message *response, struct kf_value *entry, int16_t code)
{
    /* Brokers send -1 for these, though their schemas default to 0. */
    static const char *const unknown_numbers[] = {
        "BaseOffset", "HighWatermark", "CommittedOffset", "NodeId", "Port", "ProducerEpoch",
    };
    if (holds_share_records(entry))
        return;
    /* A share partition's acknowledgements have a result of their own. */
    int64_t acknowledged = kf_get_number(entry, "AcknowledgeErrorCode");
    const struct kf_value *before = entry->items;
    kf_set_empty(response, entry);
    for (size_t i = 0; i < entry->field->child_count; i++)
        if (names_something(&before[i]))
            entry->items[i] = before[i];
    for (size_t i = 0; i < KF_COUNT(unknown_numbers); i++)
        kf_set_number(kf_get(entry, unknown_numbers[i]), -1);
    if (response->api->key == KF_API_SHARE_FETCH ||
        response->api->key == KF_API_SHARE_ACKNOWLEDGE) {
        kf_set_number(kf_get(entry, "AcknowledgeErrorCode"), acknowledged);
        kf_set_number(kf_get(kf_get(entry, "CurrentLeader"), "LeaderId"), -1);
        kf_set_number(kf_get(kf_get(entry, "CurrentLeader"), "LeaderEpoch"), -1);
    }
    kf_set_number(kf_get_role(entry, KF_ROLE_ERROR), code);
}

/* A partition without a leader still has its replicas listed. */
static void fail_partition_metadata(struct kf_value *entry, int16_t code)
{
    kf_set_number(kf_get_role(entry, KF_ROLE_ERROR), code);
    if (code == KF_ERR_LEADER_NOT_AVAILABLE || code == KF_ERR_LISTENER_NOT_FOUND)
        kf_set_number(kf_get(entry, "LeaderId"), -1);
}

/* A topic whose leaders are being elected has no error of its own. */
static bool passes_error_to_partitions(const struct failure *failure, const struct kf_value *topic)
{
    return failure->response->api->key == KF_API_METADATA &&
           kf_length(kf_get(topic, "Partitions")) &&
           IS_AMONG(failure->code, KF_ERR_LEADER_NOT_AVAILABLE, KF_ERR_LISTENER_NOT_FOUND,
                    KF_ERR_REPLICA_NOT_AVAILABLE);
}

static void fail_place(const struct kf_place *place, void *context)
{
    const struct failure *failure = context;
    if (!kf_get_role(place->entry, KF_ROLE_ERROR))
        return;
    if (place->partition == KF_WHOLE_TOPIC) {
        if (failure->scope->partition == KF_WHOLE_TOPIC &&
            kf_filter_matches_topic(failure->scope, place) &&
            !passes_error_to_partitions(failure, place->entry))
            fail_entry(failure->response, place->entry, failure->code);
    } else if (kf_filter_matches_partition(failure->scope, place)) {
        if (failure->response->api->key == KF_API_METADATA)
            fail_partition_metadata(place->entry, failure->code);
        else
            fail_entry(failure->response, place->entry, failure->code);
    }
}

static void mirror_place(const struct kf_place *place, void *context)
{
    const struct failure *failure = context;
    bool whole_topic = place->partition == KF_WHOLE_TOPIC &&
                       kf_filter_matches_topic(failure->scope, place) &&
                       failure->scope->partition == KF_WHOLE_TOPIC;
    /* The partitions that a fetch session forgets are bare numbers, and get no answer. */
    bool forgotten = kf_api_is(failure->response->api, KF_FETCHES) &&
                     (whole_topic || place->entry->field->type != KF_STRUCT);
    if (!forgotten && (whole_topic || kf_filter_matches_partition(failure->scope, place)))
        kf_places_entry(failure->response, place);
}

static void fail_places(struct failure *failure)
{
    kf_places_visit(failure->request, mirror_place, failure);
    kf_places_visit(failure->response, fail_place, failure);
}

/* The response's list of one result per group, or NULL. */
static struct kf_value *group_results(const struct kf_message *response)
{
    struct kf_value *list = kf_list_with_role(response, &response->root, KF_ROLE_GROUP);
    return list && kf_field_child(list->field, "ErrorCode") ? list : NULL;
}

static void fail_groups(const struct failure *failure)
{
    struct kf_message *response = failure->response;
    struct kf_value *results = group_results(response);
    if (!kf_length(results)) {
        const char *group;
        for (size_t i = 0; (group = kf_request_group(failure->request, i)); i++)
            kf_set_text(response, kf_get_role(kf_append(response, results), KF_ROLE_GROUP), group);
    }
    KF_EACH (result, results) {
        const char *group = kf_text(kf_get_role(result, KF_ROLE_GROUP));
        if (!failure->scope->group || kf_text_equal(group, failure->scope->group))
            fail_entry(response, result, failure->code);
    }
}

bool kf_error_is_for_places(const struct kf_api *api, int16_t code)
{
    switch (api->key) {
    case KF_API_FETCH:
        return !IS_AMONG(code, KF_ERR_FETCH_SESSION_ID_NOT_FOUND,
                         KF_ERR_INVALID_FETCH_SESSION_EPOCH, KF_ERR_FETCH_SESSION_TOPIC_ID_ERROR);
    case KF_API_SHARE_FETCH:
    case KF_API_SHARE_ACKNOWLEDGE:
        return !IS_AMONG(code, KF_ERR_SHARE_SESSION_NOT_FOUND, KF_ERR_INVALID_SHARE_SESSION_EPOCH,
                         KF_ERR_SHARE_SESSION_LIMIT_REACHED, KF_ERR_GROUP_AUTHORIZATION_FAILED,
                         KF_ERR_UNKNOWN_MEMBER_ID, KF_ERR_INVALID_REQUEST,
                         KF_ERR_UNSUPPORTED_VERSION);
    case KF_API_METADATA:
        return code != KF_ERR_REBOOTSTRAP_REQUIRED;
    case KF_API_OFFSET_FETCH:
        return IS_AMONG(code, KF_ERR_UNSTABLE_OFFSET_COMMIT, KF_ERR_TOPIC_AUTHORIZATION_FAILED,
                        KF_ERR_UNKNOWN_TOPIC_OR_PARTITION, KF_ERR_UNKNOWN_TOPIC_ID);
    default:
        return false;
    }
}

bool kf_request_requires_stable(const struct kf_message *request)
{
    return request->api->key == KF_API_OFFSET_FETCH &&
           kf_get_number(&request->root, "RequireStable") > 0;
}

/* Only a coordinator that has looked at the member repeats its id. */
static bool join_error_names_member(int16_t code)
{
    return IS_AMONG(code, KF_ERR_UNKNOWN_MEMBER_ID, KF_ERR_FENCED_INSTANCE_ID,
                    KF_ERR_MEMBER_ID_REQUIRED, KF_ERR_REBALANCE_IN_PROGRESS,
                    KF_ERR_INCONSISTENT_GROUP_PROTOCOL, KF_ERR_INVALID_GROUP_ID,
                    KF_ERR_INVALID_SESSION_TIMEOUT);
}

/* Tells a client which ApiVersions versions to retry with, in the one layout that all can read. */
static void refuse_api_versions(struct kf_message *response)
{
    *response = *kf_message_new(response->arena, response->api, 0, true);
    struct kf_value *own = kf_append(response, kf_get(&response->root, "ApiKeys"));
    kf_set_number(kf_get(&response->root, "ErrorCode"), KF_ERR_UNSUPPORTED_VERSION);
    kf_set_number(kf_get(own, "ApiKey"), KF_API_API_VERSIONS);
    kf_set_number(kf_get(own, "MaxVersion"), response->api->versions.last);
}

/* A result with topics of its own fails through its partitions, like a message in itself. */
static void fail_nested_places(const struct failure *failure, const struct kf_value *result,
                               const struct kf_value *asked)
{
    struct kf_message inner_response = *failure->response;
    struct kf_message inner_request = *failure->request;
    inner_response.root = *result;
    inner_request.root = asked ? *asked : *result;
    fail_places(&(struct failure){&inner_response, failure->scope, failure->code, &inner_request});
}

static void fail_result(struct kf_value *result, const struct kf_value *asked, void *context)
{
    const struct failure *failure = context;
    if (kf_get_role(result, KF_ROLE_ERROR))
        kf_set_number(kf_get_role(result, KF_ROLE_ERROR), failure->code);
    else
        fail_nested_places(failure, result, asked);
}

static void fail_top_level(struct failure *failure)
{
    const struct kf_message *request = failure->request;
    struct kf_message *response = failure->response;
    struct kf_value *root = &response->root;
    fail_entry(response, root, failure->code);
    if (response->api->key == KF_API_JOIN_GROUP) {
        if (join_error_names_member(failure->code))
            kf_set_bytes(response, kf_get(root, "MemberId"),
                         kf_bytes_of(kf_get(&request->root, "MemberId")));
        if (kf_versions_contain(kf_get(root, "ProtocolName")->field->nullable, response->version))
            kf_set_null(kf_get(root, "ProtocolName"));
    } else if (response->api->key == KF_API_ELECT_LEADERS ||
               response->api->key == KF_API_ALTER_PARTITION_REASSIGNMENTS) {
        fail_places(failure);
    } else if (response->api->key == KF_API_DESCRIBE_USER_SCRAM_CREDENTIALS) {
        kf_results_rebuild(response, request, fail_result, failure);
    } else if (response->api->key == KF_API_API_VERSIONS &&
               failure->code == KF_ERR_UNSUPPORTED_VERSION) {
        refuse_api_versions(response);
    }
}

void kf_fail_response(struct kf_message *response, const struct kf_message *request, int16_t code,
                      const struct kf_place_filter *scope)
{
    bool narrow =
        kf_error_is_for_places(response->api, code) || kf_fails_in_part(response->api, scope);
    struct kf_place_filter whole = {scope->group, .partition = KF_WHOLE_TOPIC};
    struct failure failure = {response, narrow ? scope : &whole, code, request};
    if (!narrow && group_results(response))
        fail_groups(&failure);
    else if (!narrow && kf_get_role(&response->root, KF_ROLE_ERROR))
        fail_top_level(&failure);
    else if (!kf_results_rebuild(response, request, fail_result, &failure))
        fail_places(&failure);
}

void kf_fail_partition(struct kf_message *response, const struct kf_place *place, int16_t code)
{
    struct kf_value *entry = kf_places_entry(response, place);
    if (entry)
        fail_entry(response, entry, code);
}

struct kf_message *kf_failed_response(const struct kf_message *request, int16_t code)
{
    struct kf_message *response =
        kf_message_new(request->arena, request->api, request->version, true);
    kf_fail_response(response, request, code, &EVERYTHING);
    return response;
}

bool kf_api_can_fail(const struct kf_api *api)
{
    return kf_field_has_role(&api->response, KF_ROLE_ERROR);
}

static bool has_child_in_role(const struct kf_field *parent, enum kf_role role)
{
    for (size_t i = 0; i < parent->child_count; i++)
        if (parent->children[i].role == role && !parent->children[i].array)
            return true;
    return false;
}

static bool has_errors_for_places(const struct kf_field *parent)
{
    if (has_child_in_role(parent, KF_ROLE_ERROR) &&
        (has_child_in_role(parent, KF_ROLE_TOPIC) || has_child_in_role(parent, KF_ROLE_PARTITION)))
        return true;
    for (size_t i = 0; i < parent->child_count; i++)
        if (has_errors_for_places(&parent->children[i]))
            return true;
    return false;
}

bool kf_fails_in_part(const struct kf_api *api, const struct kf_place_filter *scope)
{
    return kf_filter_is_narrow(scope) && has_errors_for_places(&api->response);
}

static void remove_records_at(const struct kf_place *place, void *context)
{
    const struct failure *failure = context;
    if (!kf_filter_matches_partition(failure->scope, place) || holds_share_records(place->entry))
        return;
    kf_set_empty(failure->response, kf_get(place->entry, "Records"));
    kf_set_empty(failure->response, kf_get(place->entry, "AbortedTransactions"));
}

void kf_remove_records(struct kf_message *response, const struct kf_place_filter *scope)
{
    kf_places_visit(response, remove_records_at, &(struct failure){response, scope, 0});
}

int64_t kf_record_bytes(const struct kf_message *response)
{
    int64_t total = 0;
    const struct kf_value *topics = kf_get(&response->root, "Responses");
    KF_EACH (topic, topics) {
        const struct kf_value *partitions = kf_get(topic, "Partitions");
        KF_EACH (partition, partitions)
            total += (int64_t)kf_bytes_of(kf_get(partition, "Records")).size;
    }
    return total;
}
