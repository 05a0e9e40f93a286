#include "relay/repeat.h"

#include <string.h>

#include "relay/inflight.h"
#include "relay/proxy.h"

enum {
    LARGEST = 512,
    ID_SIZE = 4,
    REQUEST_ID_AT = KF_SIZE_WIDTH + 4,
    RESPONSE_ID_AT = KF_SIZE_WIDTH
};

static void keep(struct kf_buffer *kept, struct kf_bytes frame)
{
    kept->size = 0;
    kf_buffer_add(kept, frame.data, frame.size);
}

void kf_repeat_keep_request(struct kf_connection *connection, const struct kf_call *call,
                            struct kf_bytes frame)
{
    struct kf_repeat *repeat = &connection->repeat;
    if (!kf_api_is(call->api, KF_HEARTBEATS))
        return;
    /* With no other in flight, the next heartbeat's answer is this one's. */
    bool is_plain = frame.size <= LARGEST && !connection->calls.count &&
                    !connection->proxy->options->fresh_names;
    keep(&repeat->request, is_plain ? frame : (struct kf_bytes){0});
    repeat->key = call->key;
    repeat->fingerprint = 0;
}

void kf_repeat_keep_response(struct kf_connection *connection, const struct kf_call *call,
                             struct kf_bytes frame)
{
    struct kf_repeat *repeat = &connection->repeat;
    if (!kf_api_is(call->api, KF_HEARTBEATS) || !repeat->request.size || frame.size > LARGEST ||
        kf_call_is_notable(call))
        return;
    keep(&repeat->response, frame);
    repeat->fingerprint = call->fingerprint;
}

static bool is_same_but_for_id(const struct kf_buffer *kept, struct kf_bytes frame, size_t id_at)
{
    size_t rest = id_at + ID_SIZE;
    return frame.size == kept->size && memcmp(frame.data, kept->data, id_at) == 0 &&
           memcmp(frame.data + rest, kept->data + rest, frame.size - rest) == 0;
}

static bool is_undisturbed(const struct kf_connection *connection)
{
    const struct kf_faults *faults = connection->proxy->faults;
    for (size_t i = 0; i < faults->live.count; i++) {
        const struct kf_rule *rule = &faults->live.items[i]->rule;
        if (!rule->api_names || rule->apis[connection->repeat.key])
            return false;
    }
    return connection->state == KF_CONNECTION_RELAYING && !connection->block &&
           !connection->proxy->review_is_due && !connection->broker.output &&
           !connection->client.output && !connection->broker.corked && !connection->client.corked;
}

bool kf_repeat_request(struct kf_connection *connection, struct kf_bytes frame)
{
    struct kf_repeat *repeat = &connection->repeat;
    if (!repeat->fingerprint || repeat->fingerprint != connection->decoder.summary.last_heartbeat ||
        repeat->sent_ms || connection->calls.count ||
        !is_same_but_for_id(&repeat->request, frame, REQUEST_ID_AT) || !is_undisturbed(connection))
        return false;
    memcpy(repeat->request.data + REQUEST_ID_AT, frame.data + REQUEST_ID_AT, ID_SIZE);
    repeat->sent_ms = kf_sockets_now_ms(connection->client.shared);
    connection->proxy->requests[repeat->key]++;
    kf_socket_write_soon(&connection->broker, kf_buffer_bytes(&repeat->request));
    return true;
}

bool kf_repeat_response(struct kf_connection *connection, struct kf_bytes frame)
{
    struct kf_repeat *repeat = &connection->repeat;
    if (!repeat->sent_ms || !is_same_but_for_id(&repeat->response, frame, RESPONSE_ID_AT) ||
        memcmp(frame.data + RESPONSE_ID_AT, repeat->request.data + REQUEST_ID_AT, ID_SIZE) != 0 ||
        !is_undisturbed(connection) ||
        kf_sockets_now_ms(connection->client.shared) - repeat->sent_ms > KF_SLOW_CALL_MS)
        return false;
    kf_socket_write_now(&connection->client);
    memcpy(repeat->response.data + RESPONSE_ID_AT, frame.data + RESPONSE_ID_AT, ID_SIZE);
    kf_socket_write_soon(&connection->client, kf_buffer_bytes(&repeat->response));
    kf_summary_heartbeat(connection->decoder.shared, &connection->decoder.summary,
                         repeat->fingerprint, repeat->sent_ms);
    repeat->sent_ms = 0;
    return true;
}

void kf_repeat_hand_over(struct kf_connection *connection)
{
    struct kf_repeat *repeat = &connection->repeat;
    int64_t sent_ms = repeat->sent_ms;
    kf_socket_write_now(&connection->broker);
    kf_socket_write_now(&connection->client);
    if (!sent_ms)
        return;
    repeat->sent_ms = 0;
    struct kf_inflight *inflight = kf_alloc(sizeof *inflight);
    struct kf_request header;
    if (!kf_decode_request(&connection->decoder, &inflight->call, kf_buffer_bytes(&repeat->request),
                           sent_ms, &header))
        kf_must(NULL);
    kf_inflight_add_sent(&connection->calls, inflight);
    kf_decoder_forward(&connection->decoder, &inflight->call, sent_ms);
}

void kf_repeat_free(struct kf_repeat *repeat)
{
    kf_buffer_free(&repeat->request);
    kf_buffer_free(&repeat->response);
}
