#include "relay/request.h"

#include "base/text.h"
#include "fault/group_filter.h"
#include "fault/kill.h"
#include "relay/clock.h"
#include "relay/inflight.h"
#include "relay/outage.h"
#include "relay/repeat.h"
#include "wire/codec.h"
#include "wire/failure.h"
#include "wire/fresh_names.h"

static void warn_of_mechanism(struct kf_connection *connection, const struct kf_message *handshake)
{
    const char *mechanism = kf_get_text(&handshake->root, "Mechanism");
    if (!connection->proxy->options->keeps_host_names &&
        (kf_text_equal(mechanism, "GSSAPI") || kf_text_equal(mechanism, "AWS_MSK_IAM")))
        kf_warn(&connection->proxy->warnings,
                "SASL %s signs the broker's host name, and clients are told the proxy's, so it "
                "fails; add --keep-host-names",
                mechanism);
}

/* Nothing else in kafault knows of fresh names. */
static const struct kf_message *as_broker_sees(const struct kf_connection *connection,
                                               const struct kf_message *request)
{
    struct kf_fresh_names *names = connection->proxy->options->fresh_names;
    return names && request ? kf_with_fresh_names(request, connection->decoder.client_id, names)
                            : request;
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

static enum kf_kill_action_kind apply_kills(struct kf_connection *connection,
                                            struct kf_inflight *inflight)
{
    struct kf_call *call = &inflight->call;
    struct kf_call_context context = kf_call_context_of(&connection->decoder, call, false);
    struct kf_kill_action action = kf_kill_judge_request(connection->proxy->faults, &context);
    if (!action.kind)
        return action.kind;
    kf_call_add_fault(call, action.fault->id);
    if (action.kind == KF_KILL_ACTION_RESET) {
        kf_connection_cut(connection, action.fault);
    } else if (action.kind == KF_KILL_ACTION_SILENCE) {
        kf_connection_block(connection, KF_BLOCKED_BY_SILENCE, action.fault);
    } else if (action.kind == KF_KILL_ACTION_EVICT) {
        kf_fault_hold(&connection->spared_by, action.fault);
        inflight->evicts = true;
        call->messages[KF_FORWARDED] = kf_kill_leave_request(
            context.request, connection->leave_version, action.fault->rule.reason);
    } else {
        kf_fault_hold(&connection->spared_by, action.fault);
        inflight->intercept.is_answered = true;
        call->messages[KF_DELIVERED] =
            kf_failed_response(context.request, KF_ERR_UNKNOWN_MEMBER_ID);
    }
    return action.kind;
}

static struct kf_outgoing frame_to_send(struct kf_connection *connection,
                                        const struct kf_inflight *inflight, struct kf_bytes header,
                                        struct kf_bytes frame)
{
    const struct kf_call *call = &inflight->call;
    const struct kf_message *sent = as_broker_sees(connection, call->messages[KF_FORWARDED]);
    struct kf_buffer bytes = {0};
    if (inflight->intercept.is_answered)
        kf_response_write(&bytes, call->correlation_id, call->messages[KF_DELIVERED]);
    else if (inflight->evicts)
        kf_request_write(&bytes, call->correlation_id, connection->decoder.client_id, sent);
    else if (sent != call->messages[KF_RECEIVED])
        return kf_outgoing_encode(&connection->client, header, sent);
    else
        return kf_outgoing_borrow(&connection->client, frame);
    return kf_outgoing_own(bytes);
}

size_t kf_request_records_ahead(void *context, struct kf_bytes start)
{
    const struct kf_connection *connection = context;
    struct kf_request header;
    if (connection->broker.transport.tls || connection->decoder.expects_tokens ||
        !kf_request_parse(start, &header) || !header.readable || header.key != KF_API_PRODUCE)
        return 0;
    return kf_missing_records(header.api, header.version, false, header.body);
}

/* Returns false if a fault has reset the client, and the request is dropped. */
/* The client will ask again. The broker must not have answered, since under SASL it does so only
 * once. */
static bool refuses_newer_api_versions(struct kf_inflight *inflight)
{
    struct kf_call *call = &inflight->call;
    if (call->key != KF_API_API_VERSIONS || call->version <= call->api->versions.last)
        return false;
    const struct kf_message *request = kf_message_new(&call->arena, call->api, 0, false);
    call->messages[KF_DELIVERED] = kf_failed_response(request, KF_ERR_UNSUPPORTED_VERSION);
    inflight->intercept.is_answered = true;
    return true;
}

static bool apply_faults(struct kf_connection *connection, struct kf_inflight *inflight,
                         struct kf_bytes body)
{
    struct kf_call *call = &inflight->call;
    if (!kf_connection_survives_outages(connection, call))
        return false;
    if (call->reply == KF_REPLY_TOKEN || refuses_newer_api_versions(inflight))
        return true;
    enum kf_kill_action_kind kill =
        connection->block ? KF_KILL_ACTION_NONE : apply_kills(connection, inflight);
    if (kill == KF_KILL_ACTION_RESET)
        return false;
    kf_decoder_note_fetch(&connection->decoder, call);
    if (!kill && !connection->block)
        kf_intercept_request(connection->proxy->faults, &connection->decoder, call, body,
                             &inflight->intercept);
    kf_intercept_share_session(&connection->decoder, call, &inflight->intercept,
                               &connection->has_reduced_share_session);
    kf_decoder_note_fetcher(&connection->decoder, call);
    return true;
}

bool kf_request_take(struct kf_connection *connection, struct kf_bytes frame)
{
    struct kf_proxy *proxy = connection->proxy;
    struct kf_inflight *inflight = kf_alloc(sizeof *inflight);
    struct kf_call *call = &inflight->call;
    struct kf_request header;

    inflight->arrived_us = kf_now_us();
    if (!kf_decode_request(&connection->decoder, call, frame, inflight->arrived_us / 1000,
                           &header)) {
        kf_inflight_free(inflight);
        return false;
    }

    if (call->reply != KF_REPLY_TOKEN)
        proxy->requests[call->api ? call->api->key : KF_API_COUNT]++;
    if (call->key == KF_API_SASL_HANDSHAKE && call->messages[KF_RECEIVED])
        warn_of_mechanism(connection, call->messages[KF_RECEIVED]);
    kf_repeat_keep_request(connection, call, frame);
    shorten_session(connection, call);
    if (apply_faults(connection, inflight, header.body)) {
        inflight->frame = frame_to_send(connection, inflight, header.header, frame);
        kf_inflight_add(&connection->calls, inflight);
    } else {
        kf_inflight_free(inflight);
    }
    return true;
}
