#include "relay/connection.h"

#include <inttypes.h>
#include <stdlib.h>

#include "fault/kill.h"
#include "relay/clock.h"
#include "relay/inflight.h"
#include "relay/outage.h"
#include "relay/request.h"
#include "relay/response.h"
#include "relay/toxics.h"

enum {
    MOST_UNSENT = 256 * 1024,
    MOST_HELD = 8 << 20,
    MOST_CALLS = 1024,
    /* Longer than a JoinGroup waits with the default rebalance timeout. */
    LINGER_MS = 10 * 60 * 1000,
};

static void emit_close(const struct kf_connection *connection, enum kf_event_type type)
{
#define NAME(constant, name) name,
    static const char *const names[] = {KF_CLOSE_REASONS(NAME)};
    struct kf_event event = {
        type, .connection = connection->id,
        .close = {names[connection->reason], connection->detail, connection->closing_fault}};
    kf_bus_emit(connection->proxy->bus, &event);
}

static void give_reason(struct kf_connection *connection, enum kf_close_reason reason,
                        const char *detail)
{
    if (connection->has_reason)
        return;
    connection->has_reason = true;
    connection->reason = reason;
    connection->detail = kf_strdup(detail);
}

/* An address that accepts and then says nothing should not get the next client too. */
static void distrust_silent_bootstrap(const struct kf_connection *connection)
{
    struct kf_proxy *proxy = connection->proxy;
    if (!connection->route->broker && !connection->broker_answered && connection->calls.count &&
        connection->bootstrap_index == proxy->preferred_bootstrap)
        proxy->preferred_bootstrap =
            (connection->bootstrap_index + 1) % proxy->options->bootstrap.count;
}

void kf_connection_close(struct kf_connection *connection, enum kf_close_reason reason,
                         const char *detail)
{
    if (connection->closed)
        return;
    connection->closed = true;
    connection->proxy->open_connections--;
    connection->proxy->held -= connection->held;
    connection->held = 0;
    give_reason(connection, reason, detail);
    if (connection->dial)
        kf_dial_cancel(connection->dial);
    connection->dial = NULL;
    kf_socket_cork(&connection->client, false);
    kf_socket_cork(&connection->broker, false);
    kf_socket_close(&connection->client,
                    connection->broker_broke || reason == KF_CLOSE_UNREACHABLE);
    kf_socket_close(&connection->broker, false);
    distrust_silent_bootstrap(connection);
    kf_inflight_emit_unfinished(connection);
    kf_summary_close(&connection->proxy->summaries, &connection->summary);
    emit_close(connection, KF_EVENT_CLOSE);
    if (connection->consumes)
        kf_pid_watch_add(&connection->proxy->pid_watch, connection->pid);
    event_active(connection->timer, EV_TIMEOUT, 0);
}

void kf_connection_free(struct kf_connection *connection)
{
    kf_connection_close(connection, KF_CLOSE_SHUTDOWN, NULL);
    *(connection->previous ? &connection->previous->next : &connection->proxy->connections) =
        connection->next;
    if (connection->next)
        connection->next->previous = connection->previous;
    kf_inflight_free(&connection->calls);
    event_free(connection->timer);
    free(connection->peer_host);
    free(connection->client_id);
    free(connection->detail);
    free(connection);
}

void kf_connection_cut(struct kf_connection *connection, const struct kf_fault *fault)
{
    if (!connection->has_reason)
        connection->closing_fault = fault->id;
    give_reason(connection, KF_CLOSE_FAULT, NULL);
    kf_socket_cork(&connection->client, false);
    kf_socket_close(&connection->client, true);
    connection->client_done = true;
}

static bool has_nothing_left_to_do(const struct kf_connection *connection)
{
    const struct kf_call_queue *calls = &connection->calls;
    if (connection->frozen_by || connection->outages.requests)
        return connection->client_done;
    if (kf_socket_unsent(&connection->client) ||
        (connection->outages.responses && !connection->client_done))
        return false;
    if (connection->broker_done)
        return !connection->client.open || !calls->head || calls->head->state != KF_CALL_ANSWERED;
    return connection->client_done && !calls->head && !kf_socket_unsent(&connection->broker);
}

/* Returns when to give up on a broker that neither answers nor closes. */
static int64_t linger(struct kf_connection *connection)
{
    if (!connection->hangup_told) {
        distrust_silent_bootstrap(connection);
        emit_close(connection, KF_EVENT_HANGUP);
    }
    connection->hangup_told = true;
    if (connection->calls.unsent || kf_socket_unsent(&connection->broker))
        return INT64_MAX;
    kf_socket_shut(&connection->broker);
    if (!connection->linger_until_us)
        connection->linger_until_us = kf_now_us() + LINGER_MS * INT64_C(1000);
    return connection->linger_until_us;
}

static void apply_backpressure(struct kf_connection *connection)
{
    const struct kf_call_queue *calls = &connection->calls;
    bool is_opening = !kf_socket_is_ready(&connection->broker) && !connection->broker_done;
    kf_socket_set_reading(&connection->client,
                          !connection->client_done && !is_opening && calls->count < MOST_CALLS &&
                              calls->held_requests < MOST_HELD &&
                              kf_socket_unsent(&connection->broker) < MOST_UNSENT &&
                              kf_socket_unsent(&connection->client) < MOST_HELD);
    kf_socket_set_reading(&connection->broker,
                          !connection->broker_done && calls->held_responses < MOST_HELD &&
                              kf_socket_unsent(&connection->client) < MOST_UNSENT);
}

/* Past the limit, the connection that holds the most goes, which need not be this one. */
static void account_for_memory(struct kf_connection *connection)
{
    struct kf_proxy *proxy = connection->proxy;
    const struct kf_call_queue *calls = &connection->calls;
    int64_t held =
        (int64_t)(calls->held_requests + calls->held_responses + calls->decoded +
                  kf_socket_held(&connection->client) + kf_socket_held(&connection->broker));
    proxy->held += held - connection->held;
    connection->held = held;
    if (proxy->held <= proxy->options->most_held)
        return;
    struct kf_connection *largest = connection;
    for (struct kf_connection *each = proxy->connections; each; each = each->next)
        if (each->held > largest->held)
            largest = each;
    kf_proxy_warn(proxy,
                  "closed a connection from %s: it held the most when all held over %" PRId64
                  " bytes; see --max-held",
                  largest->peer_host, proxy->options->most_held);
    kf_connection_close(largest, KF_CLOSE_OVER_LIMIT, NULL);
}

/* Every callback ends here: moves what can move, and then decides what to wait for. */
static void proceed(struct kf_connection *connection, bool more_follows)
{
    if (connection->closed)
        return;
    int64_t timeout_us = kf_toxics_review(connection);
    int64_t wake_us = kf_inflight_advance(connection);
    wake_us = KF_MIN(wake_us, timeout_us);
    if (more_follows)
        return;
    kf_socket_cork(&connection->client, false);
    kf_socket_cork(&connection->broker, false);
    bool lingered_too_long =
        connection->linger_until_us && kf_now_us() >= connection->linger_until_us;
    int64_t close_us = kf_toxics_close_us(connection);
    if (close_us) {
        wake_us = KF_MIN(wake_us, close_us);
    } else if (has_nothing_left_to_do(connection) || lingered_too_long) {
        kf_connection_close(connection, KF_CLOSE_CLIENT, NULL);
        return;
    } else if (connection->client_done) {
        int64_t give_up_us = linger(connection);
        wake_us = KF_MIN(wake_us, give_up_us);
    }
    apply_backpressure(connection);
    if (wake_us != INT64_MAX)
        kf_timer_set_us(connection->timer, wake_us - kf_now_us());
    account_for_memory(connection);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_connection *connection = context;
    if (connection->closed)
        kf_connection_free(connection);
    else
        proceed(connection, false);
}

static void on_dialled(void *context, int fd, size_t reached, const char *failure);

static void on_progress(void *context)
{
    struct kf_connection *connection = context;
    struct kf_proxy *proxy = connection->proxy;
    const struct kf_net_options *options = proxy->options;
    if (connection->dialled || !kf_socket_is_ready(&connection->client)) {
        proceed(connection, false);
        return;
    }
    connection->dialled = true;
    if (connection->route->broker)
        connection->dial = kf_dial_start(&proxy->dialer, &connection->route->broker->address, 1, 0,
                                         on_dialled, connection);
    else
        connection->dial =
            kf_dial_start(&proxy->dialer, options->bootstrap.items, options->bootstrap.count,
                          proxy->preferred_bootstrap, on_dialled, connection);
}

static const struct kf_address *broker_address(const struct kf_connection *connection)
{
    return connection->route->broker
               ? &connection->route->broker->address
               : &connection->proxy->options->bootstrap.items[connection->bootstrap_index];
}

static void on_request(void *context, struct kf_bytes frame, bool more)
{
    struct kf_connection *connection = context;
    if (more)
        kf_socket_cork(&connection->broker, true);
    kf_request_take(connection, frame);
    proceed(connection, more && connection->client.open);
}

static void on_response(void *context, struct kf_bytes frame, bool more)
{
    struct kf_connection *connection = context;
    if (more)
        kf_socket_cork(&connection->client, true);
    connection->broker_answered = true;
    kf_response_take(connection, frame);
    proceed(connection, more);
}

static void on_client_ended(void *context, enum kf_socket_end how, const char *detail)
{
    struct kf_connection *connection = context;
    if (how == KF_END_MISTAKE)
        kf_proxy_warn(connection->proxy, "closed a connection from %s: %s", connection->peer_host,
                      detail);
    give_reason(connection, how == KF_END_MISTAKE ? KF_CLOSE_BAD_CLIENT : KF_CLOSE_CLIENT, detail);
    connection->client_done = true;
    if (how != KF_END_OF_INPUT)
        kf_socket_close(&connection->client, false);
    proceed(connection, false);
}

void kf_connection_warn_of_broker(const struct kf_connection *connection, const char *detail)
{
    kf_proxy_warn(connection->proxy, "closed a connection to the broker at %s: %s",
                  kf_address_show(broker_address(connection)).text, detail);
}

static void on_broker_ended(void *context, enum kf_socket_end how, const char *detail)
{
    struct kf_connection *connection = context;
    /* Once we have hung up, a broker's last TLS record does not always decrypt. */
    if (how == KF_END_MISTAKE && !connection->broker.shut)
        kf_connection_warn_of_broker(connection, detail);
    give_reason(connection, how == KF_END_MISTAKE ? KF_CLOSE_BAD_BROKER : KF_CLOSE_BROKER, detail);
    connection->broker_done = true;
    connection->broker_broke = how != KF_END_OF_INPUT;
    kf_socket_close(&connection->broker, false);
    proceed(connection, false);
}

static void on_dialled(void *context, int fd, size_t reached, const char *failure)
{
    static const struct kf_socket_handlers handlers = {on_response, on_progress, on_broker_ended,
                                                       KF_CURE_FOR_TLS_BROKER,
                                                       kf_response_records_ahead};
    struct kf_connection *connection = context;
    struct kf_proxy *proxy = connection->proxy;
    connection->dial = NULL;
    if (fd < 0) {
        kf_proxy_warn(proxy, "cannot reach %s at %s%s",
                      connection->route->broker ? "a broker" : "the cluster", failure,
                      connection->route->broker ? "; if it is up, see --dial" : "");
        kf_connection_close(connection, KF_CLOSE_UNREACHABLE, failure);
        return;
    }
    if (!connection->route->broker) {
        proxy->preferred_bootstrap = connection->bootstrap_index = reached;
        connection->broker_id =
            (int32_t)kf_broker_map_broker_at(&proxy->broker_map, broker_address(connection));
    }
    SSL *tls = kf_tls_connect(&proxy->tls, broker_address(connection)->host);
    kf_socket_open(&connection->broker, &proxy->sockets, kf_transport_of(fd, tls), &handlers,
                   connection);
    proceed(connection, false);
}

void kf_connection_open(struct kf_proxy *proxy, const struct kf_route *route, int fd,
                        const struct kf_address *from)
{
    static const struct kf_socket_handlers handlers = {
        on_request, on_progress, on_client_ended, KF_CURE_FOR_TLS_CLIENT, kf_request_records_ahead};
    struct kf_connection *connection = kf_alloc(sizeof *connection);
    connection->proxy = proxy;
    connection->route = route;
    connection->id = connection->summary.activity.connection = ++proxy->last_connection;
    connection->broker_id = route->broker ? (int32_t)route->broker->id : KF_UNKNOWN;
    connection->peer_host = kf_strdup(from->host);
    connection->closing_fault = KF_UNKNOWN;
    connection->rack_changes_seen = proxy->faults->rack_changes;
    connection->timer = kf_must(evtimer_new(proxy->base, on_timer, connection));
    connection->next = proxy->connections;
    if (connection->next)
        connection->next->previous = connection;
    proxy->connections = connection;
    proxy->open_connections++;

    struct kf_event event = {KF_EVENT_CONNECT, .connection = connection->id,
                             .connect = {from->host, from->port, connection->broker_id}};
    kf_bus_emit(proxy->bus, &event);
    kf_socket_open(&connection->client, &proxy->sockets,
                   kf_transport_of(fd, kf_tls_accept(&proxy->tls)), &handlers, connection);
    kf_connection_survives_outages(connection, NULL);
    on_progress(connection);
}

static void thaw(struct kf_connection *connection)
{
    if (connection->frozen_by->rule.drop == KF_DROP_STALL)
        kf_connection_cut(connection, connection->frozen_by);
    else
        connection->frozen_by = NULL;
}

void kf_connection_review(struct kf_connection *connection)
{
    if (connection->closed)
        return;
    if (connection->frozen_by && connection->frozen_by->ended)
        thaw(connection);
    kf_connection_survives_outages(connection, NULL);
    bool is_spared = connection->spared_by && !connection->spared_by->ended;
    bool is_silenced = connection->frozen_by && connection->frozen_by->rule.kill;
    if (connection->consumes && !connection->produces && !connection->client_done && !is_silenced &&
        !is_spared) {
        struct kf_kill_action kill_action =
            kf_kill_judge_connection(connection->proxy->faults, connection->id);
        if (kill_action.kind == KF_KILL_ACTION_RESET)
            kf_connection_cut(connection, kill_action.fault);
        else if (kill_action.kind == KF_KILL_ACTION_SILENCE && !connection->frozen_by)
            connection->frozen_by = kill_action.fault;
    }
    proceed(connection, false);
}

struct kf_call_context kf_connection_call_context(const struct kf_connection *connection,
                                                  const struct kf_call *call, bool is_response)
{
    static const struct kf_call no_call;
    call = call ? call : &no_call;
    return (struct kf_call_context){
        .api = call->api,
        .request = call->messages[KF_RECEIVED],
        .message = call->messages[is_response ? KF_DELIVERED : KF_RECEIVED],
        .is_response = is_response,
        .connection = connection->id,
        .broker = connection->broker_id,
        .client_id = connection->client_id,
        .produces = connection->produces,
        .session = &connection->summary.session,
        .topic_table = &connection->proxy->summaries.topic_table,
    };
}
