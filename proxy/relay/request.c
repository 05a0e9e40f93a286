#include "relay/request.h"

#include <stdlib.h>

#include "base/text.h"
#include "fault/group_filter.h"
#include "fault/kill.h"
#include "relay/clock.h"
#include "relay/inflight.h"
#include "relay/outage.h"
#include "relay/splice.h"
#include "wire/codec.h"
#include "wire/failure.h"
#include "wire/frame.h"
#include "wire/group_suffix.h"

/* After SaslHandshake v0 come bare tokens, until a frame starts like the client's requests did. */
static bool is_token(struct kf_connection *connection, const struct kf_request *header,
                     bool has_header)
{
    if (connection->expects_tokens && has_header && header->api && header->readable &&
        kf_hash(header->client_id) == connection->client_id_hash && header->version >= 0 &&
        header->version <= INT8_MAX)
        connection->expects_tokens = false;
    return connection->expects_tokens;
}

static char *software_of(const struct kf_message *request)
{
    const char *name = request ? kf_get_text(&request->root, "ClientSoftwareName") : NULL;
    const char *version = name ? kf_get_text(&request->root, "ClientSoftwareVersion") : NULL;
    return name ? kf_format("%s %s", name, version ? version : "") : NULL;
}

static void identify_client(struct kf_connection *connection, const struct kf_request *header,
                            const struct kf_message *request)
{
    /* In an API that the table lacks, the bytes where the client id would be may be anything. */
    bool has_id = header->api && header->readable;
    uint64_t hash = kf_hash(has_id ? header->client_id : (struct kf_bytes){0});
    if (connection->identified && (!has_id || hash == connection->client_id_hash))
        return;
    if (!connection->identified)
        connection->pid =
            kf_peer_process(&connection->proxy->peers, connection->client.transport.fd);
    connection->identified = true;
    connection->client_id_hash = hash;
    free(connection->client_id);
    connection->client_id = NULL;
    if (has_id && header->client_id.data) {
        struct kf_buffer clean = {0};
        kf_text_add_clean(&clean, header->client_id);
        connection->client_id = kf_buffer_text(&clean);
    }
    kf_summary_identify(&connection->summary, connection->peer_host, connection->client_id,
                        connection->pid);
    char *software = software_of(request);
    struct kf_event event = {KF_EVENT_CLIENT, .connection = connection->id,
                             .client = {connection->client_id, software, connection->pid}};
    kf_bus_emit(connection->proxy->bus, &event);
    free(software);
}

static void warn_of_mechanism(struct kf_connection *connection, const struct kf_message *handshake)
{
    const char *mechanism = kf_get_text(&handshake->root, "Mechanism");
    if (kf_text_equal(mechanism, "GSSAPI") || kf_text_equal(mechanism, "AWS_MSK_IAM"))
        kf_proxy_warn(
            connection->proxy,
            "SASL %s signs the broker's host name, and clients are told the proxy's, so it "
            "fails through a proxy; use SCRAM, PLAIN or a client certificate (--upstream-cert)",
            mechanism);
}

static void read_request(struct kf_connection *connection, struct kf_call *call,
                         const struct kf_request *header)
{
    call->api = header->api;
    connection->proxy->requests[call->api ? call->api->key : KF_API_COUNT]++;
    call->key = header->key;
    call->version = header->version;
    call->correlation_id = header->correlation_id;
    bool known = call->api && kf_versions_contain(call->api->versions, call->version);
    struct kf_message *request = NULL;
    /* Credentials are not even decoded; a blank stands in, so that an error can be faked. */
    if (known && kf_api_is(call->api, KF_SECRET))
        request = kf_message_new(&call->arena, call->api, call->version, false);
    else if (header->readable)
        request = kf_decode(&call->arena, call->api, call->version, false, header->body);
    call->messages[KF_RECEIVED] = call->messages[KF_FORWARDED] = request;
    call->undecodable = known && !request;

    if (call->key == KF_API_PRODUCE && (!request || kf_get_number(&request->root, "Acks") == 0))
        call->reply = request ? KF_REPLY_NONE : KF_REPLY_PERHAPS;
    if (kf_api_is(call->api, KF_BEATS))
        call->fingerprint = kf_hash(header->body);
    call->stirs_group = kf_api_is(call->api, KF_STIRS_GROUP);
    /* In the newer protocols a heartbeat that is no repeat may join, leave or give things up. */
    if (kf_api_is(call->api, KF_BEATS) && call->key != KF_API_HEARTBEAT) {
        call->stirs_group = call->fingerprint != connection->last_heartbeat_hash;
        connection->last_heartbeat_hash = call->fingerprint;
    }
    if (call->key == KF_API_SASL_HANDSHAKE && request)
        warn_of_mechanism(connection, request);
    connection->expects_tokens = call->key == KF_API_SASL_HANDSHAKE && call->version == 0;
    connection->produces |= kf_api_is(call->api, KF_PRODUCES);
    connection->consumes |= kf_api_is(call->api, KF_COORDINATES | KF_FETCHES);
    identify_client(connection, header, request);
}

static void answer_ourselves(struct kf_call *call, struct kf_message *response)
{
    call->reply = KF_REPLY_FROM_US;
    call->messages[KF_DELIVERED] = response;
    kf_response_write(&call->owned, call->correlation_id, response);
}

/* Nothing else in kafault knows of fresh group ids. */
static const struct kf_message *as_broker_sees(const struct kf_connection *connection,
                                               const struct kf_message *request)
{
    const char *suffix = connection->proxy->options->group_suffix;
    return suffix && request ? kf_with_group_suffix(request, suffix) : request;
}

static void disown(struct kf_connection *connection, struct kf_call *call,
                   const struct kf_kill_action *kill_action)
{
    const struct kf_message *heartbeat = call->messages[KF_RECEIVED];
    connection->spared_by = kill_action->fault;
    if (kill_action->kind == KF_KILL_ACTION_DISOWN) {
        answer_ourselves(call, kf_failed_response(heartbeat, KF_ERR_UNKNOWN_MEMBER_ID));
        return;
    }
    call->reply = KF_REPLY_DISOWNS;
    call->messages[KF_FORWARDED] = kf_kill_leave_request(heartbeat, connection->leave_version,
                                                         kill_action->fault->rule.reason);
    kf_request_write(&call->owned, call->correlation_id, connection->client_id,
                     as_broker_sees(connection, call->messages[KF_FORWARDED]));
}

/* Returns the kind of kill action that a kill dealt the call. */
static enum kf_kill_action_kind apply_kills(struct kf_connection *connection, struct kf_call *call)
{
    struct kf_call_context call_context = kf_connection_call_context(connection, call, false);
    struct kf_kill_action kill_action =
        kf_kill_judge_request(connection->proxy->faults, &call_context);
    if (kill_action.kind)
        kf_call_add_fault(call, kill_action.fault->id);
    if (kill_action.kind == KF_KILL_ACTION_RESET)
        kf_connection_cut(connection, kill_action.fault);
    else if (kill_action.kind == KF_KILL_ACTION_SILENCE)
        connection->frozen_by = kill_action.fault;
    else if (kill_action.kind)
        disown(connection, call, &kill_action);
    return kill_action.kind;
}

static void shorten_session(const struct kf_connection *connection, struct kf_call *call)
{
    int64_t limit_ms = connection->proxy->options->session_timeout_ms;
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const struct kf_faults *faults = connection->proxy->faults;
    if (limit_ms && call->key == KF_API_JOIN_GROUP && request && !faults->dry_run &&
        kf_group_filter_allows_group(faults, NULL, kf_request_group(request, 0)) &&
        kf_get_number(&request->root, "SessionTimeoutMs") > limit_ms)
        kf_set_number(kf_get(&kf_call_change(call, KF_FORWARDED)->root, "SessionTimeoutMs"),
                      limit_ms);
}

/* The broker must not act on what the error is for, and must still see the rest. */
static void keep_from_broker(struct kf_connection *connection, struct kf_call *call,
                             struct kf_fault *fault, struct kf_bytes body)
{
    struct kf_place_filter scope =
        kf_fault_place_filter(fault, &connection->proxy->summaries.topic_table);
    const struct kf_message *request = call->messages[KF_RECEIVED];
    bool narrow = kf_fails_in_part(call->api, &scope);
    if (call->key == KF_API_METADATA)
        kf_set_number(kf_get(&kf_call_change(call, KF_FORWARDED)->root, "AllowAutoTopicCreation"),
                      0);
    if (kf_api_is(call->api, narrow ? KF_ONLY_ASKS | KF_FETCHES : KF_ONLY_ASKS) ||
        (narrow && kf_places_remove(kf_call_change(call, KF_FORWARDED), &scope))) {
        call->request_fault = fault;
        return;
    }
    struct kf_message *response = kf_message_new(&call->arena, call->api, call->version, true);
    /* An error for each thing that was asked must name them, and a blank cannot. */
    if (kf_api_is(call->api, KF_SECRET) && !kf_get_role(&response->root, KF_ROLE_ERROR)) {
        const struct kf_message *asked =
            kf_decode(&call->arena, call->api, call->version, false, body);
        request = asked ? asked : request;
    }
    kf_fail_response(response, request, fault->rule.error, &scope);
    answer_ourselves(call, response);
}

/* An edit could otherwise aim a request at any group. */
static void undo_edits_out_of_bounds(struct kf_connection *connection, struct kf_call *call)
{
    struct kf_call_context edited = kf_connection_call_context(connection, call, false);
    edited.request = call->messages[KF_FORWARDED];
    for (size_t i = 0; i < call->match.count; i++) {
        const struct kf_fault *fault = call->match.hits[i].fault;
        if (!kf_rule_edits(&fault->rule) ||
            kf_group_filter_allows_call(connection->proxy->faults, fault, &edited))
            continue;
        call->messages[KF_FORWARDED] = call->messages[KF_RECEIVED];
        kf_proxy_warn(connection->proxy,
                      "an edit that named a group out of bounds was left undone");
    }
}

static void apply_rules(struct kf_connection *connection, struct kf_call *call,
                        struct kf_bytes body)
{
    struct kf_call_context call_context = kf_connection_call_context(connection, call, false);
    kf_call_set_match(call,
                      kf_faults_match(connection->proxy->faults, &call_context, &call->arena));
    struct kf_fault *decider = call->match.decider;
    if (call->match.edits) {
        kf_match_edit(&call->match, &call_context, kf_call_change(call, KF_FORWARDED));
        undo_edits_out_of_bounds(connection, call);
    }
    if (decider && decider->rule.drop == KF_DROP_EMPTY)
        call->request_fault = decider;
    /* A broker can report an error to a client that awaits no answer only by hanging up. */
    else if (decider && decider->rule.error && call->reply == KF_REPLY_NONE)
        call->match.closes = true;
    else if (decider && decider->rule.error)
        keep_from_broker(connection, call, decider, body);
}

size_t kf_request_records_ahead(void *context, struct kf_bytes start)
{
    const struct kf_connection *connection = context;
    struct kf_request header;
    if (connection->broker.transport.tls || connection->expects_tokens ||
        !kf_request_parse(start, &header) || !header.readable || header.key != KF_API_PRODUCE)
        return 0;
    return kf_missing_records(header.api, header.version, false, header.body);
}

void kf_request_take(struct kf_connection *connection, struct kf_bytes frame)
{
    struct kf_request header;
    bool has_header = kf_request_parse(frame, &header);
    bool token = is_token(connection, &header, has_header);
    if (!token && !has_header) {
        kf_proxy_warn(connection->proxy,
                      "closed a connection from %s: it sent a frame too short for a request",
                      connection->peer_host);
        kf_connection_close(connection, KF_CLOSE_BAD_CLIENT, "a frame too short for a request");
        return;
    }
    struct kf_call *call = kf_call_new();
    call->arrived_us = kf_now_us();
    call->stage_ms[KF_RECEIVED] = call->arrived_us / 1000;
    if (token) {
        call->key = KF_UNKNOWN;
        call->reply = KF_REPLY_TOKEN;
    } else {
        read_request(connection, call, &header);
        shorten_session(connection, call);
    }

    if (!kf_connection_survives_outages(connection, call)) {
        kf_call_free(call);
        return;
    }
    enum kf_kill_action_kind kill_action =
        token || connection->frozen_by ? KF_KILL_ACTION_NONE : apply_kills(connection, call);
    if (kill_action == KF_KILL_ACTION_RESET) {
        kf_call_free(call);
        return;
    }
    struct kf_activity_summaries *summaries = &connection->proxy->summaries;
    bool fetches = kf_api_is(call->api, KF_FETCHES) && call->messages[KF_RECEIVED];
    if (fetches)
        kf_summary_fetch_request(summaries, &connection->summary, call->messages[KF_RECEIVED],
                                 call->stage_ms[KF_RECEIVED]);
    if (!token && !kill_action && !connection->frozen_by)
        apply_rules(connection, call, header.body);
    if (fetches)
        kf_summary_fetcher(summaries, &connection->summary, call->messages[KF_RECEIVED],
                           call->messages[KF_FORWARDED], connection->broker_id);
    const struct kf_message *sent = as_broker_sees(connection, call->messages[KF_FORWARDED]);
    if (!call->owned.size && sent != call->messages[KF_RECEIVED]) {
        kf_splice_fill(&connection->client);
        kf_frame_write(&call->owned, header.header, sent);
    }
    call->frame = call->owned.size ? kf_buffer_bytes(&call->owned) : frame;
    kf_inflight_add(&connection->calls, call);
}
