#include "check/grace.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "model/unseen.h"

enum {
    NOTICEABLE_WAIT_MS = 1000,
    /* kafka-python's default, the longest among the clients. */
    LONGEST_BACKOFF_MS = 30000,
    /* librdkafka's longest by default, and how long it keeps its backoff once it is through. */
    LIBRDKAFKA_BACKOFF_MS = 10000,
    BACKOFF_KEPT_MS = 2 * LIBRDKAFKA_BACKOFF_MS,
    SWEEP_MS = 60000,
};

/*
 * librdkafka's next backoff, as a multiple of how long its failures have lasted. It doubles after
 * a lost connection and quadruples after a failure to connect, with up to 50% of jitter.
 */
enum backoff_growth { AFTER_LOST_CONNECTIONS = 2, AFTER_FAILURES_TO_CONNECT = 6 };

/* Failures that follow one another closely. A client's backoff grows with their length. */
struct failure_run {
    int64_t first_ms, last_ms;
};

/* A call that a fault keeps from going on. */
struct withheld {
    int64_t connection, correlation_id, since_ms;
};

struct client_grace {
    int64_t until_ms;
    struct failure_run lost_connections;
    KF_VEC(struct withheld) withheld;
};

/* The longer of librdkafka's backoff and that of a client that doubles it up to 30 s. */
static int64_t backoff_end_ms(struct failure_run run, enum backoff_growth growth)
{
    int64_t lasted_ms = run.last_ms - run.first_ms;
    return run.last_ms + KF_MAX(KF_MIN(growth * lasted_ms, LIBRDKAFKA_BACKOFF_MS),
                                KF_MIN(lasted_ms, LONGEST_BACKOFF_MS));
}

/*
 * A new run that begins while the client still keeps its backoff starts early enough to give that
 * backoff. The division rounds up, so that it reaches librdkafka's longest.
 */
static void extend_run(struct failure_run *run, enum backoff_growth growth, int64_t at_ms)
{
    int64_t calm_ms = at_ms - backoff_end_ms(*run, growth);
    if (calm_ms > BACKOFF_KEPT_MS)
        run->first_ms = at_ms;
    else if (calm_ms > 2 * NOTICEABLE_WAIT_MS)
        run->first_ms =
            at_ms - KF_MIN(run->last_ms - run->first_ms, LIBRDKAFKA_BACKOFF_MS / growth + 1);
    run->last_ms = at_ms;
}

static struct client_grace *grace_of(struct kf_grace *grace, const struct kf_client *client)
{
    return kf_map_get_or_add(&grace->clients, kf_text_key(client->key),
                             sizeof(struct client_grace));
}

static void excuse(struct client_grace *client, int64_t until_ms)
{
    client->until_ms = KF_MAX(client->until_ms, until_ms);
}

static void end_withholding(struct client_grace *client, size_t index, int64_t at_ms)
{
    if (at_ms - client->withheld.items[index].since_ms > NOTICEABLE_WAIT_MS)
        excuse(client, at_ms);
    KF_SWAP_REMOVE(&client->withheld, index);
}

/* The answers that a member must act on; any other error is one to wait out. */
static bool is_about_membership(int64_t code)
{
    return code == KF_ERR_REBALANCE_IN_PROGRESS || code == KF_ERR_UNKNOWN_MEMBER_ID ||
           code == KF_ERR_ILLEGAL_GENERATION || code == KF_ERR_FENCED_INSTANCE_ID ||
           code == KF_ERR_FENCED_MEMBER_EPOCH || code == KF_ERR_STALE_MEMBER_EPOCH ||
           code == KF_ERR_MEMBER_ID_REQUIRED;
}

static bool is_error_to_retry(const struct kf_call_event *call)
{
    const struct kf_message *answer = call->messages[KF_ANSWERED];
    bool is_faked = call->faults.count && (!answer || kf_message_error(answer) != call->error);
    if (!call->error || !call->stage_ms[KF_DELIVERED])
        return false;
    /* Clients keep asking for topics that do not exist, and are none the worse. */
    if (call->key == KF_API_METADATA && !is_faked)
        return call->error == KF_ERR_LEADER_NOT_AVAILABLE;
    /* Told again and again to rejoin, a member has nothing to retry. */
    bool asks_to_rejoin = is_about_membership(call->error) &&
                          (!is_faked || kf_api_is(kf_api_by_key((int)call->key), KF_HEARTBEATS));
    return !asks_to_rejoin;
}

static void on_call(struct client_grace *client, const struct kf_event *event)
{
    const struct kf_call_event *call = &event->call;
    for (size_t i = client->withheld.count; i-- > 0;)
        if (client->withheld.items[i].connection == event->connection &&
            client->withheld.items[i].correlation_id == call->correlation_id)
            end_withholding(client, i, event->at_ms);

    bool is_with_broker = call->stage_ms[KF_FORWARDED] && !call->stage_ms[KF_ANSWERED];
    if (call->faults.count && !call->stage_ms[KF_DELIVERED] && !is_with_broker)
        KF_PUSH(&client->withheld,
                (struct withheld){event->connection, call->correlation_id, event->at_ms});
    if (is_error_to_retry(call))
        excuse(client, event->at_ms);
}

static char *outage_key(const struct kf_known_connection *connection)
{
    return kf_format("%s %" PRId64, connection->address, connection->broker);
}

/* The backoff that a client still has from a recent outage of the connection's broker. */
static int64_t kept_backoff_ms(const struct kf_grace *grace,
                               const struct kf_known_connection *connection, int64_t at_ms)
{
    char *key = outage_key(connection);
    const struct failure_run *outage = kf_map_get(&grace->outages, kf_text_key(key));
    free(key);
    if (!outage)
        return 0;
    int64_t end_ms = backoff_end_ms(*outage, AFTER_FAILURES_TO_CONNECT);
    return at_ms > end_ms + BACKOFF_KEPT_MS
               ? 0
               : KF_MIN(end_ms - outage->last_ms, LIBRDKAFKA_BACKOFF_MS);
}

static void on_close(struct kf_grace *grace, const struct kf_known_connection *connection,
                     const struct kf_event *event)
{
    struct client_grace *client = grace_of(grace, connection->client);
    for (size_t i = client->withheld.count; i-- > 0;)
        if (client->withheld.items[i].connection == event->connection)
            end_withholding(client, i, event->at_ms);
    if (event->type == KF_EVENT_HANGUP || !kf_text_equal(event->close.reason, "client-closed")) {
        extend_run(&client->lost_connections, AFTER_LOST_CONNECTIONS, event->at_ms);
        excuse(client, backoff_end_ms(client->lost_connections, AFTER_LOST_CONNECTIONS));
        excuse(client, event->at_ms + kept_backoff_ms(grace, connection, event->at_ms));
    }
}

/* Whether it may be this member that tries the broker, which is KF_UNKNOWN for a bootstrap port. */
static bool may_need(const struct kf_member *member, int64_t broker)
{
    if (!member->connection || (broker != KF_UNKNOWN && member->client_state.coordinator == broker))
        return true;
    for (size_t i = 0; i < member->owned.count; i++) {
        int64_t leader = kf_partition_ownership(member->owned.items[i], member)->broker;
        if (leader == KF_UNKNOWN || leader == broker)
            return true;
    }
    return false;
}

/* Such a connection closes before its client has said who it is, so only its address is known. */
static void on_failure_to_connect(struct kf_grace *grace, const struct kf_model *model,
                                  const struct kf_known_connection *connection, int64_t at_ms)
{
    char *key = outage_key(connection);
    struct failure_run *outage =
        kf_map_get_or_add(&grace->outages, kf_text_key(key), sizeof *outage);
    free(key);
    extend_run(outage, AFTER_FAILURES_TO_CONNECT, at_ms);
    for (size_t g = 0; g < model->in_use.count; g++) {
        for (size_t i = 0; i < model->in_use.items[g]->tracked.count; i++) {
            const struct kf_member *member = model->in_use.items[g]->tracked.items[i];
            if (!member->client || !kf_text_equal(member->client->address, connection->address))
                continue;
            /* One that was in trouble when the outage began may have been sent to that broker. */
            struct client_grace *client = grace_of(grace, member->client);
            if (may_need(member, connection->broker) ||
                client->until_ms + 2 * NOTICEABLE_WAIT_MS >= outage->first_ms)
                excuse(client, backoff_end_ms(*outage, AFTER_FAILURES_TO_CONNECT));
        }
    }
}

/* A client waits out its throttle time, and the broker reads nothing from it meanwhile. */
static void on_progress(struct kf_grace *grace, const struct kf_model *model,
                        const struct kf_event *event)
{
    const struct kf_activity *activities = event->progress.connections.items;
    for (size_t i = 0; i < event->progress.connections.count; i++) {
        const struct kf_client *client = activities[i].throttled_ms > 0
                                             ? kf_model_client(model, activities[i].connection)
                                             : NULL;
        if (client)
            excuse(grace_of(grace, client), event->at_ms + activities[i].throttled_ms);
    }
}

static bool keep_outage(void *now_ms, struct kf_bytes key, void *outage)
{
    (void)key;
    bool is_recent =
        ((const struct failure_run *)outage)->last_ms + SWEEP_MS > *(const int64_t *)now_ms;
    if (!is_recent)
        free(outage);
    return is_recent;
}

static void free_client(void *memory)
{
    struct client_grace *client = memory;
    free(client->withheld.items);
    free(client);
}

static bool keep_client(void *model, struct kf_bytes key, void *client)
{
    bool is_known = kf_map_get(&((const struct kf_model *)model)->clients, key);
    if (!is_known)
        free_client(client);
    return is_known;
}

void kf_grace_on_event(struct kf_grace *grace, const struct kf_model *model,
                       const struct kf_event *event)
{
    if (event->at_ms >= grace->swept_ms + SWEEP_MS) {
        grace->swept_ms = event->at_ms;
        if (grace->clients.count > model->clients.count)
            kf_map_filter(&grace->clients, keep_client, (void *)model);
        kf_map_filter(&grace->outages, keep_outage, &grace->swept_ms);
    }
    if (event->type == KF_EVENT_PROGRESS)
        on_progress(grace, model, event);
    bool closes = event->type == KF_EVENT_HANGUP || event->type == KF_EVENT_CLOSE;
    const struct kf_known_connection *connection =
        closes || event->type == KF_EVENT_CALL ? kf_model_connection(model, event->connection)
                                               : NULL;
    if (!connection)
        return;
    if (closes && (kf_text_equal(event->close.reason, "broker-unreachable") ||
                   (!connection->client && kf_text_equal(event->close.reason, "fault"))))
        on_failure_to_connect(grace, model, connection, event->at_ms);
    if (connection->client && closes)
        on_close(grace, connection, event);
    else if (connection->client)
        on_call(grace_of(grace, connection->client), event);
}

void kf_grace_on_observation(struct kf_grace *grace, const struct kf_observation *observation)
{
    if (observation->kind == KF_OBSERVED_RECOVERY && observation->member->client)
        excuse(grace_of(grace, observation->member->client),
               backoff_end_ms((struct failure_run){observation->at_ms, observation->event.at_ms},
                              AFTER_LOST_CONNECTIONS));
}

int64_t kf_grace_until_ms(const struct kf_grace *grace, const struct kf_member *member)
{
    int64_t now_ms = member->group->model->now.at_ms;
    const struct client_grace *client =
        member->client ? kf_map_get(&grace->clients, kf_text_key(member->client->key)) : NULL;
    bool is_stopped = kf_member_kill(member) || member->faults.freeze;
    for (size_t i = 0; client && i < client->withheld.count; i++)
        is_stopped |= now_ms - client->withheld.items[i].since_ms > NOTICEABLE_WAIT_MS;
    int64_t until_ms = KF_MAX(client ? client->until_ms : 0, member->group->model->late_until_ms);
    until_ms = KF_MAX(until_ms, KF_MIN(kf_calls_unseen_until_ms(member), now_ms));
    return KF_MAX(until_ms, is_stopped ? now_ms : 0);
}

void kf_grace_free(struct kf_grace *grace)
{
    kf_map_free(&grace->clients, free_client);
    kf_map_free(&grace->outages, free);
}
