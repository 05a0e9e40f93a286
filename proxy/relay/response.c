#include "relay/response.h"

#include "decode/metadata.h"
#include "relay/clock.h"
#include "relay/host_names.h"
#include "relay/inflight.h"
#include "relay/log_start.h"
#include "relay/repeat.h"
#include "wire/failure.h"
#include "wire/fresh_names.h"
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
    if (!kf_proxy_keeps(connection->proxy, kf_text(endpoint->host)))
        kf_set_text(response, endpoint->host, rewrite->host);
    kf_proxy_tell_host(connection->proxy, kf_text(endpoint->host));
    kf_set_number(endpoint->port, kf_broker_map_port(&connection->proxy->broker_map,
                                                     connection->route->frontend, endpoint->node));
    kf_intercept_rack(connection->proxy->faults, &connection->decoder, rewrite->call, endpoint);
    return true;
}

/* Returns false if the response could lead the client around the proxy. */
static bool rewrite_addresses(struct kf_connection *connection, struct kf_call *call,
                              struct kf_error *error)
{
    const struct kf_message *response = call->messages[KF_ANSWERED];
    if (!call->api || !kf_may_have_endpoints(call->api, call->version))
        return true;
    if (!response && call->arena.has_refused)
        return KF_FAIL(
            error,
            "its %s response is too large for kafault, whose limit on one decoded message is %d "
            "MiB (about 700,000 partitions); have the client ask only for its own topics",
            call->api->name, KF_LARGEST_TREE_MIB);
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
    if (response) {
        connection->leave_version =
            KF_MAX(kf_versions_newest(response, &kf_apis[KF_API_LEAVE_GROUP]), 0);
        if (kf_versions_need_cap(response))
            kf_versions_cap(kf_call_change(call, KF_DELIVERED));
    }
}

static void learn(struct kf_connection *connection, struct kf_call *call)
{
    struct kf_proxy *proxy = connection->proxy;
    const struct kf_message *response = call->messages[KF_ANSWERED];
    if (call->key == KF_API_API_VERSIONS)
        cap_versions(connection, call);
    kf_decoder_note_response(&connection->decoder, call, !connection->broker.holes.count);
    if (!response || !call->messages[KF_RECEIVED])
        return;
    if (call->key == KF_API_FIND_COORDINATOR)
        kf_coordinators_learn(proxy->faults, call->messages[KF_RECEIVED], response);
    if (call->key == KF_API_JOIN_GROUP && proxy->options->session_timeout_ms &&
        kf_message_error(response) == KF_ERR_INVALID_SESSION_TIMEOUT)
        kf_warn(&proxy->warnings, "the broker refuses this --session-timeout; its lowest is "
                                  "group.min.session.timeout.ms, 6s by default");
}

size_t kf_response_records_ahead(void *context, struct kf_bytes start)
{
    const struct kf_connection *connection = context;
    const struct kf_call *call = connection->decoder.first_sent;
    int32_t id;
    if (connection->client.transport.tls || !call || call->reply != KF_REPLY_EXPECTED ||
        !kf_api_is(call->api, KF_FETCHES) || !kf_response_correlation_id(start, &id) ||
        id != call->correlation_id)
        return 0;
    return kf_response_missing_records(start, call->api, call->version);
}

static bool take_message(struct kf_connection *connection, struct kf_inflight *inflight,
                         struct kf_bytes header, struct kf_error *error)
{
    struct kf_call *call = &inflight->call;
    struct kf_faults *faults = connection->proxy->faults;
    const struct kf_fresh_names *names = connection->proxy->options->fresh_names;
    struct kf_message *answer = call->messages[KF_ANSWERED];
    bool was_changed = names && answer && kf_strip_fresh_names(answer, names);
    if (names && answer && call->key == KF_API_LIST_OFFSETS && call->messages[KF_FORWARDED])
        was_changed |=
            kf_log_start_apply(&connection->proxy->log_start, call->messages[KF_FORWARDED], answer);
    if (inflight->evicts) {
        struct kf_buffer bytes = {0};
        call->messages[KF_DELIVERED] =
            kf_failed_response(call->messages[KF_RECEIVED], KF_ERR_UNKNOWN_MEMBER_ID);
        kf_response_write(&bytes, call->correlation_id, call->messages[KF_DELIVERED]);
        inflight->frame = kf_outgoing_own(bytes);
        return true;
    }
    if (!rewrite_addresses(connection, call, error))
        return false;
    learn(connection, call);
    kf_intercept_response(faults, &connection->decoder, call, connection->block,
                          &inflight->intercept);
    kf_intercept_prompt_refresh(faults, &connection->decoder, call, &connection->rack_changes_seen);
    if (was_changed || call->messages[KF_DELIVERED] != call->messages[KF_ANSWERED])
        inflight->frame =
            kf_outgoing_encode(&connection->broker, header, call->messages[KF_DELIVERED]);
    return true;
}

bool kf_response_take(struct kf_connection *connection, struct kf_bytes frame,
                      struct kf_error *error)
{
    if (kf_decoder_is_unwanted(&connection->decoder, frame))
        return true;
    struct kf_inflight *inflight =
        (struct kf_inflight *)kf_decoder_match(&connection->decoder, frame);
    if (!inflight)
        return KF_FAIL(error, "it sent a response with a correlation id that was not next");
    inflight->arrived_us = kf_now_us();
    inflight->frame = kf_outgoing_borrow(&connection->broker, frame);
    struct kf_bytes header =
        kf_decode_response(&inflight->call, frame, inflight->arrived_us / 1000);
    if (inflight->call.reply != KF_REPLY_TOKEN &&
        !take_message(connection, inflight, header, error))
        return false;
    kf_repeat_keep_response(connection, &inflight->call, frame);
    if (inflight->call.key == KF_API_METADATA)
        kf_trim_metadata(&inflight->call, &connection->proxy->summaries.topic_table);
    kf_inflight_answer(&connection->calls, inflight);
    return true;
}
