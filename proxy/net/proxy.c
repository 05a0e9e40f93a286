#include "net/proxy.h"

#include <stdlib.h>

#include "net/clock.h"
#include "net/link.h"

/* Twice a second keeps a killed recording less than a second short. */
enum { TICK_MS = 500, COMPLAINT_INTERVAL_MS = 60000, MOST_COMPLAINTS = 256 };

void kf_proxy_catch_up(struct kf_proxy *proxy)
{
    kf_vigil_look(&proxy->vigil, proxy->stream);
    kf_digests_flush(&proxy->digests);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_proxy *proxy = context;
    kf_proxy_catch_up(proxy);
    kf_timer_set(proxy->tick, TICK_MS);
}

static void on_review(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_proxy *proxy = context;
    proxy->review_is_due = false;
    int64_t next_ms = kf_faults_advance(proxy->faults);
    for (struct kf_link *link = proxy->links; link; link = link->next)
        kf_link_review(link);
    if (next_ms != INT64_MAX && !proxy->review_is_due)
        kf_timer_set(proxy->review, next_ms - kf_now_ms());
}

/* Faults change from inside calls and scripts, where no connection may be touched. */
static void schedule_review(void *context)
{
    struct kf_proxy *proxy = context;
    proxy->review_is_due = true;
    event_active(proxy->review, EV_TIMEOUT, 0);
}

static void hear(void *context, const struct kf_event *event)
{
    const struct kf_proxy *proxy = context;
    if ((event->type == KF_EVENT_CALL || event->type == KF_EVENT_PROGRESS) &&
        kf_faults_await_victim(proxy->faults))
        schedule_review(context);
}

static bool is_allowed(const struct kf_net_options *options, const char *host)
{
    for (size_t i = 0; i < options->allowed.count; i++)
        if (kf_subnet_holds(&options->allowed.items[i], host))
            return true;
    return !options->allowed.count;
}

static void on_client(void *context, const struct kf_route *route, int fd,
                      const struct sockaddr_storage *peer)
{
    struct kf_proxy *proxy = context;
    struct kf_address from = kf_address_from_socket(peer);
    const char *refusal = NULL;
    if (fd < 0)
        refusal = "out of file descriptors; raise ulimit -n";
    else if (!is_allowed(proxy->options, from.host))
        refusal = "it is outside --allow-from";
    else if (proxy->open_links >= proxy->options->most_connections)
        refusal = "too many connections are open; see --max-connections";
    else
        kf_link_open(proxy, route, fd, &from);
    if (refusal)
        kf_proxy_complain(proxy, "refused a connection from %s: %s", from.host, refusal);
    if (refusal && fd >= 0)
        kf_transport_close(&(struct kf_transport){fd}, true);
}

/* Whoever can connect would act with the identity of the proxy's own client certificate. */
static bool check_no_open_door(const struct kf_net_options *options, struct kf_error *error)
{
    if (!options->tls.upstream.certificate || options->tls.clients.authorities ||
        options->allowed.count)
        return true;
    for (size_t i = 0; i < options->fronts.count; i++) {
        const struct kf_address *listen = &options->fronts.items[i].listen;
        if (!kf_host_is_loopback(listen->host))
            return KF_FAIL(
                error,
                "listening on %s would lend --upstream-cert to anyone who connects; listen on "
                "loopback, demand client certificates with --tls-client-ca, or give --allow-from "
                "CIDR",
                kf_address_show(listen).text);
    }
    return true;
}

static void warn_of_misnamed_certificate(struct kf_proxy *proxy)
{
    for (size_t i = 0; i < proxy->options->fronts.count; i++) {
        const char *host = kf_front_host(&proxy->options->fronts.items[i]);
        if (host && !kf_tls_covers(&proxy->tls, host))
            kf_proxy_complain(
                proxy,
                "--tls-cert does not name %s, the host that clients are told, so they will refuse "
                "it; add that name, or advertise another with --listen HOST:PORT=NAME",
                host);
    }
}

bool kf_proxy_open(struct kf_proxy *proxy, struct event_base *base,
                   const struct kf_net_options *options, struct kf_stream *stream,
                   struct kf_faults *faults, struct kf_error *error)
{
    *proxy = (struct kf_proxy){
        base,
        options,
        stream,
        faults,
        .directory = {base, options, stream, on_client, proxy},
        .dialer = {base, options->detours.items, options->detours.count},
        .digests = {.stream = stream},
        .sockets = {base, (size_t)options->largest_frame, options->handshake_ms},
        .tick = kf_must(evtimer_new(base, on_tick, proxy)),
        .review = kf_must(evtimer_new(base, on_review, proxy)),
    };
    return check_no_open_door(options, error) && kf_tls_open(&proxy->tls, &options->tls, error) &&
           kf_directory_open(&proxy->directory, error);
}

void kf_proxy_serve(struct kf_proxy *proxy)
{
    proxy->serving = true;
    proxy->faults->on_change = schedule_review;
    proxy->faults->context = proxy;
    kf_stream_subscribe(proxy->stream, hear, proxy);
    warn_of_misnamed_certificate(proxy);
    kf_directory_serve(&proxy->directory);
    kf_timer_set(proxy->tick, TICK_MS);
}

bool kf_proxy_is_busy(const struct kf_proxy *proxy)
{
    for (const struct kf_link *link = proxy->links; link; link = link->next) {
        if (link->closed)
            continue;
        if (!link->client_done || kf_socket_unsent(&link->broker))
            return true;
        for (const struct kf_call *call = link->calls.head; call; call = call->next)
            if (call->state < KF_CALL_ANSWERED && !kf_api_is(call->api, KF_FETCHES))
                return true;
    }
    return false;
}

struct kf_address kf_proxy_bootstrap(const struct kf_proxy *proxy)
{
    const struct kf_front *front = &proxy->options->fronts.items[0];
    /* Under TLS the name must be one that the certificate holds. */
    const char *host =
        proxy->tls.clients && front->advertised[0] ? front->advertised : front->listen.host;
    if (kf_host_is_wildcard(host))
        host = strchr(host, ':') ? "::1" : "127.0.0.1";
    return kf_address_of(host, kf_door_port(proxy->directory.bootstrap_routes[0].door));
}

void kf_proxy_complain(struct kf_proxy *proxy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = kf_vformat(format, arguments);
    va_end(arguments);
    if (kf_now_ms() - proxy->complaints_since_ms > COMPLAINT_INTERVAL_MS) {
        kf_map_free(&proxy->complaints, NULL);
        proxy->complaints_since_ms = kf_now_ms();
    }
    if (proxy->complaints.count < MOST_COMPLAINTS &&
        !kf_map_get(&proxy->complaints, kf_text_key(text))) {
        kf_map_put(&proxy->complaints, kf_text_key(text), proxy);
        kf_stream_note(proxy->stream, "%s", text);
    }
    free(text);
}

void kf_proxy_free(struct kf_proxy *proxy)
{
    if (!proxy->base)
        return;
    proxy->faults->on_change = NULL;
    if (proxy->serving) {
        kf_stream_unsubscribe(proxy->stream, proxy);
        kf_proxy_catch_up(proxy);
    }
    while (proxy->links)
        kf_link_free(proxy->links);
    event_free(proxy->tick);
    event_free(proxy->review);
    kf_directory_free(&proxy->directory);
    kf_dialer_free(&proxy->dialer);
    kf_vigil_free(&proxy->vigil);
    kf_digests_free(&proxy->digests);
    kf_sockets_free(&proxy->sockets);
    kf_tls_free(&proxy->tls);
    kf_map_free(&proxy->complaints, NULL);
    *proxy = (struct kf_proxy){0};
}
