#include "relay/proxy.h"

#include <stdlib.h>

#include "base/set.h"
#include "process/peer_process.h"
#include "relay/clock.h"
#include "relay/forwarding.h"
#include "relay/host_names.h"

/* Twice a second keeps a killed recording less than a second short. */
enum { TICK_MS = 500 };

void kf_proxy_catch_up(struct kf_proxy *proxy)
{
    kf_pid_watch_poll(&proxy->pid_watch, proxy->bus);
    kf_summaries_flush(&proxy->summaries);
}

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_proxy *proxy = context;
    kf_proxy_catch_up(proxy);
    proxy->summaries.due_ms = kf_now_ms() + TICK_MS;
    kf_timer_set(proxy->tick, TICK_MS);
}

static void on_review(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_proxy *proxy = context;
    proxy->review_is_due = false;
    int64_t next_ms = kf_faults_advance(proxy->faults);
    for (struct kf_connection *connection = proxy->connections; connection;
         connection = connection->next)
        kf_connection_review(connection);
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

static void on_event(void *context, const struct kf_event *event)
{
    const struct kf_proxy *proxy = context;
    if ((event->type == KF_EVENT_CALL || event->type == KF_EVENT_PROGRESS) &&
        kf_faults_await_victim(proxy->faults))
        schedule_review(context);
}

static void on_client(void *context, const struct kf_route *route, int fd,
                      const struct sockaddr_storage *peer)
{
    struct kf_proxy *proxy = context;
    struct kf_address from = kf_address_from_socket(peer);
    const char *refusal = NULL;
    /* On a wildcard address, a client may know the proxy by any of the host's own. */
    if (fd >= 0 && proxy->tls.authority.key) {
        struct kf_peer_ends ends = kf_peer_ends_of(fd);
        if (ends.own.ss_family)
            kf_tls_covers(&proxy->tls, kf_address_from_socket(&ends.own).host);
    }
    if (fd < 0)
        refusal = "out of file descriptors; raise ulimit -n";
    else if (!kf_subnets_allow(&proxy->options->allowed, from.host))
        refusal = "it is outside --allow-from";
    else if (proxy->options->is_private && kf_peer_is_other_user(fd))
        refusal = "it is another user's";
    else if (proxy->open_connections >= proxy->options->most_connections)
        refusal = "too many connections are open; see --max-connections";
    else
        kf_connection_open(proxy, route, fd, &from);
    if (refusal)
        kf_warn(&proxy->warnings, "refused a connection from %s: %s", from.host, refusal);
    if (refusal && fd >= 0)
        kf_transport_close(&(struct kf_transport){fd}, true);
}

static bool check_no_open_listener(const struct kf_net_options *options, struct kf_error *error)
{
    const struct kf_tls_options *tls = &options->tls;
    bool brokers_use_tls = tls->upstream_tls || tls->upstream_insecure ||
                           tls->upstream.authorities || tls->upstream.certificate;
    for (size_t i = 0; brokers_use_tls && !options->allowed.count && i < options->frontends.count;
         i++) {
        const struct kf_address *listen = &options->frontends.items[i].listen;
        if (kf_host_is_loopback(listen->host))
            continue;
        if (tls->upstream.certificate && !tls->clients.authorities)
            return KF_FAIL(
                error,
                "listening on %s would lend --upstream-cert to anyone who connects; listen on "
                "loopback, demand client certificates with --tls-client-ca, or give --allow-from "
                "CIDR",
                kf_address_show(listen).text);
        if (!tls->clients.certificate && !tls->clients.own_authority)
            return KF_FAIL(error,
                           "listening on %s in plaintext would expose the passwords and records "
                           "that TLS protects "
                           "on the way to the brokers; listen on loopback, add --tls-cert, or give "
                           "--allow-from CIDR",
                           kf_address_show(listen).text);
    }
    return true;
}

bool kf_proxy_load_tls(struct kf_proxy *proxy, struct kf_error *error)
{
    struct kf_tls fresh = {0};
    bool is_sound = kf_tls_open(&fresh, &proxy->options->tls, error);
    /* Clients go on using the names that they have been told. */
    if (is_sound && proxy->tls.authority.key) {
        SSL_CTX *old = proxy->tls.upstream;
        proxy->tls.upstream = fresh.upstream;
        fresh.upstream = old;
        kf_tls_free(&fresh);
        return true;
    }
    for (size_t i = 0; is_sound && i < proxy->options->frontends.count; i++) {
        const char *host = kf_frontend_host(&proxy->options->frontends.items[i]);
        is_sound =
            !host || proxy->options->keeps_host_names || kf_tls_covers(&fresh, host) ||
            KF_FAIL(error,
                    "%s does not name %s, the host that clients are told, so they would refuse "
                    "it; add that name, or advertise another with --listen HOST:PORT=NAME",
                    proxy->options->tls.clients.certificate, host);
    }
    /* A connection keeps the context that it was opened with for as long as it needs it. */
    kf_tls_free(is_sound ? &proxy->tls : &fresh);
    if (is_sound)
        proxy->tls = fresh;
    return is_sound;
}

static bool open_hosts_file(struct kf_proxy *proxy, struct kf_error *error)
{
    const struct kf_frontend *frontend = proxy->options->frontends.items;
    const char *host = kf_frontend_host(frontend);
    host = !host || strcmp(host, "localhost") == 0 ? "127.0.0.1" : host;
    if (proxy->options->frontends.count > 1 || !kf_host_is_ip_address(host))
        return KF_FAIL(error, "--keep-host-names needs one --listen, with the IP address that the "
                              "brokers' names are to lead to, as in 0.0.0.0:19092=10.96.0.15");
    return kf_hosts_file_open(&proxy->hosts, host, error);
}

bool kf_proxy_open(struct kf_proxy *proxy, struct event_base *base,
                   const struct kf_net_options *options, struct kf_event_bus *bus,
                   struct kf_faults *faults, struct kf_error *error)
{
    *proxy = (struct kf_proxy){
        base,
        options,
        bus,
        faults,
        .broker_map = {base, options, bus, on_client, proxy},
        .dialer = {base,
                   options->address_overrides.items,
                   options->address_overrides.count,
                   {base}},
        .summaries = {.bus = bus},
        .warnings = {bus},
        .peers = {base},
        .sockets = {base, (size_t)options->largest_frame, options->handshake_ms},
        .tick = kf_must(evtimer_new(base, on_tick, proxy)),
        .review = kf_must(evtimer_new(base, on_review, proxy)),
    };
    return check_no_open_listener(options, error) && kf_proxy_load_tls(proxy, error) &&
           kf_broker_map_open(&proxy->broker_map, error) &&
           (!options->keeps_host_names || open_hosts_file(proxy, error));
}

void kf_proxy_serve(struct kf_proxy *proxy)
{
    proxy->kept_bootstrap = proxy->preferred_bootstrap;
    if (proxy->options->keeps_host_names) {
        kf_proxy_tell_host(proxy, proxy->options->bootstrap.items[proxy->kept_bootstrap].host);
        for (size_t i = 0; i < proxy->broker_map.brokers.count; i++)
            kf_proxy_tell_host(proxy, proxy->broker_map.brokers.items[i]->address.host);
    }
    proxy->serving = true;
    proxy->faults->on_change = schedule_review;
    proxy->faults->context = proxy;
    kf_bus_subscribe(proxy->bus, on_event, proxy);

    kf_broker_map_serve(&proxy->broker_map);
    proxy->summaries.due_ms = kf_now_ms() + TICK_MS;
    kf_timer_set(proxy->tick, TICK_MS);
}

static void add_topics(struct kf_set *topics, const struct kf_fetch_session *session)
{
    for (size_t i = 0; i < session->entries.count; i++)
        kf_set_add(topics, session->entries.items[i].topic);
}

void kf_proxy_forget_topics(struct kf_proxy *proxy, const struct kf_map *known)
{
    struct kf_set fetched = {0};
    const struct kf_closed_sessions *closed = &proxy->summaries.closed_sessions;
    for (const struct kf_connection *each = proxy->connections; each; each = each->next)
        add_topics(&fetched, &each->decoder.summary.session);
    for (size_t i = 0; i < closed->all.count; i++)
        add_topics(&fetched, &closed->all.items[i]);
    kf_topic_table_forget(&proxy->summaries.topic_table, known, &fetched);
    kf_set_free(&fetched);
}

bool kf_proxy_is_busy(const struct kf_proxy *proxy)
{
    for (const struct kf_connection *connection = proxy->connections; connection;
         connection = connection->next) {
        if (connection->state == KF_CONNECTION_CLOSED)
            continue;
        if (!kf_client_is_gone(connection) || kf_socket_unsent(&connection->broker))
            return true;
        for (const struct kf_inflight *each = connection->calls.head; each; each = each->next)
            if (each->call.state < KF_CALL_ANSWERED && !kf_api_is(each->call.api, KF_FETCHES))
                return true;
    }
    return false;
}

struct kf_address kf_proxy_bootstrap(const struct kf_proxy *proxy)
{
    const struct kf_frontend *frontend = &proxy->options->frontends.items[0];
    /* Under TLS the name must be one that the certificate holds. */
    const char *host = proxy->tls.clients && frontend->advertised[0] ? frontend->advertised
                                                                     : frontend->listen.host;
    if (kf_proxy_keeps(proxy, proxy->options->bootstrap.items[proxy->kept_bootstrap].host))
        host = proxy->options->bootstrap.items[proxy->kept_bootstrap].host;
    else if (kf_host_is_wildcard(host))
        host = strchr(host, ':') ? "::1" : "127.0.0.1";
    return kf_address_of(host, kf_listener_port(proxy->broker_map.bootstrap_routes[0].listener));
}

void kf_proxy_stop(struct kf_proxy *proxy)
{
    proxy->faults->on_change = NULL;
    if (proxy->serving) {
        kf_bus_unsubscribe(proxy->bus, proxy);
        kf_proxy_catch_up(proxy);
    }
    proxy->serving = false;
    while (proxy->connections)
        kf_connection_free(proxy->connections);
    event_del(proxy->tick);
    event_del(proxy->review);
    kf_broker_map_close_ports(&proxy->broker_map);
}

void kf_proxy_free(struct kf_proxy *proxy)
{
    if (!proxy->base)
        return;
    kf_proxy_stop(proxy);
    event_free(proxy->tick);
    event_free(proxy->review);
    kf_broker_map_free(&proxy->broker_map);
    kf_resolver_free(&proxy->dialer.resolver);
    kf_peer_lookups_free(&proxy->peers);
    free(proxy->log_start.topic);
    free(proxy->log_start.offsets.items);
    kf_pid_watch_free(&proxy->pid_watch);
    kf_summaries_free(&proxy->summaries);
    kf_sockets_free(&proxy->sockets);
    kf_tls_free(&proxy->tls);
    kf_hosts_file_free(&proxy->hosts);
    kf_map_free(&proxy->warnings.given, NULL);
    *proxy = (struct kf_proxy){0};
}
