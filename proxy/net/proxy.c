#include "net/proxy.h"

#include <stdlib.h>

#include "net/clock.h"
#include "net/link.h"

/* Twice a second keeps a killed recording less than a second short. */
enum { TICK_MS = 500, COMPLAINT_INTERVAL_MS = 60000, MOST_COMPLAINTS = 256 };

static void on_tick(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_proxy *proxy = context;
    kf_digests_flush(&proxy->digests);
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
    if (event->type == KF_EVENT_CALL && kf_faults_await_victim(proxy->faults))
        schedule_review(context);
}

static void on_client(void *context, const struct kf_route *route, int fd,
                      const struct sockaddr_storage *peer)
{
    if (fd >= 0)
        kf_link_open(context, route, fd, peer);
    else
        kf_proxy_complain(context,
                          "turned a client away: out of file descriptors; raise ulimit -n");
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
        .tick = kf_must(evtimer_new(base, on_tick, proxy)),
        .review = kf_must(evtimer_new(base, on_review, proxy)),
    };
    return kf_directory_open(&proxy->directory, error);
}

void kf_proxy_serve(struct kf_proxy *proxy)
{
    proxy->serving = true;
    proxy->faults->on_change = schedule_review;
    proxy->faults->context = proxy;
    kf_stream_subscribe(proxy->stream, hear, proxy);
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
    const char *host = proxy->options->fronts.items[0].listen.host;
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
        kf_digests_flush(&proxy->digests);
    }
    while (proxy->links)
        kf_link_free(proxy->links);
    event_free(proxy->tick);
    event_free(proxy->review);
    kf_directory_free(&proxy->directory);
    kf_dialer_free(&proxy->dialer);
    kf_digests_free(&proxy->digests);
    kf_buffer_pool_free(&proxy->pool);
    kf_map_free(&proxy->complaints, NULL);
    *proxy = (struct kf_proxy){0};
}
