#include "relay/forwarding.h"

#include <inttypes.h>
#include <stdlib.h>

#include "fault/kill.h"
#include "relay/clock.h"
#include "relay/inflight.h"
#include "relay/outage.h"
#include "relay/repeat.h"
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
    static const char *const names[] = {NULL, KF_CLOSE_REASONS(NAME)};
    struct kf_event event = {
        type, .connection = connection->decoder.connection,
        .close = {names[connection->reason], connection->detail, connection->closing_fault}};
    kf_bus_emit(connection->proxy->bus, &event);
}

/* An address that accepts and then says nothing should not get the next client too. */
static void avoid_silent_bootstrap(const struct kf_connection *connection)
{
    if (!connection->responses && connection->calls.count)
        kf_connection_avoid_bootstrap(connection);
}

/* Repeatable. */
static void close_now(struct kf_connection *connection, enum kf_close_reason reason,
                      const char *detail)
{
    if (connection->state == KF_CONNECTION_CLOSED)
        return;
    kf_repeat_hand_over(connection);
    kf_connection_advance(connection, KF_CLOSE);
    connection->proxy->open_connections--;
    connection->proxy->held -= connection->held;
    connection->held = 0;
    kf_connection_give_reason(connection, reason, detail);
    if (connection->reason == KF_CLOSE_UNREACHABLE) {
        connection->proxy->failed_dials++;
        if (connection->route->broker)
            connection->route->broker->is_unreachable = true;
    }
    if (connection->dial)
        kf_dial_cancel(connection->dial);
    connection->dial = NULL;
    if (connection->seeks_process)
        kf_peer_lookup_cancel(&connection->proxy->peers, connection);
    kf_socket_cork(&connection->client, false);
    kf_socket_cork(&connection->broker, false);
    kf_socket_close(&connection->client, connection->resets_client);
    kf_socket_close(&connection->broker, false);
    avoid_silent_bootstrap(connection);
    for (struct kf_inflight *each = connection->calls.head; each; each = each->next)
        kf_decoder_abandon(&connection->decoder, &each->call);
    kf_decoder_close(&connection->decoder);
    emit_close(connection, KF_EVENT_CLOSE);
    if (connection->decoder.consumes)
        kf_pid_watch_add(&connection->proxy->pid_watch, connection->decoder.pid);
    event_active(connection->timer, EV_TIMEOUT, 0);
}

void kf_connection_free(struct kf_connection *connection)
{
    close_now(connection, KF_CLOSE_SHUTDOWN, NULL);
    *(connection->previous ? &connection->previous->next : &connection->proxy->connections) =
        connection->next;
    if (connection->next)
        connection->next->previous = connection->previous;
    if (connection->route->broker)
        connection->route->broker->connections--;
    kf_inflight_queue_free(&connection->calls);
    kf_repeat_free(&connection->repeat);
    kf_outages_release(&connection->outages);
    kf_fault_unref(connection->blocked_by);
    kf_fault_unref(connection->spared_by);
    for (size_t i = 0; i < KF_COUNT(connection->flows); i++)
        kf_fault_unref(connection->flows[i].stopped_by);
    event_free(connection->timer);
    free(connection->peer_host);

    free(connection->detail);
    free(connection);
}

static bool has_nothing_left_to_do(const struct kf_connection *connection)
{
    const struct kf_inflight_queue *calls = &connection->calls;
    if (connection->block || connection->outages.requests)
        return kf_client_is_gone(connection);
    if (kf_socket_unsent(&connection->client) ||
        (connection->outages.responses && !kf_client_is_gone(connection)))
        return false;
    if (kf_broker_is_gone(connection))
        return !connection->client.open || !calls->head ||
               calls->head->call.state != KF_CALL_ANSWERED;
    /* A close with an answer unread resets the connection, and the broker loses what it has yet to
     * read. */
    return kf_client_is_gone(connection) && !calls->head &&
           !kf_socket_unsent(&connection->broker) && !connection->decoder.unacknowledged;
}

/* Returns when to give up on a broker that neither answers nor closes. */
static int64_t linger(struct kf_connection *connection)
{
    if (!connection->linger_until_us) {
        connection->linger_until_us = INT64_MAX;
        avoid_silent_bootstrap(connection);
        emit_close(connection, KF_EVENT_HANGUP);
    }
    if (connection->linger_until_us == INT64_MAX && !connection->calls.unsent &&
        !kf_socket_unsent(&connection->broker)) {
        kf_socket_shut(&connection->broker);
        connection->linger_until_us = kf_now_us() + LINGER_MS * INT64_C(1000);
    }
    return connection->linger_until_us;
}

static void apply_backpressure(struct kf_connection *connection)
{
    const struct kf_inflight_queue *calls = &connection->calls;
    bool is_opening = !kf_socket_is_ready(&connection->broker) && !kf_broker_is_gone(connection);
    kf_socket_set_reading(&connection->client,
                          !kf_client_is_gone(connection) && !is_opening &&
                              calls->count < MOST_CALLS && calls->held_requests < MOST_HELD &&
                              kf_socket_unsent(&connection->broker) < MOST_UNSENT &&
                              kf_socket_unsent(&connection->client) < MOST_HELD);
    kf_socket_set_reading(&connection->broker,
                          !kf_broker_is_gone(connection) && calls->held_responses < MOST_HELD &&
                              kf_socket_unsent(&connection->client) < MOST_UNSENT);
}

/* Past the limit, the connection that holds the most goes, which need not be this one. */
static void account_for_memory(struct kf_connection *connection)
{
    struct kf_proxy *proxy = connection->proxy;
    const struct kf_inflight_queue *calls = &connection->calls;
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
    kf_warn(&proxy->warnings,
            "closed a connection from %s: it held the most when all held over %" PRId64
            " bytes; see --max-held",
            largest->peer_host, proxy->options->most_held);
    close_now(largest, KF_CLOSE_OVER_LIMIT, NULL);
}

/* Every callback ends here: moves what can move, and then decides what to wait for. */
static void proceed(struct kf_connection *connection, bool more_follows)
{
    if (connection->state == KF_CONNECTION_CLOSED)
        return;
    kf_repeat_hand_over(connection);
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
        close_now(connection, KF_CLOSE_CLIENT, NULL);
        return;
    } else if (kf_client_is_gone(connection)) {
        int64_t give_up_us = linger(connection);
        wake_us = KF_MIN(wake_us, give_up_us);
    }
    apply_backpressure(connection);
    if (wake_us != INT64_MAX)
        kf_timer_set_us(connection->timer, wake_us - kf_now_us());
    account_for_memory(connection);
}

static void on_dialled(void *context, int fd, size_t reached, const char *failure);

static void on_process_found(void *context, int pid)
{
    struct kf_connection *connection = context;
    struct kf_proxy *proxy = connection->proxy;
    const struct kf_net_options *options = proxy->options;
    connection->seeks_process = false;
    connection->decoder.pid = pid;
    if (connection->state != KF_CONNECTION_HANDSHAKING)
        return;
    kf_connection_advance(connection, KF_CLIENT_READY);
    if (connection->route->broker)
        connection->dial = kf_dial_start(&proxy->dialer, &connection->route->broker->address, 1, 0,
                                         on_dialled, connection);
    else if (options->keeps_host_names)
        connection->dial =
            kf_dial_start(&proxy->dialer, &options->bootstrap.items[proxy->kept_bootstrap], 1, 0,
                          on_dialled, connection);
    else
        connection->dial =
            kf_dial_start(&proxy->dialer, options->bootstrap.items, options->bootstrap.count,
                          proxy->preferred_bootstrap, on_dialled, connection);
}

static void on_progress(void *context)
{
    struct kf_connection *connection = context;
    if (connection->state != KF_CONNECTION_HANDSHAKING ||
        !kf_socket_is_ready(&connection->client)) {
        proceed(connection, false);
    } else if (!connection->seeks_process) {
        connection->seeks_process = true;
        kf_peer_lookup_start(&connection->proxy->peers, connection->client.transport.fd,
                             on_process_found, connection);
    }
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_connection *connection = context;
    if (connection->state == KF_CONNECTION_CLOSED)
        kf_connection_free(connection);
    else
        on_progress(connection);
}

static const struct kf_address *broker_address(const struct kf_connection *connection)
{
    return connection->route->broker
               ? &connection->route->broker->address
               : &connection->proxy->options->bootstrap.items[connection->bootstrap_index];
}

static void warn_of_broker(const struct kf_connection *connection, const char *detail)
{
    kf_warn(&connection->proxy->warnings, "closed a connection to the broker at %s: %s",
            kf_address_show(broker_address(connection)).text, detail);
}

static void on_request(void *context, struct kf_bytes frame, bool more)
{
    struct kf_connection *connection = context;
    if (!more && kf_repeat_request(connection, frame))
        return;
    kf_repeat_hand_over(connection);
    if (more)
        kf_socket_cork(&connection->broker, true);
    if (!kf_request_take(connection, frame)) {
        kf_warn(&connection->proxy->warnings,
                "closed a connection from %s: it sent a frame too short for a request",
                connection->peer_host);
        close_now(connection, KF_CLOSE_BAD_CLIENT, "a frame too short for a request");
    }
    proceed(connection, more && connection->client.open);
}

static void on_response(void *context, struct kf_bytes frame, bool more)
{
    struct kf_connection *connection = context;
    if (!more && kf_repeat_response(connection, frame))
        return;
    kf_repeat_hand_over(connection);
    if (more)
        kf_socket_cork(&connection->client, true);
    struct kf_error error;
    if (!connection->responses++ && connection->route->broker)
        connection->route->broker->is_unreachable = false;
    if (!kf_response_take(connection, frame, &error)) {
        warn_of_broker(connection, error.message);
        close_now(connection, KF_CLOSE_BAD_BROKER, error.message);
    }
    proceed(connection, more);
}

static void on_client_ended(void *context, enum kf_socket_end how, const char *detail)
{
    struct kf_connection *connection = context;
    if (how == KF_END_MISTAKE)
        kf_warn(&connection->proxy->warnings, "closed a connection from %s: %s",
                connection->peer_host, detail);
    kf_repeat_hand_over(connection);
    kf_connection_give_reason(
        connection, how == KF_END_MISTAKE ? KF_CLOSE_BAD_CLIENT : KF_CLOSE_CLIENT, detail);
    kf_connection_advance(connection, KF_CLIENT_ENDED);
    if (how != KF_END_OF_INPUT)
        kf_socket_close(&connection->client, false);
    proceed(connection, false);
}

/* A load balancer or a forwarded port accepts for a broker that is down. One that is up answers
 * any ApiVersions. */
static bool met_no_broker(const struct kf_connection *connection, enum kf_socket_end how)
{
    const struct kf_inflight *first = connection->calls.head;
    if (connection->responses || how == KF_END_MISTAKE)
        return false;
    return first ? first->call.key == KF_API_API_VERSIONS && !connection->calls.unsent
                 : how != KF_END_OF_INPUT;
}

static void on_broker_ended(void *context, enum kf_socket_end how, const char *detail)
{
    struct kf_connection *connection = context;
    /* Once we have hung up, a broker's last TLS record does not always decrypt. */
    if (how == KF_END_MISTAKE && !connection->broker.shut)
        warn_of_broker(connection, detail);
    if (met_no_broker(connection, how))
        kf_connection_give_reason(connection, KF_CLOSE_UNREACHABLE, "closed before any answer");
    kf_connection_give_reason(
        connection, how == KF_END_MISTAKE ? KF_CLOSE_BAD_BROKER : KF_CLOSE_BROKER, detail);
    kf_connection_advance(connection, KF_BROKER_ENDED);
    connection->resets_client = how != KF_END_OF_INPUT;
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
        kf_warn(&proxy->warnings, "cannot reach %s at %s%s",
                connection->route->broker ? "a broker" : "the cluster", failure,
                connection->route->broker ? "; if it is up, see --dial" : "");
        connection->resets_client = true;
        close_now(connection, KF_CLOSE_UNREACHABLE, failure);
        return;
    }
    if (!connection->route->broker) {
        /* A login that signs a name works only with the broker of that name. */
        proxy->preferred_bootstrap = connection->bootstrap_index =
            proxy->options->keeps_host_names ? proxy->kept_bootstrap : reached;
        connection->decoder.broker =
            (int32_t)kf_broker_map_broker_at(&proxy->broker_map, broker_address(connection));
    }
    kf_connection_advance(connection, KF_BROKER_DIALLED);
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
    if (route->broker)
        route->broker->connections++;
    connection->peer_host = kf_strdup(from->host);
    connection->decoder =
        (struct kf_decoder){&proxy->summaries, ++proxy->last_connection, connection->peer_host,
                            route->broker ? (int32_t)route->broker->id : KF_UNKNOWN};
    connection->closing_fault = KF_UNKNOWN;
    connection->rack_changes_seen = proxy->faults->rack_changes;
    connection->timer = kf_must(evtimer_new(proxy->base, on_timer, connection));
    connection->next = proxy->connections;
    if (connection->next)
        connection->next->previous = connection;
    proxy->connections = connection;
    proxy->open_connections++;

    struct kf_event event = {KF_EVENT_CONNECT, .connection = connection->decoder.connection,
                             .connect = {from->host, from->port, connection->decoder.broker}};
    kf_bus_emit(proxy->bus, &event);
    kf_socket_open(&connection->client, &proxy->sockets,
                   kf_transport_of(fd, kf_tls_accept(&proxy->tls)), &handlers, connection);
    kf_connection_survives_outages(connection, NULL);
    on_progress(connection);
}

static void apply_kills(struct kf_connection *connection)
{
    bool is_spared = connection->spared_by && !connection->spared_by->ended;
    if (kf_client_is_gone(connection) || connection->block == KF_BLOCKED_BY_SILENCE || is_spared)
        return;
    struct kf_kill_action action =
        kf_kill_judge_connection(connection->proxy->faults, connection->decoder.connection,
                                 connection->decoder.consumes && !connection->decoder.produces);
    if (action.kind == KF_KILL_ACTION_RESET)
        kf_connection_cut(connection, action.fault);
    else if (action.kind == KF_KILL_ACTION_SILENCE && !connection->block)
        kf_connection_block(connection, KF_BLOCKED_BY_SILENCE, action.fault);
}

void kf_connection_review(struct kf_connection *connection)
{
    if (connection->state == KF_CONNECTION_CLOSED)
        return;
    kf_repeat_hand_over(connection);
    if (connection->block == KF_BLOCKED_BY_STALL && connection->blocked_by->ended)
        kf_connection_cut(connection, connection->blocked_by);
    else if (connection->block == KF_BLOCKED_BY_SILENCE && connection->blocked_by->ended)
        kf_connection_block(connection, KF_NOT_BLOCKED, NULL);
    kf_connection_survives_outages(connection, NULL);
    apply_kills(connection);
    proceed(connection, false);
}
