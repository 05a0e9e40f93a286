#include "http/health.h"

#include "relay/clock.h"
#include "relay/dial.h"
#include <unistd.h>

enum { FRESH_MS = 1000, LONGEST_WAIT_MS = 3000 };

void kf_get_health(struct kf_control *control, struct kf_exchange *exchange)
{
    if (control->is_draining)
        kf_reply_error(exchange, KF_HTTP_UNAVAILABLE, NULL, "kafault is shutting down");
    else
        kf_reply(exchange, KF_HTTP_OK, json_pack("{s:s}", "status", "ok"));
}

static void on_dialled(void *context, int fd, size_t reached, const char *failure)
{
    (void)reached;
    (void)failure;
    struct kf_control *control = context;
    control->readiness = (struct kf_readiness){NULL, kf_now_ms(), fd >= 0};
    if (fd >= 0)
        close(fd);
    kf_server_wake(&control->server);
}

void kf_get_readiness(struct kf_control *control, struct kf_exchange *exchange)
{
    struct kf_proxy *proxy = control->setup.proxy;
    struct kf_readiness *readiness = &control->readiness;
    bool is_fresh = readiness->checked_ms + FRESH_MS > exchange->began_ms;
    exchange->wait_until_ms = exchange->began_ms + LONGEST_WAIT_MS;
    if (control->is_draining || (is_fresh && readiness->reaches_cluster))
        kf_get_health(control, exchange);
    else if (is_fresh || kf_now_ms() >= exchange->wait_until_ms)
        kf_reply_error(exchange, KF_HTTP_UNAVAILABLE, NULL,
                       "no bootstrap address of the cluster accepts a connection");
    else if (!readiness->dial)
        readiness->dial = kf_dial_start(&proxy->dialer, proxy->options->bootstrap.items,
                                        proxy->options->bootstrap.count, proxy->preferred_bootstrap,
                                        on_dialled, control);
}
