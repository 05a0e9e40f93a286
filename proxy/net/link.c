#include "net/link.h"

#include <inttypes.h>
#include <stdlib.h>

#include "fault/kill.h"
#include "net/clock.h"
#include "net/order.h"
#include "net/outage.h"
#include "net/request.h"
#include "net/response.h"
#include "net/shaping.h"

enum {
    MOST_UNSENT = 256 * 1024,
    MOST_HELD = 8 << 20,
    MOST_CALLS = 1024,
    /* Longer than a JoinGroup waits with the default rebalance timeout. */
    LINGER_MS = 10 * 60 * 1000,
};

static void emit_close(const struct kf_link *link, enum kf_event_type type)
{
#define NAME(constant, name) name,
    static const char *const names[] = {KF_CLOSE_REASONS(NAME)};
    struct kf_event event = {type, .connection = link->id,
                             .close = {names[link->reason], link->detail, link->closing_fault}};
    kf_stream_emit(link->proxy->stream, &event);
}

static void give_reason(struct kf_link *link, enum kf_close_reason reason, const char *detail)
{
    if (link->has_reason)
        return;
    link->has_reason = true;
    link->reason = reason;
    link->detail = kf_strdup(detail);
}

/* An address that accepts and then says nothing should not get the next client too. */
static void distrust_silent_bootstrap(const struct kf_link *link)
{
    struct kf_proxy *proxy = link->proxy;
    if (!link->route->broker && !link->broker_answered && link->calls.count &&
        link->bootstrap_index == proxy->preferred_bootstrap)
        proxy->preferred_bootstrap = (link->bootstrap_index + 1) % proxy->options->bootstrap.count;
}

void kf_link_close(struct kf_link *link, enum kf_close_reason reason, const char *detail)
{
    if (link->closed)
        return;
    link->closed = true;
    link->proxy->open_links--;
    link->proxy->held -= link->held;
    link->held = 0;
    give_reason(link, reason, detail);
    if (link->dial)
        kf_dial_cancel(link->dial);
    link->dial = NULL;
    kf_socket_cork(&link->client, false);
    kf_socket_cork(&link->broker, false);
    kf_socket_close(&link->client, link->broker_broke || reason == KF_CLOSE_UNREACHABLE);
    kf_socket_close(&link->broker, false);
    distrust_silent_bootstrap(link);
    kf_order_tell_unfinished(link);
    kf_digest_close(&link->proxy->digests, &link->digest);
    emit_close(link, KF_EVENT_CLOSE);
    if (link->consumes)
        kf_vigil_add(&link->proxy->vigil, link->pid);
    event_active(link->timer, EV_TIMEOUT, 0);
}

void kf_link_free(struct kf_link *link)
{
    kf_link_close(link, KF_CLOSE_SHUTDOWN, NULL);
    *(link->previous ? &link->previous->next : &link->proxy->links) = link->next;
    if (link->next)
        link->next->previous = link->previous;
    kf_order_free(&link->calls);
    event_free(link->timer);
    free(link->peer_host);
    free(link->client_id);
    free(link->detail);
    free(link);
}

void kf_link_cut(struct kf_link *link, const struct kf_fault *fault)
{
    if (!link->has_reason)
        link->closing_fault = fault->id;
    give_reason(link, KF_CLOSE_FAULT, NULL);
    kf_socket_cork(&link->client, false);
    kf_socket_close(&link->client, true);
    link->client_done = true;
}

static bool has_nothing_left_to_do(const struct kf_link *link)
{
    const struct kf_call_queue *calls = &link->calls;
    if (link->frozen_by || link->outages.requests)
        return link->client_done;
    if (kf_socket_unsent(&link->client) || (link->outages.responses && !link->client_done))
        return false;
    if (link->broker_done)
        return !link->client.open || !calls->head || calls->head->state != KF_CALL_ANSWERED;
    return link->client_done && !calls->head && !kf_socket_unsent(&link->broker);
}

/* Returns when to give up on a broker that neither answers nor closes. */
static int64_t linger(struct kf_link *link)
{
    if (!link->hangup_told) {
        distrust_silent_bootstrap(link);
        emit_close(link, KF_EVENT_HANGUP);
    }
    link->hangup_told = true;
    if (link->calls.unsent || kf_socket_unsent(&link->broker))
        return INT64_MAX;
    kf_socket_shut(&link->broker);
    if (!link->linger_until_us)
        link->linger_until_us = kf_now_us() + LINGER_MS * INT64_C(1000);
    return link->linger_until_us;
}

static void apply_backpressure(struct kf_link *link)
{
    const struct kf_call_queue *calls = &link->calls;
    bool is_opening = !kf_socket_is_ready(&link->broker) && !link->broker_done;
    kf_socket_set_reading(&link->client, !link->client_done && !is_opening &&
                                             calls->count < MOST_CALLS &&
                                             calls->held_requests < MOST_HELD &&
                                             kf_socket_unsent(&link->broker) < MOST_UNSENT &&
                                             kf_socket_unsent(&link->client) < MOST_HELD);
    kf_socket_set_reading(&link->broker, !link->broker_done && calls->held_responses < MOST_HELD &&
                                             kf_socket_unsent(&link->client) < MOST_UNSENT);
}

/* Past the limit, the connection that holds the most goes, which need not be this one. */
static void account_for_memory(struct kf_link *link)
{
    struct kf_proxy *proxy = link->proxy;
    const struct kf_call_queue *calls = &link->calls;
    int64_t held = (int64_t)(calls->held_requests + calls->held_responses + calls->decoded +
                             kf_socket_held(&link->client) + kf_socket_held(&link->broker));
    proxy->held += held - link->held;
    link->held = held;
    if (proxy->held <= proxy->options->most_held)
        return;
    struct kf_link *largest = link;
    for (struct kf_link *each = proxy->links; each; each = each->next)
        if (each->held > largest->held)
            largest = each;
    kf_proxy_complain(proxy,
                      "closed a connection from %s: it held the most when all held over %" PRId64
                      " bytes; see --max-held",
                      largest->peer_host, proxy->options->most_held);
    kf_link_close(largest, KF_CLOSE_OVER_LIMIT, NULL);
}

/* Every callback ends here: moves what can move, and then decides what to wait for. */
static void proceed(struct kf_link *link, bool more_follows)
{
    if (link->closed)
        return;
    int64_t timeout_us = kf_shaping_review(link);
    int64_t wake_us = kf_order_advance(link);
    wake_us = KF_MIN(wake_us, timeout_us);
    if (more_follows)
        return;
    kf_socket_cork(&link->client, false);
    kf_socket_cork(&link->broker, false);
    bool lingered_too_long = link->linger_until_us && kf_now_us() >= link->linger_until_us;
    int64_t close_us = kf_shaping_close_us(link);
    if (close_us) {
        wake_us = KF_MIN(wake_us, close_us);
    } else if (has_nothing_left_to_do(link) || lingered_too_long) {
        kf_link_close(link, KF_CLOSE_CLIENT, NULL);
        return;
    } else if (link->client_done) {
        int64_t give_up_us = linger(link);
        wake_us = KF_MIN(wake_us, give_up_us);
    }
    apply_backpressure(link);
    if (wake_us != INT64_MAX)
        kf_timer_set_us(link->timer, wake_us - kf_now_us());
    account_for_memory(link);
}

static void on_timer(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_link *link = context;
    if (link->closed)
        kf_link_free(link);
    else
        proceed(link, false);
}

static void on_dialled(void *context, int fd, size_t reached, const char *failure);

static void on_progress(void *context)
{
    struct kf_link *link = context;
    struct kf_proxy *proxy = link->proxy;
    const struct kf_net_options *options = proxy->options;
    if (link->dialled || !kf_socket_is_ready(&link->client)) {
        proceed(link, false);
        return;
    }
    link->dialled = true;
    if (link->route->broker)
        link->dial =
            kf_dial_start(&proxy->dialer, &link->route->broker->address, 1, 0, on_dialled, link);
    else
        link->dial =
            kf_dial_start(&proxy->dialer, options->bootstrap.items, options->bootstrap.count,
                          proxy->preferred_bootstrap, on_dialled, link);
}

static const struct kf_address *broker_address(const struct kf_link *link)
{
    return link->route->broker ? &link->route->broker->address
                               : &link->proxy->options->bootstrap.items[link->bootstrap_index];
}

static void on_request(void *context, struct kf_bytes frame, bool more)
{
    struct kf_link *link = context;
    if (more)
        kf_socket_cork(&link->broker, true);
    kf_request_take(link, frame);
    proceed(link, more && link->client.open);
}

static void on_response(void *context, struct kf_bytes frame, bool more)
{
    struct kf_link *link = context;
    if (more)
        kf_socket_cork(&link->client, true);
    link->broker_answered = true;
    kf_response_take(link, frame);
    proceed(link, more);
}

static void on_client_ended(void *context, enum kf_socket_end how, const char *detail)
{
    struct kf_link *link = context;
    if (how == KF_END_MISTAKE)
        kf_proxy_complain(link->proxy, "closed a connection from %s: %s", link->peer_host, detail);
    give_reason(link, how == KF_END_MISTAKE ? KF_CLOSE_BAD_CLIENT : KF_CLOSE_CLIENT, detail);
    link->client_done = true;
    if (how != KF_END_OF_INPUT)
        kf_socket_close(&link->client, false);
    proceed(link, false);
}

void kf_link_complain_of_broker(const struct kf_link *link, const char *detail)
{
    kf_proxy_complain(link->proxy, "closed a connection to the broker at %s: %s",
                      kf_address_show(broker_address(link)).text, detail);
}

static void on_broker_ended(void *context, enum kf_socket_end how, const char *detail)
{
    struct kf_link *link = context;
    /* Once we have hung up, a broker's last TLS record does not always decrypt. */
    if (how == KF_END_MISTAKE && !link->broker.shut)
        kf_link_complain_of_broker(link, detail);
    give_reason(link, how == KF_END_MISTAKE ? KF_CLOSE_BAD_BROKER : KF_CLOSE_BROKER, detail);
    link->broker_done = true;
    link->broker_broke = how != KF_END_OF_INPUT;
    kf_socket_close(&link->broker, false);
    proceed(link, false);
}

static void on_dialled(void *context, int fd, size_t reached, const char *failure)
{
    static const struct kf_socket_handlers handlers = {on_response, on_progress, on_broker_ended,
                                                       KF_CURE_FOR_TLS_BROKER,
                                                       kf_response_records_ahead};
    struct kf_link *link = context;
    struct kf_proxy *proxy = link->proxy;
    link->dial = NULL;
    if (fd < 0) {
        kf_proxy_complain(proxy, "cannot reach %s at %s%s",
                          link->route->broker ? "a broker" : "the cluster", failure,
                          link->route->broker ? "; if it is up, see --dial" : "");
        kf_link_close(link, KF_CLOSE_UNREACHABLE, failure);
        return;
    }
    if (!link->route->broker) {
        proxy->preferred_bootstrap = link->bootstrap_index = reached;
        link->broker_id = (int32_t)kf_directory_broker_at(&proxy->directory, broker_address(link));
    }
    SSL *tls = kf_tls_connect(&proxy->tls, broker_address(link)->host);
    kf_socket_open(&link->broker, &proxy->sockets, kf_transport_of(fd, tls), &handlers, link);
    proceed(link, false);
}

void kf_link_open(struct kf_proxy *proxy, const struct kf_route *route, int fd,
                  const struct kf_address *from)
{
    static const struct kf_socket_handlers handlers = {
        on_request, on_progress, on_client_ended, KF_CURE_FOR_TLS_CLIENT, kf_request_records_ahead};
    struct kf_link *link = kf_alloc(sizeof *link);
    link->proxy = proxy;
    link->route = route;
    link->id = link->digest.activity.connection = ++proxy->last_connection;
    link->broker_id = route->broker ? (int32_t)route->broker->id : KF_UNKNOWN;
    link->peer_host = kf_strdup(from->host);
    link->closing_fault = KF_UNKNOWN;
    link->rack_changes_seen = proxy->faults->rack_changes;
    link->timer = kf_must(evtimer_new(proxy->base, on_timer, link));
    link->next = proxy->links;
    if (link->next)
        link->next->previous = link;
    proxy->links = link;
    proxy->open_links++;

    struct kf_event event = {KF_EVENT_CONNECT, .connection = link->id,
                             .connect = {from->host, from->port, link->broker_id}};
    kf_stream_emit(proxy->stream, &event);
    kf_socket_open(&link->client, &proxy->sockets, kf_transport_of(fd, kf_tls_accept(&proxy->tls)),
                   &handlers, link);
    kf_link_survives_outages(link, NULL);
    on_progress(link);
}

static void thaw(struct kf_link *link)
{
    if (link->frozen_by->rule.drop == KF_DROP_STALL)
        kf_link_cut(link, link->frozen_by);
    else
        link->frozen_by = NULL;
}

void kf_link_review(struct kf_link *link)
{
    if (link->closed)
        return;
    if (link->frozen_by && link->frozen_by->ended)
        thaw(link);
    kf_link_survives_outages(link, NULL);
    bool is_spared = link->spared_by && !link->spared_by->ended;
    bool is_silenced = link->frozen_by && link->frozen_by->rule.kill;
    if (link->consumes && !link->produces && !link->client_done && !is_silenced && !is_spared) {
        struct kf_blow blow = kf_kill_judge_connection(link->proxy->faults, link->id);
        if (blow.kind == KF_BLOW_RESET)
            kf_link_cut(link, blow.fault);
        else if (blow.kind == KF_BLOW_SILENCE && !link->frozen_by)
            link->frozen_by = blow.fault;
    }
    proceed(link, false);
}

void kf_link_note_used(const struct kf_link *link, struct kf_set *used)
{
    const struct kf_fault *own[] = {
        link->frozen_by,           link->spared_by,           link->outages.reset,
        link->outages.requests,    link->outages.responses,   link->flows[0].stopped_by,
        link->flows[1].stopped_by, link->flows[0].limited_by, link->flows[1].limited_by};
    for (size_t i = 0; i < KF_COUNT(own); i++)
        kf_set_add(used, own[i]);
    for (const struct kf_call *call = link->calls.head; call; call = call->next) {
        kf_set_add(used, call->request_fault);
        for (size_t i = 0; i < call->ruling.count; i++)
            kf_set_add(used, call->ruling.hits[i].fault);
    }
}

struct kf_subject kf_link_subject(const struct kf_link *link, const struct kf_call *call,
                                  bool is_response)
{
    static const struct kf_call no_call;
    call = call ? call : &no_call;
    return (struct kf_subject){
        .api = call->api,
        .request = call->messages[KF_RECEIVED],
        .message = call->messages[is_response ? KF_DELIVERED : KF_RECEIVED],
        .is_response = is_response,
        .connection = link->id,
        .broker = link->broker_id,
        .client_id = link->client_id,
        .produces = link->produces,
        .session = &link->digest.session,
        .catalog = &link->proxy->digests.catalog,
    };
}
