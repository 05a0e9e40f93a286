#include "relay/response.h"

#include "fault/group_filter.h"
#include "relay/clock.h"
#include "relay/inflight.h"
#include "relay/splice.h"
#include "wire/failure.h"
#include "wire/frame.h"
#include "wire/group_suffix.h"
#include "wire/versions.h"

struct rewrite {
    struct kf_connection *connection;
    struct kf_call *call;
    const char *host;
};

static bool rewrite_endpoint(const struct kf_endpoint *endpoint, void *context)
{
    const struct rewrite *rewrite = context;
    struct kf_connection *connection = rewrite->connection;
    const struct kf_message *response = rewrite->call->messages[KF_DELIVERED];
    kf_set_text(response, endpoint->host, rewrite->host);
    kf_set_number(endpoint->port, kf_broker_map_port(&connection->proxy->broker_map,
                                                     connection->route->frontend, endpoint->node));
    struct kf_call_context call_context =
        kf_connection_call_context(connection, rewrite->call, true);
    struct kf_fault *fault =
        endpoint->rack ? kf_faults_rack(connection->proxy->faults, endpoint->node, &call_context)
                       : NULL;
    if (fault)
        kf_faults_hit(connection->proxy->faults, fault, connection->id, NULL);
    if (fault && !connection->proxy->faults->dry_run) {
        kf_set_text(response, endpoint->rack,
                    strcmp(fault->rule.rack, "null") ? fault->rule.rack : NULL);
        kf_call_add_fault(rewrite->call, fault->id);
    }
    return true;
}

/* Returns false if the response could lead the client around the proxy. */
static bool rewrite_addresses(struct kf_connection *connection, struct kf_call *call,
                              struct kf_error *error)
{
    const struct kf_message *response = call->messages[KF_ANSWERED];
    if (!call->api || !kf_may_have_endpoints(call->api, call->version))
        return true;
    if (!response)
        return KF_FAIL(error, "its %s v%d response does not decode, and may name a broker",
                       call->api->name, call->version);
    if (!kf_has_endpoints(response))
        return true;
    if (!kf_broker_map_learn(&connection->proxy->broker_map, response, error))
        return false;

    struct rewrite rewrite = {
        connection, call,
        kf_broker_map_host(&connection->proxy->broker_map, connection->route->frontend)};
    struct kf_address came_to;
    if (!rewrite.host) {
        struct sockaddr_storage local = {.ss_family = AF_INET};
        if (connection->client.open)
            getsockname(connection->client.transport.fd, (struct sockaddr *)&local,
                        &(socklen_t){sizeof local});
        came_to = kf_address_from_socket(&local);
        rewrite.host = came_to.host;
    }
    return kf_endpoints_visit(kf_call_change(call, KF_DELIVERED), rewrite_endpoint, &rewrite);
}

static void cap_versions(struct kf_connection *connection, struct kf_call *call)
{
    const struct kf_message *response = call->messages[KF_ANSWERED];
    if (!response && call->version > kf_apis[KF_API_API_VERSIONS].versions.last) {
        /* The broker knows a newer ApiVersions than the table; the client will ask again. */
        const struct kf_message *request = kf_message_new(&call->arena, call->api, 0, false);
        call->messages[KF_DELIVERED] = kf_failed_response(request, KF_ERR_UNSUPPORTED_VERSION);
    } else if (response) {
        connection->leave_version =
            KF_MAX(kf_versions_newest(response, &kf_apis[KF_API_LEAVE_GROUP]), 0);
        if (kf_versions_need_cap(response))
            kf_versions_cap(kf_call_change(call, KF_DELIVERED));
    }
}

struct partition_failure {
    struct kf_call *call;
    struct kf_place_filter scope;
    int16_t code;
    size_t most;
};

static void fail_fetched_partition(const struct kf_place *place, void *context)
{
    struct partition_failure *failure = context;
    if (failure->most && kf_filter_matches_partition(&failure->scope, place)) {
        kf_fail_partition(kf_call_change(failure->call, KF_DELIVERED), place, failure->code);
        failure->most--;
    }
}

/* Racks reach a client only in Metadata, which it asks for when a fetch finds the wrong leader. */
static void prompt_metadata_refresh(struct kf_connection *connection, struct kf_call *call)
{
    const struct kf_faults *faults = connection->proxy->faults;
    /* Records that a share consumer never got would stay locked. */
    bool acquires = call->key == KF_API_SHARE_FETCH;
    if (connection->rack_changes_seen == faults->rack_changes ||
        kf_message_error(call->messages[KF_DELIVERED]) ||
        (acquires && kf_record_bytes(call->messages[KF_DELIVERED])))
        return;
    struct kf_call_context call_context = kf_connection_call_context(connection, call, true);
    if (!kf_group_filter_allows_call(faults, kf_faults_get(faults, faults->last_rack_fault),
                                     &call_context))
        return;
    struct partition_failure failure = {
        call, {.partition = KF_WHOLE_TOPIC}, KF_ERR_NOT_LEADER_OR_FOLLOWER, 1};
    kf_fetch_session_visit(&connection->summary.session, fail_fetched_partition, &failure);
    if (!failure.most) {
        connection->rack_changes_seen = faults->rack_changes;
        kf_call_add_fault(call, faults->last_rack_fault);
    }
}

static void learn(struct kf_connection *connection, struct kf_call *call)
{
    struct kf_proxy *proxy = connection->proxy;
    const struct kf_message *response = call->messages[KF_ANSWERED];
    if (call->key == KF_API_API_VERSIONS)
        cap_versions(connection, call);
    if (!response || !call->messages[KF_RECEIVED])
        return;
    if (call->key == KF_API_METADATA)
        kf_topic_table_learn(&proxy->summaries.topic_table, response, proxy->bus);
    if (call->key == KF_API_FIND_COORDINATOR)
        kf_coordinators_learn(proxy->faults, call->messages[KF_RECEIVED], response);
    if (call->key == KF_API_JOIN_GROUP && proxy->options->session_timeout_ms &&
        kf_message_error(response) == KF_ERR_INVALID_SESSION_TIMEOUT)
        kf_proxy_warn(proxy, "the broker refuses this --session-timeout; its lowest is "
                             "group.min.session.timeout.ms, 6s by default");
}

static void empty_fetch(struct kf_call *call, const struct kf_place_filter *scope)
{
    struct kf_message *response = kf_call_change(call, KF_DELIVERED);
    int64_t wait_ms = kf_get_number(&call->messages[KF_RECEIVED]->root, "MaxWaitMs");
    kf_remove_records(response, scope);
    if (!kf_record_bytes(response) && !kf_message_error(response))
        call->not_before_us = (call->stage_ms[KF_FORWARDED] + wait_ms) * 1000;
}

static void overlay(struct kf_connection *connection, struct kf_call *call,
                    const struct kf_fault *fault)
{
    if (!fault || !call->messages[KF_DELIVERED])
        return;
    struct kf_place_filter scope =
        kf_fault_place_filter(fault, &connection->proxy->summaries.topic_table);
    if (fault->rule.drop == KF_DROP_EMPTY) {
        empty_fetch(call, &scope);
    } else if (fault->rule.error && kf_api_is(call->api, KF_FETCHES) &&
               kf_filter_is_narrow(&scope)) {
        struct partition_failure failure = {call, scope, fault->rule.error, SIZE_MAX};
        kf_fetch_session_visit(&connection->summary.session, fail_fetched_partition, &failure);
    } else if (fault->rule.error) {
        kf_fail_response(kf_call_change(call, KF_DELIVERED), call->messages[KF_RECEIVED],
                         fault->rule.error, &scope);
    }
}

static void apply_faults(struct kf_connection *connection, struct kf_call *call)
{
    bool is_fetch = kf_api_is(call->api, KF_FETCHES) && call->messages[KF_DELIVERED];
    overlay(connection, call, call->request_fault);
    struct kf_call_context call_context = kf_connection_call_context(connection, call, true);
    if (!connection->frozen_by)
        kf_call_set_match(call,
                          kf_faults_match(connection->proxy->faults, &call_context, &call->arena));
    if (!call->request_fault)
        overlay(connection, call, call->match.decider);
    if (call->match.edits)
        kf_match_edit(&call->match, &call_context, kf_call_change(call, KF_DELIVERED));
    if (is_fetch) {
        prompt_metadata_refresh(connection, call);
        kf_summary_fetch_response(&connection->proxy->summaries, &connection->summary,
                                  kf_record_bytes(call->messages[KF_DELIVERED]));
    }
}

static bool read_response(struct kf_connection *connection, struct kf_call *call,
                          struct kf_bytes frame, struct kf_error *error)
{
    const struct kf_message *sent = call->messages[KF_FORWARDED];
    const struct kf_api *api = sent ? sent->api : call->api;
    int version = sent ? sent->version : call->version;
    struct kf_response response = kf_response_parse(&call->arena, frame, api, version);
    const char *suffix = connection->proxy->options->group_suffix;
    bool was_renamed =
        suffix && sent && response.message && kf_strip_group_suffix(response.message, sent, suffix);
    call->messages[KF_ANSWERED] = call->messages[KF_DELIVERED] = response.message;
    call->undecodable += !response.message && api && kf_versions_contain(api->versions, version);
    if (call->reply == KF_REPLY_DISOWNS) {
        call->messages[KF_DELIVERED] =
            kf_failed_response(call->messages[KF_RECEIVED], KF_ERR_UNKNOWN_MEMBER_ID);
        kf_response_write(&call->owned, call->correlation_id, call->messages[KF_DELIVERED]);
        return true;
    }
    if (call->fingerprint) {
        size_t start = KF_SIZE_WIDTH + sizeof call->correlation_id;
        call->fingerprint += kf_hash((struct kf_bytes){frame.data + start, frame.size - start})
                             << 1;
    }
    if (!rewrite_addresses(connection, call, error))
        return false;
    learn(connection, call);
    apply_faults(connection, call);
    if (was_renamed || call->messages[KF_DELIVERED] != call->messages[KF_ANSWERED]) {
        kf_splice_fill(&connection->broker);
        kf_frame_write(&call->owned, response.header, call->messages[KF_DELIVERED]);
    }
    return true;
}

size_t kf_response_records_ahead(void *context, struct kf_bytes start)
{
    const struct kf_connection *connection = context;
    const struct kf_call *call = connection->calls.unanswered;
    while (call && call->state != KF_CALL_SENT)
        call = call->next;
    int32_t id;
    if (connection->client.transport.tls || !call || call->reply != KF_REPLY_EXPECTED ||
        !kf_api_is(call->api, KF_FETCHES) || !kf_response_correlation_id(start, &id) ||
        id != call->correlation_id)
        return 0;
    return kf_response_missing_records(start, call->api, call->version);
}

void kf_response_take(struct kf_connection *connection, struct kf_bytes frame)
{
    struct kf_error error;
    struct kf_call *call = kf_inflight_match(connection, frame);
    if (call) {
        call->arrived_us = kf_now_us();
        call->stage_ms[KF_ANSWERED] = call->arrived_us / 1000;
    } else {
        kf_error_set(&error, "it sent a response with a correlation id that was not next");
    }
    if (!call ||
        (call->reply != KF_REPLY_TOKEN && !read_response(connection, call, frame, &error))) {
        kf_connection_warn_of_broker(connection, error.message);
        kf_connection_close(connection, KF_CLOSE_BAD_BROKER, error.message);
        return;
    }
    call->frame = call->owned.size ? kf_buffer_bytes(&call->owned) : frame;
    kf_inflight_answer(&connection->calls, call);
}
