#include "decode/decoder.h"

#include <stdlib.h>

#include "base/assert.h"
#include "base/text.h"
#include "decode/metadata.h"
#include "wire/codec.h"
#include "wire/failure.h"

/* After SaslHandshake v0 come bare tokens, until a frame starts like the client's requests did. */
static bool is_token(struct kf_decoder *decoder, const struct kf_request *header, bool has_header)
{
    if (decoder->expects_tokens && has_header && header->api && header->readable &&
        kf_hash(header->client_id) == decoder->client_id_hash && header->version >= 0 &&
        header->version <= INT8_MAX)
        decoder->expects_tokens = false;
    return decoder->expects_tokens;
}

static char *software_of(const struct kf_message *request)
{
    const char *name = request ? kf_get_text(&request->root, "ClientSoftwareName") : NULL;
    const char *version = name ? kf_get_text(&request->root, "ClientSoftwareVersion") : NULL;
    return name ? kf_format("%s %s", name, version ? version : "") : NULL;
}

static void identify_client(struct kf_decoder *decoder, const struct kf_request *header,
                            const struct kf_message *request)
{
    /* In an API that the table lacks, the bytes where the client id would be may be anything. */
    bool has_id = header->api && header->readable;
    uint64_t hash = kf_hash(has_id ? header->client_id : (struct kf_bytes){0});
    if (decoder->is_identified && (!has_id || hash == decoder->client_id_hash))
        return;
    decoder->is_identified = true;
    decoder->client_id_hash = hash;
    kf_replace(&decoder->client_id, NULL);
    if (has_id && header->client_id.data) {
        struct kf_buffer clean = {0};
        kf_text_add_clean(&clean, header->client_id);
        decoder->client_id = kf_buffer_text(&clean);
    }
    decoder->summary.activity.connection = decoder->connection;
    kf_summary_identify(&decoder->summary, decoder->address, decoder->client_id, decoder->pid);

    char *software = software_of(request);
    kf_bus_emit(decoder->shared->bus,
                &(struct kf_event){KF_EVENT_CLIENT, .connection = decoder->connection,
                                   .client = {decoder->client_id, software, decoder->pid}});
    free(software);
}

static void decode_body(struct kf_call *call, const struct kf_request *header)
{
    call->api = header->api;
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
}

bool kf_decode_request(struct kf_decoder *decoder, struct kf_call *call, struct kf_bytes frame,
                       int64_t at_ms, struct kf_request *header)
{
    bool has_header = kf_request_parse(frame, header);
    call->stage_ms[KF_RECEIVED] = at_ms;
    if (is_token(decoder, header, has_header)) {
        call->key = KF_UNKNOWN;
        call->reply = KF_REPLY_TOKEN;
        return true;
    }
    if (!has_header)
        return false;
    decode_body(call, header);

    call->affects_group = kf_api_is(call->api, KF_AFFECTS_GROUP);
    if (kf_api_is(call->api, KF_HEARTBEATS))
        call->fingerprint = kf_hash(header->body);
    /* In the newer protocols a heartbeat that is no repeat may join, leave or give things up. */
    if (kf_api_is(call->api, KF_HEARTBEATS) && call->key != KF_API_HEARTBEAT) {
        call->affects_group = call->fingerprint != decoder->last_heartbeat_hash;
        decoder->last_heartbeat_hash = call->fingerprint;
    }
    decoder->expects_tokens = call->key == KF_API_SASL_HANDSHAKE && call->version == 0;
    decoder->produces |= kf_api_is(call->api, KF_PRODUCES);
    decoder->consumes |= kf_api_is(call->api, KF_COORDINATES | KF_FETCHES);
    identify_client(decoder, header, call->messages[KF_RECEIVED]);
    return true;
}

static bool is_fetch(const struct kf_call *call, enum kf_stage stage)
{
    return kf_api_is(call->api, KF_FETCHES) && call->messages[stage];
}

void kf_decoder_note_fetch(struct kf_decoder *decoder, const struct kf_call *call)
{
    if (!is_fetch(call, KF_RECEIVED))
        return;
    kf_topic_table_tell(&decoder->shared->topic_table, call->messages[KF_RECEIVED],
                        decoder->shared->bus);
    kf_summary_fetch_request(decoder->shared, &decoder->summary, call->messages[KF_RECEIVED],
                             call->stage_ms[KF_RECEIVED]);
}

void kf_decoder_note_fetcher(struct kf_decoder *decoder, const struct kf_call *call)
{
    if (is_fetch(call, KF_RECEIVED))
        kf_summary_fetcher(decoder->shared, &decoder->summary, call->messages[KF_RECEIVED],
                           call->messages[KF_FORWARDED], decoder->broker);
}

void kf_decoder_forward(struct kf_decoder *decoder, struct kf_call *call, int64_t at_ms)
{
    assert(call->state == KF_CALL_RECEIVED);
    call->state = KF_CALL_SENT;
    call->stage_ms[KF_FORWARDED] = at_ms;
    if (call->reply == KF_REPLY_NONE) {
        decoder->unacknowledged++;
        kf_decoder_finish(decoder, call, 0);
        return;
    }
    *(decoder->first_sent ? &decoder->last_sent->next_sent : &decoder->first_sent) = call;
    decoder->last_sent = call;
    if (call->stages_emitted || call->faults.count || call->affects_group)
        kf_decoder_emit(decoder, call);
}

static bool answers(const struct kf_call *call, bool has_id, int32_t id)
{
    if (call->reply != KF_REPLY_TOKEN)
        return has_id && call->correlation_id == id;
    /* The last token of some SASL mechanisms gets no reply. */
    const struct kf_call *next = call->next_sent;
    return !(has_id && next && next->reply != KF_REPLY_TOKEN && next->correlation_id == id);
}

bool kf_decoder_is_unwanted(struct kf_decoder *decoder, struct kf_bytes frame)
{
    int32_t id;
    if (!decoder->unacknowledged || !kf_response_correlation_id(frame, &id))
        return false;
    for (const struct kf_call *call = decoder->first_sent; call; call = call->next_sent)
        if (call->correlation_id == id)
            return false;
    decoder->unacknowledged--;
    return true;
}

struct kf_call *kf_decoder_match(struct kf_decoder *decoder, struct kf_bytes frame)
{
    int32_t id = 0;
    bool has_id = kf_response_correlation_id(frame, &id);
    for (struct kf_call *call; (call = decoder->first_sent);) {
        bool is_answered = answers(call, has_id, id);
        if (!is_answered && call->reply == KF_REPLY_EXPECTED)
            return NULL;
        decoder->first_sent = call->next_sent;
        if (is_answered)
            return call;
        kf_decoder_finish(decoder, call, 0);
    }
    return NULL;
}

struct kf_bytes kf_decode_response(struct kf_call *call, struct kf_bytes frame, int64_t at_ms)
{
    assert(call->state == KF_CALL_SENT);
    call->state = KF_CALL_ANSWERED;
    call->stage_ms[KF_ANSWERED] = at_ms;
    if (call->reply == KF_REPLY_TOKEN)
        return (struct kf_bytes){0};

    const struct kf_message *sent = call->messages[KF_FORWARDED];
    const struct kf_api *api = sent ? sent->api : call->api;
    int version = sent ? sent->version : call->version;
    struct kf_response response = kf_response_parse(&call->arena, frame, api, version);
    call->messages[KF_ANSWERED] = call->messages[KF_DELIVERED] = response.message;
    call->undecodable += !response.message && api && kf_versions_contain(api->versions, version);
    size_t start = KF_SIZE_WIDTH + sizeof call->correlation_id;
    if (call->fingerprint)
        call->fingerprint += kf_hash((struct kf_bytes){frame.data + start, frame.size - start})
                             << 1;
    return response.header;
}

void kf_decoder_note_response(struct kf_decoder *decoder, const struct kf_call *call,
                              bool has_records)
{
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const struct kf_message *response = call->messages[KF_ANSWERED];
    for (size_t i = 0; i < decoder->shared->watchers.count; i++)
        kf_record_watcher_tell(&decoder->shared->watchers.items[i], &decoder->shared->topic_table,
                               call);
    if (!request || !response || request->api != response->api)
        return;
    if (call->key == KF_API_METADATA)
        kf_topic_table_learn(&decoder->shared->topic_table, response,
                             kf_request_lists_all_topics(request), decoder->shared->bus);
    else if (kf_api_is(call->api, KF_FETCHES) || call->key == KF_API_PRODUCE)
        kf_summary_answer(decoder->shared, &decoder->summary, request, response, has_records);
}

static bool assigns(const struct kf_message *response)
{
    if (!response)
        return false;
    bool has_tasks = response->api->key == KF_API_STREAMS_GROUP_HEARTBEAT;
    const struct kf_value *assignment =
        kf_get(&response->root, has_tasks ? "ActiveTasks" : "Assignment");
    return assignment && !assignment->is_null;
}

/* A transaction begins with its first Produce, which is thus an event, as a producer's start is. */
static bool begins_transaction(struct kf_map *open, const struct kf_call *call)
{
    enum { MOST_OPEN = 10000 };
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const char *id = request && kf_api_is(call->api, KF_PRODUCES)
                         ? kf_nonempty(kf_get_text(&request->root, "TransactionalId"))
                         : NULL;
    if (id && (call->key == KF_API_END_TXN || call->key == KF_API_INIT_PRODUCER_ID)) {
        kf_map_remove(open, kf_text_key(id));
        return call->key == KF_API_INIT_PRODUCER_ID;
    }
    if (!id || call->key != KF_API_PRODUCE || kf_map_get(open, kf_text_key(id)))
        return false;
    if (open->count == MOST_OPEN)
        kf_map_free(open, NULL);
    kf_map_put(open, kf_text_key(id), open);
    return true;
}

void kf_decoder_finish(struct kf_decoder *decoder, struct kf_call *call, int64_t delivered_ms)
{
    assert(call->state == KF_CALL_SENT || call->state == KF_CALL_ANSWERED);
    call->state = KF_CALL_DONE;
    call->stage_ms[KF_DELIVERED] = delivered_ms;
    bool is_event =
        begins_transaction(&decoder->shared->open_transactions, call) || kf_call_is_notable(call);
    if (kf_api_is(call->api, KF_HEARTBEATS))
        is_event =
            !kf_summary_heartbeat(decoder->shared, &decoder->summary,
                                  is_event ? 0 : call->fingerprint, call->stage_ms[KF_FORWARDED]);
    else if (is_fetch(call, KF_DELIVERED) && call->stage_ms[KF_ANSWERED])
        kf_summary_fetch_response(decoder->shared, &decoder->summary,
                                  kf_record_bytes(call->messages[KF_DELIVERED]));
    else if (!is_event && !kf_api_is(call->api, KF_FETCHES))
        kf_summary_other_call(decoder->shared, &decoder->summary, call->key == KF_API_PRODUCE);
    if (is_event)
        kf_decoder_emit(decoder, call);
    if (is_event && assigns(call->messages[KF_DELIVERED]))
        kf_summary_assigned(decoder->shared, &decoder->summary);
}

void kf_decoder_emit(const struct kf_decoder *decoder, struct kf_call *call)
{
    struct kf_topic_table *topic_table = &decoder->shared->topic_table;
    if (call->key == KF_API_METADATA) {
        kf_trim_metadata(call, topic_table);
    } else if (kf_api_is(call->api, KF_COORDINATES | KF_PRODUCES)) {
        kf_topic_table_tell(topic_table, call->messages[KF_RECEIVED], decoder->shared->bus);
        kf_topic_table_tell(topic_table, call->messages[KF_ANSWERED], decoder->shared->bus);
    }
    kf_call_emit(call, decoder->shared->bus, decoder->connection);
}

void kf_decoder_abandon(const struct kf_decoder *decoder, struct kf_call *call)
{
    if (call->state != KF_CALL_DONE && (!kf_api_is(call->api, KF_FETCHES) || call->faults.count))
        kf_decoder_emit(decoder, call);
}

struct kf_call *kf_decoder_give_up(struct kf_decoder *decoder)
{
    struct kf_call *call = decoder->first_sent;
    decoder->first_sent = call->next_sent;
    kf_decoder_abandon(decoder, call);
    call->state = KF_CALL_DONE;
    return call;
}

void kf_decoder_close(struct kf_decoder *decoder)
{
    /* A captured connection that never proved to be Kafka's has no summary. */
    if (decoder->shared)
        kf_summary_close(decoder->shared, &decoder->summary);
    kf_replace(&decoder->client_id, NULL);
    decoder->first_sent = NULL;
}
