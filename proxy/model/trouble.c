#include "model/trouble.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/group.h"
#include "wire/api.h"
#include "wire/places.h"

enum { MOST_ENTRIES = 500, LONGEST_BACKOFF_MS = 30000, SHORTEST_RECOVERY_MS = 500 };

bool kf_error_is_refusal(int16_t code)
{
    static const int16_t codes[] = {
        KF_ERR_GROUP_AUTHORIZATION_FAILED,
        KF_ERR_TOPIC_AUTHORIZATION_FAILED,
        KF_ERR_SASL_AUTHENTICATION_FAILED,
        KF_ERR_UNSUPPORTED_SASL_MECHANISM,
        KF_ERR_INCONSISTENT_GROUP_PROTOCOL,
        KF_ERR_FENCED_INSTANCE_ID,
        KF_ERR_UNRELEASED_INSTANCE_ID,
        KF_ERR_INVALID_SESSION_TIMEOUT,
        KF_ERR_GROUP_MAX_SIZE_REACHED,
        KF_ERR_UNSUPPORTED_ASSIGNOR,
        KF_ERR_INVALID_GROUP_ID,
        KF_ERR_INVALID_REGULAR_EXPRESSION,
        KF_ERR_STREAMS_INVALID_TOPOLOGY,
    };
    for (size_t i = 0; i < KF_COUNT(codes); i++)
        if (codes[i] == code)
            return true;
    return false;
}

static void free_entry(struct kf_client_trouble *entry)
{
    free(entry->group);
    free(entry->topic);
    free(entry->client_key);
    free(entry->client_id);
    free(entry);
}

static void forget_oldest(struct kf_trouble *trouble)
{
    struct kf_client_trouble *oldest = trouble->of_clients.items[0];
    struct kf_client_trouble *newer =
        kf_map_get(&trouble->by_client, kf_text_key(oldest->client_key));
    if (newer == oldest)
        kf_map_remove(&trouble->by_client, kf_text_key(oldest->client_key));
    for (; newer; newer = newer->next)
        if (newer->next == oldest)
            newer->next = NULL;
    free_entry(oldest);
    KF_DROP_FIRST(&trouble->of_clients, 1);
}

static struct kf_client_trouble *add(struct kf_trouble *trouble, const struct kf_client *client,
                                     const char *api, struct kf_event_ref now)
{
    struct kf_client_trouble *entry = kf_map_get(&trouble->by_client, kf_text_key(client->key));
    while (entry && (entry->api != api || entry->code != now.error))
        entry = entry->next;
    if (!entry) {
        if (trouble->of_clients.count == MOST_ENTRIES)
            forget_oldest(trouble);
        entry = kf_alloc(sizeof *entry);
        *entry = (struct kf_client_trouble){
            api,
            now.error,
            NULL,
            NULL,
            kf_strdup(client->key),
            kf_strdup(client->client_id),
            client->pid,
            .first = now,
            .next = kf_map_get(&trouble->by_client, kf_text_key(client->key))};
        kf_map_put(&trouble->by_client, kf_text_key(client->key), entry);
        KF_PUSH(&trouble->of_clients, entry);
    }
    entry->count++;
    entry->in_a_row++;
    entry->last = now;
    return entry;
}

/* These are how the protocols work, or follow from a member's removal, which is told elsewhere. */
static bool is_routine(const struct kf_call_event *call)
{
    switch (call->error) {
    case KF_ERR_UNSUPPORTED_VERSION:
        return call->key == KF_API_API_VERSIONS;
    case KF_ERR_MEMBER_ID_REQUIRED:
    case KF_ERR_REBALANCE_IN_PROGRESS:
    case KF_ERR_CONCURRENT_TRANSACTIONS:
    case KF_ERR_UNSTABLE_OFFSET_COMMIT:
        return true;
    case KF_ERR_UNKNOWN_MEMBER_ID:
    case KF_ERR_ILLEGAL_GENERATION:
    case KF_ERR_FENCED_MEMBER_EPOCH:
    case KF_ERR_STALE_MEMBER_EPOCH:
        return call->key != KF_API_OFFSET_COMMIT && call->key != KF_API_TXN_OFFSET_COMMIT;
    default:
        return false;
    }
}

static bool is_login(const char *api)
{
    return api == kf_apis[KF_API_SASL_AUTHENTICATE].name ||
           api == kf_apis[KF_API_SASL_HANDSHAKE].name;
}

/* A login or a Metadata call that goes well leaves no event, so what follows it must show that. */
static void clear(struct kf_trouble *trouble, const struct kf_client *client,
                  const struct kf_api *api)
{
    for (struct kf_client_trouble *entry =
             kf_map_get(&trouble->by_client, kf_text_key(client->key));
         entry; entry = entry->next) {
        bool is_about_topics = entry->code == KF_ERR_TOPIC_AUTHORIZATION_FAILED;
        bool is_let_in = api->key == KF_API_SYNC_GROUP || kf_api_is(api, KF_HEARTBEATS);
        if (entry->api == api->name || is_login(entry->api) ||
            (is_about_topics ? kf_api_is(api, KF_FETCHES)
                             : is_let_in && kf_error_is_refusal(entry->code)))
            entry->in_a_row = 0;
    }
}

static const char *group_in(const struct kf_message *request)
{
    if (!request || request->api->key != KF_API_FIND_COORDINATOR)
        return request ? kf_request_group(request, 0) : NULL;
    const struct kf_value *key = kf_get(&request->root, "Key");
    return kf_get_number(&request->root, "KeyType") > 0
               ? NULL
               : kf_text(key ? key : kf_first(kf_get(&request->root, "CoordinatorKeys")));
}

static void note_topic(const struct kf_place *place, void *context)
{
    struct kf_client_trouble *entry = context;
    if (!entry->topic && kf_get_number(place->entry, "ErrorCode") == entry->code)
        entry->topic = kf_strdup(place->topic);
}

void kf_trouble_on_call(struct kf_trouble *trouble, const struct kf_client *client,
                        const struct kf_call_event *call, struct kf_event_ref now)
{
    const struct kf_api *api = kf_api_by_key((int)call->key);
    const struct kf_message *answer = call->messages[KF_ANSWERED];
    if (!api || !call->stage_ms[KF_DELIVERED])
        return;
    if (!call->error && !is_login(api->name) && api->key != KF_API_API_VERSIONS)
        clear(trouble, client, api);
    bool is_faked =
        call->faults.count && (!answer || kf_message_error(answer) != call->error ||
                               call->messages[KF_FORWARDED] != call->messages[KF_RECEIVED]);
    if (!call->error || is_faked || is_routine(call))
        return;
    now.what = api->name;
    now.error = (int16_t)call->error;
    struct kf_client_trouble *entry = add(trouble, client, api->name, now);
    kf_replace(&entry->group, group_in(call->messages[KF_RECEIVED]));
    kf_replace(&entry->topic, NULL);
    if (answer)
        kf_places_visit(answer, note_topic, entry);
}

void kf_trouble_on_activity(struct kf_trouble *trouble, const struct kf_client *client,
                            const struct kf_activity *activity, struct kf_event_ref now)
{
    if (trouble->by_client.count && (activity->fetched_bytes > 0 || activity->produces > 0))
        clear(trouble, client, &kf_apis[activity->produces > 0 ? KF_API_PRODUCE : KF_API_FETCH]);
    if (activity->throttled_ms > 0) {
        struct kf_client_trouble *entry = add(trouble, client, NULL, now);
        entry->throttled_ms = kf_saturated_sum(entry->throttled_ms, activity->throttled_ms);
    }
}

void kf_trouble_on_dial(struct kf_trouble *trouble, int64_t broker, bool got_through,
                        struct kf_event_ref now)
{
    int64_t at_ms = now.at_ms;
    bool is_told = false;
    for (size_t i = 0; i < trouble->outages.count; i++) {
        struct kf_broker_outage *outage = &trouble->outages.items[i];
        /* What accepted a connection, and closed it at once, was not the broker. */
        bool goes_on = !got_through && outage->broker == broker &&
                       at_ms - outage->to_ms < SHORTEST_RECOVERY_MS;
        if (outage->to_ms != KF_UNKNOWN && !goes_on)
            continue;
        bool is_same = outage->broker == broker || outage->broker == KF_UNKNOWN;
        if (got_through && is_same)
            outage->to_ms = KF_MIN(at_ms, outage->last_failure_ms + LONGEST_BACKOFF_MS);
        else if (is_same)
            *outage = (struct kf_broker_outage){broker, outage->from_ms, at_ms, KF_UNKNOWN,
                                                outage->began};
        /* The bootstrap address is some broker's. */
        is_told |= is_same || broker == KF_UNKNOWN;
    }
    if (got_through || is_told)
        return;
    if (trouble->outages.count == MOST_ENTRIES)
        KF_DROP_FIRST(&trouble->outages, 1);
    KF_PUSH(&trouble->outages, (struct kf_broker_outage){broker, at_ms, at_ms, KF_UNKNOWN, now});
}

bool kf_trouble_had_outage(const struct kf_trouble *trouble, int64_t broker, int64_t since_ms)
{
    for (size_t i = 0; i < trouble->outages.count; i++) {
        const struct kf_broker_outage *outage = &trouble->outages.items[i];
        if (outage->last_failure_ms >= since_ms &&
            (outage->broker == broker || outage->broker == KF_UNKNOWN || broker == KF_UNKNOWN))
            return true;
    }
    return false;
}

void kf_trouble_free(struct kf_trouble *trouble)
{
    for (size_t i = 0; i < trouble->of_clients.count; i++)
        free_entry(trouble->of_clients.items[i]);
    free(trouble->of_clients.items);
    free(trouble->outages.items);
    kf_map_free(&trouble->by_client, NULL);
}
