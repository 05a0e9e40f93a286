#include "capture/losses.h"

#include <stdlib.h>

#include "wire/places.h"

enum { SOME_REQUEST = KF_UNSEEN_KINDS, SOME_RESPONSE, HARMLESS };
/* Losses that are closer than this are one span, and so are all past the most. */
enum { NEAR_MS = 2000, MOST_SPANS = 32 };

static void add_span(struct kf_losses *losses, struct kf_loss loss)
{
    for (size_t i = losses->spans.count; i-- > 0;) {
        struct kf_loss *span = &losses->spans.items[i];
        if (span->kind == loss.kind &&
            (loss.since_ms <= span->until_ms + NEAR_MS || losses->spans.count >= MOST_SPANS)) {
            span->since_ms = KF_MIN(span->since_ms, loss.since_ms);
            span->until_ms = KF_MAX(span->until_ms, loss.until_ms);
            return;
        }
    }
    KF_PUSH(&losses->spans, loss);
}

/* A fetch session lists a partition only when it changes. */
static bool continues_session(const struct kf_message *fetch)
{
    const char *epoch = fetch->api->key == KF_API_FETCH ? "SessionEpoch" : "ShareSessionEpoch";
    return kf_get_number(&fetch->root, epoch) > 0;
}

struct naming {
    struct kf_losses *losses;
    const struct kf_topic_table *topics;
    int64_t at_ms;
};

static void note_if_unnamed(const struct kf_place *place, void *context)
{
    const struct naming *naming = context;
    if (place->partition != KF_WHOLE_TOPIC || !place->topic_id ||
        kf_topic_table_name(naming->topics, place->topic_id))
        return;
    struct kf_capture_gap *gap = kf_map_get_or_add(
        &naming->losses->unnamed, (struct kf_bytes){place->topic_id, KF_UUID_SIZE}, sizeof *gap);
    *gap = (struct kf_capture_gap){KF_UNSEEN_TOPIC_NAMES,
                                   gap->since_ms ? gap->since_ms : naming->at_ms, naming->at_ms};
    memcpy(gap->topic_id, place->topic_id, KF_UUID_SIZE);
}

void kf_losses_on_request(struct kf_losses *losses, const struct kf_call *call,
                          const struct kf_topic_table *topics)
{
    const struct kf_message *request = call->messages[KF_RECEIVED];
    int64_t at_ms = call->stage_ms[KF_RECEIVED];
    if (request && kf_api_is(call->api, KF_FETCHES) && !losses->fetches &&
        continues_session(request))
        add_span(losses, (struct kf_loss){KF_UNSEEN_PARTITIONS, at_ms, at_ms});
    if (request && kf_api_is(call->api, KF_FETCHES | KF_COORDINATES))
        kf_places_visit(request, note_if_unnamed, &(struct naming){losses, topics, at_ms});
    losses->coordinates |= kf_api_is(call->api, KF_COORDINATES);
    losses->fetches |= kf_api_is(call->api, KF_FETCHES);
    losses->produces |= call->key == KF_API_PRODUCE;
    losses->transacts |= kf_api_is(call->api, KF_PRODUCES) && call->key != KF_API_PRODUCE &&
                         call->key != KF_API_INIT_PRODUCER_ID;
}

static int kind_of(const struct kf_call *call, bool is_response)
{
    if (!call)
        return is_response ? SOME_RESPONSE : SOME_REQUEST;
    if (kf_api_is(call->api, KF_FETCHES))
        return is_response ? KF_UNSEEN_FETCH_RESPONSES : KF_UNSEEN_FETCHES;
    if (kf_api_is(call->api, KF_COORDINATES | KF_PRODUCES) && call->key != KF_API_PRODUCE)
        return KF_UNSEEN_CALLS;
    return HARMLESS;
}

void kf_losses_add(struct kf_losses *losses, const struct kf_call *call, bool is_response,
                   int64_t since_ms, int64_t until_ms)
{
    int kind = kind_of(call, is_response);
    if (kind != HARMLESS)
        add_span(losses, (struct kf_loss){kind, since_ms, until_ms});
}

/* An unknown message is taken to be like the others of its connection. */
static int gap_kind_of(const struct kf_losses *losses, int kind)
{
    if (kind < KF_UNSEEN_KINDS)
        return kind;
    if (losses->coordinates || losses->transacts)
        return KF_UNSEEN_CALLS;
    if (losses->fetches)
        return kind == SOME_RESPONSE ? KF_UNSEEN_FETCH_RESPONSES : KF_UNSEEN_FETCHES;
    return losses->produces ? HARMLESS : KF_UNSEEN_CALLS;
}

struct telling {
    struct kf_capture_coverage *coverage;
    const char *address, *client_id;
};

static void tell_unnamed(void *context, void *value)
{
    const struct telling *telling = context;
    struct kf_capture_gap gap = *(const struct kf_capture_gap *)value;
    gap.address = (char *)telling->address;
    gap.client_id = (char *)telling->client_id;
    kf_capture_coverage_add_gap(telling->coverage, gap);
}

bool kf_losses_tell(const struct kf_losses *losses, struct kf_capture_coverage *coverage,
                    const char *address, const char *client_id)
{
    bool has_lost = false;
    kf_map_visit(&losses->unnamed, tell_unnamed, &(struct telling){coverage, address, client_id});
    for (size_t i = 0; i < losses->spans.count; i++) {
        const struct kf_loss *span = &losses->spans.items[i];
        int kind = gap_kind_of(losses, span->kind);
        if (kind == HARMLESS)
            continue;
        has_lost |= kind != KF_UNSEEN_PARTITIONS;
        /* A transaction commits the offsets of a consumer that has another client id. */
        kf_capture_coverage_add_gap(
            coverage,
            (struct kf_capture_gap){(enum kf_unseen_kind)kind, span->since_ms, span->until_ms,
                                    (char *)address, losses->transacts ? NULL : (char *)client_id});
    }
    return has_lost;
}

void kf_losses_free(struct kf_losses *losses)
{
    free(losses->spans.items);
    kf_map_free(&losses->unnamed, free);
    *losses = (struct kf_losses){0};
}
