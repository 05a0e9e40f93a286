#include "net/request.h"

#include <stdlib.h>

#include "base/text.h"
#include "fault/bounds.h"
#include "fault/kill.h"
#include "net/bulk.h"
#include "net/clock.h"
#include "net/order.h"
#include "net/outage.h"
#include "wire/codec.h"
#include "wire/failure.h"
#include "wire/frame.h"
#include "wire/group_suffix.h"

/* After SaslHandshake v0 come bare tokens, until a frame starts like the client's requests did. */
static bool is_token(struct kf_link *link, const struct kf_request *header, bool has_header)
{
    if (link->expects_tokens && has_header && header->api && header->readable &&
        kf_hash(header->client_id) == link->client_id_hash && header->version >= 0 &&
        header->version <= INT8_MAX)
        link->expects_tokens = false;
    return link->expects_tokens;
}

static char *software_of(const struct kf_message *request)
{
    const char *name = request ? kf_get_text(&request->root, "ClientSoftwareName") : NULL;
    const char *version = name ? kf_get_text(&request->root, "ClientSoftwareVersion") : NULL;
    return name ? kf_format("%s %s", name, version ? version : "") : NULL;
}

static void identify_client(struct kf_link *link, const struct kf_request *header,
                            const struct kf_message *request)
{
    /* In an API that the table lacks, the bytes where the client id would be may be anything. */
    bool has_id = header->api && header->readable;
    uint64_t hash = kf_hash(has_id ? header->client_id : (struct kf_bytes){0});
    if (link->identified && (!has_id || hash == link->client_id_hash))
        return;
    if (!link->identified)
        link->pid = kf_peer_process(&link->proxy->peers, link->client.transport.fd);
    link->identified = true;
    link->client_id_hash = hash;
    free(link->client_id);
    link->client_id = NULL;
    if (has_id && header->client_id.data) {
        struct kf_buffer clean = {0};
        kf_text_add_clean(&clean, header->client_id);
        link->client_id = kf_buffer_text(&clean);
    }
    kf_digest_identify(&link->digest, link->peer_host, link->client_id, link->pid);
    char *software = software_of(request);
    struct kf_event event = {KF_EVENT_CLIENT, .connection = link->id,
                             .client = {link->client_id, software, link->pid}};
    kf_stream_emit(link->proxy->stream, &event);
    free(software);
}

static void warn_of_mechanism(struct kf_link *link, const struct kf_message *handshake)
{
    const char *mechanism = kf_get_text(&handshake->root, "Mechanism");
    if (kf_text_equal(mechanism, "GSSAPI") || kf_text_equal(mechanism, "AWS_MSK_IAM"))
        kf_proxy_complain(
            link->proxy,
            "SASL %s signs the broker's host name, and clients are told the proxy's, so it "
            "fails through a proxy; use SCRAM, PLAIN or a client certificate (--upstream-cert)",
            mechanism);
}

static void read_request(struct kf_link *link, struct kf_call *call,
                         const struct kf_request *header)
{
    call->api = header->api;
    link->proxy->requests[call->api ? call->api->key : KF_API_COUNT]++;
    call->key = header->key;
    call->version = header->version;
    call->correlation_id = header->correlation_id;
    bool known = call->api && kf_versions_hold(call->api->versions, call->version);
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
        call->stirs_group = call->fingerprint != link->last_heartbeat_hash;
        link->last_heartbeat_hash = call->fingerprint;
    }
    if (call->key == KF_API_SASL_HANDSHAKE && request)
        warn_of_mechanism(link, request);
    link->expects_tokens = call->key == KF_API_SASL_HANDSHAKE && call->version == 0;
    link->produces |= kf_api_is(call->api, KF_PRODUCES);
    link->consumes |= kf_api_is(call->api, KF_COORDINATES | KF_FETCHES);
    identify_client(link, header, request);
}

static void answer_ourselves(struct kf_call *call, struct kf_message *response)
{
    call->reply = KF_REPLY_FROM_US;
    call->messages[KF_DELIVERED] = response;
    kf_response_write(&call->owned, call->correlation_id, response);
}

/* Nothing else in kafault knows of fresh group ids. */
static const struct kf_message *as_broker_sees(const struct kf_link *link,
                                               const struct kf_message *request)
{
    const char *suffix = link->proxy->options->group_suffix;
    return suffix && request ? kf_with_group_suffix(request, suffix) : request;
}

static void disown(struct kf_link *link, struct kf_call *call, const struct kf_blow *blow)
{
    const struct kf_message *heartbeat = call->messages[KF_RECEIVED];
    link->spared_by = blow->fault;
    if (blow->kind == KF_BLOW_DISOWN) {
        answer_ourselves(call, kf_failed_response(heartbeat, KF_ERR_UNKNOWN_MEMBER_ID));
        return;
    }
    call->reply = KF_REPLY_DISOWNS;
    call->messages[KF_FORWARDED] =
        kf_kill_leave_request(heartbeat, link->leave_version, blow->fault->rule.reason);
    kf_request_write(&call->owned, call->correlation_id, link->client_id,
                     as_broker_sees(link, call->messages[KF_FORWARDED]));
}

/* Returns the kind of blow that a kill dealt the call. */
static enum kf_blow_kind apply_kills(struct kf_link *link, struct kf_call *call)
{
    struct kf_subject subject = kf_link_subject(link, call, false);
    struct kf_blow blow = kf_kill_judge_request(link->proxy->faults, &subject);
    if (blow.kind)
        kf_call_add_fault(call, blow.fault->id);
    if (blow.kind == KF_BLOW_RESET)
        kf_link_cut(link, blow.fault);
    else if (blow.kind == KF_BLOW_SILENCE)
        link->frozen_by = blow.fault;
    else if (blow.kind)
        disown(link, call, &blow);
    return blow.kind;
}

static void shorten_session(const struct kf_link *link, struct kf_call *call)
{
    int64_t limit_ms = link->proxy->options->session_timeout_ms;
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const struct kf_faults *faults = link->proxy->faults;
    if (limit_ms && call->key == KF_API_JOIN_GROUP && request && !faults->dry_run &&
        kf_bounds_hold_group(faults, NULL, kf_request_group(request, 0)) &&
        kf_get_number(&request->root, "SessionTimeoutMs") > limit_ms)
        kf_set_number(kf_get(&kf_call_change(call, KF_FORWARDED)->root, "SessionTimeoutMs"),
                      limit_ms);
}

/* The broker must not act on what the error is for, and must still see the rest. */
static void keep_from_broker(struct kf_link *link, struct kf_call *call, struct kf_fault *fault,
                             struct kf_bytes body)
{
    struct kf_scope scope = kf_fault_scope(fault, &link->proxy->digests.catalog);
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
static void undo_edits_out_of_bounds(struct kf_link *link, struct kf_call *call)
{
    struct kf_subject edited = kf_link_subject(link, call, false);
    edited.request = call->messages[KF_FORWARDED];
    for (size_t i = 0; i < call->ruling.count; i++) {
        const struct kf_fault *fault = call->ruling.hits[i].fault;
        if (!kf_rule_edits(&fault->rule) ||
            kf_bounds_hold_call(link->proxy->faults, fault, &edited))
            continue;
        call->messages[KF_FORWARDED] = call->messages[KF_RECEIVED];
        kf_proxy_complain(link->proxy, "an edit that named a group out of bounds was left undone");
    }
}

static void apply_rules(struct kf_link *link, struct kf_call *call, struct kf_bytes body)
{
    struct kf_subject subject = kf_link_subject(link, call, false);
    kf_call_set_ruling(call, kf_faults_judge(link->proxy->faults, &subject, &call->arena));
    struct kf_fault *decider = call->ruling.decider;
    if (call->ruling.edits) {
        kf_ruling_edit(&call->ruling, &subject, kf_call_change(call, KF_FORWARDED));
        undo_edits_out_of_bounds(link, call);
    }
    if (decider && decider->rule.drop == KF_DROP_EMPTY)
        call->request_fault = decider;
    /* A broker can report an error to a client that awaits no answer only by hanging up. */
    else if (decider && decider->rule.error && call->reply == KF_REPLY_NONE)
        call->ruling.closes = true;
    else if (decider && decider->rule.error)
        keep_from_broker(link, call, decider, body);
}

size_t kf_request_records_ahead(void *context, struct kf_bytes start)
{
    const struct kf_link *link = context;
    struct kf_request header;
    if (link->broker.transport.tls || link->expects_tokens || !kf_request_parse(start, &header) ||
        !header.readable || header.key != KF_API_PRODUCE)
        return 0;
    return kf_missing_records(header.api, header.version, false, header.body);
}

void kf_request_take(struct kf_link *link, struct kf_bytes frame)
{
    struct kf_request header;
    bool has_header = kf_request_parse(frame, &header);
    bool token = is_token(link, &header, has_header);
    if (!token && !has_header) {
        kf_proxy_complain(link->proxy,
                          "closed a connection from %s: it sent a frame too short for a request",
                          link->peer_host);
        kf_link_close(link, KF_CLOSE_BAD_CLIENT, "a frame too short for a request");
        return;
    }
    struct kf_call *call = kf_call_new();
    call->arrived_us = kf_now_us();
    call->stage_ms[KF_RECEIVED] = call->arrived_us / 1000;
    if (token) {
        call->key = KF_UNKNOWN;
        call->reply = KF_REPLY_TOKEN;
    } else {
        read_request(link, call, &header);
        shorten_session(link, call);
    }

    if (!kf_link_survives_outages(link, call)) {
        kf_call_free(call);
        return;
    }
    enum kf_blow_kind blow = token || link->frozen_by ? KF_BLOW_NONE : apply_kills(link, call);
    if (blow == KF_BLOW_RESET) {
        kf_call_free(call);
        return;
    }
    struct kf_digests *digests = &link->proxy->digests;
    bool fetches = kf_api_is(call->api, KF_FETCHES) && call->messages[KF_RECEIVED];
    if (fetches)
        kf_digest_fetch_request(digests, &link->digest, call->messages[KF_RECEIVED],
                                call->stage_ms[KF_RECEIVED]);
    if (!token && !blow && !link->frozen_by)
        apply_rules(link, call, header.body);
    if (fetches)
        kf_digest_fetcher(digests, &link->digest, call->messages[KF_RECEIVED],
                          call->messages[KF_FORWARDED], link->broker_id);
    const struct kf_message *sent = as_broker_sees(link, call->messages[KF_FORWARDED]);
    if (!call->owned.size && sent != call->messages[KF_RECEIVED]) {
        kf_bulk_fill(&link->client);
        kf_frame_write(&call->owned, header.header, sent);
    }
    call->frame = call->owned.size ? kf_buffer_bytes(&call->owned) : frame;
    kf_order_add(&link->calls, call);
}
