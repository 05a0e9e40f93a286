#include "relay/probe.h"

#include <stdlib.h>

#include "relay/clock.h"
#include "wire/frame.h"
#include "wire/versions.h"

enum { TIMEOUT_MS = 5000 };

/* All the bootstrap addresses are asked at once, so that one that is silent costs nothing. */
struct attempt {
    struct probe *probe;
    size_t index;
    struct kf_dial *dial;
    struct kf_socket socket;
    const struct kf_api *asked;
    int version;
    char *failure;
};

struct probe {
    struct kf_proxy *proxy;
    struct kf_error *error;
    size_t pending;
    bool reached, done, out_of_ports;
};

static void ask(struct attempt *attempt, enum kf_api_key key, int version)
{
    struct kf_arena arena = {0};
    struct kf_buffer frame = {0};
    attempt->asked = &kf_apis[key];
    attempt->version = version;
    kf_request_write(&frame, attempt->asked->key, "kafault",
                     kf_message_new(&arena, attempt->asked, version, false));
    kf_socket_write(&attempt->socket, kf_buffer_bytes(&frame));
    kf_buffer_free(&frame);
    kf_arena_free(&arena);
}

/* Takes `failure`. */
static void give_up(struct attempt *attempt, char *failure)
{
    struct probe *probe = attempt->probe;
    attempt->failure = failure;
    kf_socket_close(&attempt->socket, false);
    /* A cluster that wants SASL hangs up on Metadata; clients will name its brokers soon enough. */
    probe->done |= --probe->pending == 0 || attempt->asked == &kf_apis[KF_API_METADATA];
}

static void give_up_because(struct attempt *attempt, const char *cause)
{
    const struct kf_address *address =
        &attempt->probe->proxy->options->bootstrap.items[attempt->index];
    give_up(attempt, kf_format("%s: %s", kf_address_show(address).text, cause));
}

static void on_frame(void *context, struct kf_bytes frame, bool more)
{
    (void)more;
    struct attempt *attempt = context;
    struct probe *probe = attempt->probe;
    struct kf_arena arena = {0};
    const struct kf_message *response =
        kf_response_parse(&arena, frame, attempt->asked, attempt->version).message;
    if (attempt->asked->key == KF_API_METADATA) {
        probe->out_of_ports =
            response && !kf_broker_map_learn(&probe->proxy->broker_map, response, probe->error);
        probe->done = true;
    } else if (!probe->reached) {
        /* What speaks in frames is there; whether it suits them is for the clients to say. */
        int version = response ? kf_versions_newest(response, &kf_apis[KF_API_METADATA]) : -1;
        probe->reached = true;
        probe->proxy->preferred_bootstrap = attempt->index;
        probe->done = version < 1;
        if (!probe->done)
            ask(attempt, KF_API_METADATA, version);
    }
    kf_arena_free(&arena);
}

static void on_progress(void *context)
{
    struct attempt *attempt = context;
    if (attempt->asked || !kf_socket_is_ready(&attempt->socket))
        return;
    kf_socket_set_reading(&attempt->socket, true);
    ask(attempt, KF_API_API_VERSIONS, 0);
}

static void on_ended(void *context, enum kf_socket_end how, const char *detail)
{
    struct attempt *attempt = context;
    const char *hint = attempt->probe->proxy->tls.upstream
                           ? "it hung up without an answer; if it demands a client certificate, "
                             "give --upstream-cert"
                           : "it hung up without an answer; if it speaks TLS, add --upstream-tls";
    give_up_because(attempt, how == KF_END_MISTAKE ? detail : hint);
}

static void on_dialled(void *context, int fd, size_t reached, const char *failure)
{
    static const struct kf_socket_handlers handlers = {on_frame, on_progress, on_ended,
                                                       KF_CURE_FOR_TLS_BROKER};
    (void)reached;
    struct attempt *attempt = context;
    struct kf_proxy *proxy = attempt->probe->proxy;
    attempt->dial = NULL;
    if (fd < 0) {
        give_up(attempt, kf_strdup(failure));
        return;
    }
    SSL *tls = kf_tls_connect(&proxy->tls, proxy->options->bootstrap.items[attempt->index].host);
    kf_socket_open(&attempt->socket, &proxy->sockets, kf_transport_of(fd, tls), &handlers, attempt);
    on_progress(attempt);
}

static void on_deadline(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    ((struct probe *)context)->done = true;
}

bool kf_probe_cluster(struct kf_proxy *proxy, struct kf_error *error)
{
    size_t count = proxy->options->bootstrap.count;
    struct probe probe = {proxy, error, count};
    struct attempt *attempts = kf_alloc(count * sizeof *attempts);
    struct event *deadline = kf_must(evtimer_new(proxy->base, on_deadline, &probe));
    kf_timer_set(deadline, TIMEOUT_MS);
    for (size_t i = 0; i < count; i++) {
        attempts[i] = (struct attempt){&probe, i};
        attempts[i].dial = kf_dial_start(&proxy->dialer, &proxy->options->bootstrap.items[i], 1, 0,
                                         on_dialled, &attempts[i]);
    }
    while (!probe.done && event_base_loop(proxy->base, EVLOOP_ONCE) == 0)
        probe.done |= event_base_got_break(proxy->base);
    event_free(deadline);

    struct kf_buffer failures = {0};
    for (size_t i = 0; i < count; i++) {
        if (attempts[i].dial)
            kf_dial_cancel(attempts[i].dial);
        if (!attempts[i].failure)
            give_up_because(&attempts[i], "no answer within 5s");
        kf_buffer_printf(&failures, "%s%s", i ? "; " : "", attempts[i].failure);
        free(attempts[i].failure);
    }
    if (!probe.reached)
        kf_error_set(error, "cannot reach the cluster at %s", kf_buffer_text(&failures));
    kf_buffer_free(&failures);
    free(attempts);
    return probe.reached && !probe.out_of_ports;
}
