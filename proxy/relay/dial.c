#include "relay/dial.h"

#include <errno.h>
#include <event2/dns.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/buffer.h"
#include "relay/clock.h"

/* A silent address should not keep the others waiting for as long as a client would wait. */
enum { WAIT_WITH_OTHERS_LEFT_MS = 2000, WAIT_FOR_LAST_MS = 15000 };

struct kf_dial {
    struct kf_dialer *dialer;
    kf_dial_done *done; /* NULL once cancelled */
    void *context;
    struct evdns_getaddrinfo_request *lookup;
    bool looking_up;
    struct evutil_addrinfo *candidates, *next_candidate;
    struct event *step; /* waits for `fd`, or only defers the next step */
    int fd;
    const char *last_error;
    struct kf_buffer failures;
    size_t first, tried, count;
    struct kf_address addresses[];
};

static struct kf_address after_address_override(const struct kf_dialer *dialer,
                                                struct kf_address address)
{
    const struct kf_address_override *best = NULL;
    for (size_t i = 0; i < dialer->address_override_count; i++) {
        const struct kf_address_override *address_override = &dialer->address_overrides[i];
        bool whole_host = address_override->advertised.port == KF_NO_PORT &&
                          strcasecmp(address_override->advertised.host, address.host) == 0;
        if (kf_address_equal(&address_override->advertised, &address) || (whole_host && !best))
            best = address_override;
    }
    if (!best)
        return address;
    return kf_address_of(best->actual.host,
                         best->actual.port == KF_NO_PORT ? address.port : best->actual.port);
}

static size_t current_index(const struct kf_dial *dial)
{
    return (dial->first + dial->tried - 1) % dial->count;
}

static void free_dial(struct kf_dial *dial)
{
    if (dial->candidates)
        evutil_freeaddrinfo(dial->candidates);
    event_free(dial->step);
    if (dial->fd >= 0)
        close(dial->fd);
    kf_buffer_free(&dial->failures);
    free(dial);
}

static void finish(struct kf_dial *dial)
{
    struct kf_dial ended = *dial;
    dial->fd = -1;
    dial->failures = (struct kf_buffer){0};
    free_dial(dial);
    ended.done(ended.context, ended.fd, current_index(&ended), kf_buffer_text(&ended.failures));
    kf_buffer_free(&ended.failures);
}

static void on_step(evutil_socket_t fd, short what, void *context);

static void schedule_step(struct kf_dial *dial, int64_t wait_ms)
{
    event_assign(dial->step, dial->dialer->base, dial->fd, dial->fd >= 0 ? EV_WRITE : 0, on_step,
                 dial);
    kf_timer_set(dial->step, wait_ms);
}

static void on_resolved(int result, struct evutil_addrinfo *candidates, void *context)
{
    struct kf_dial *dial = context;
    dial->looking_up = false;
    dial->candidates = dial->next_candidate = candidates;
    if (result)
        dial->last_error = "the host name does not resolve";
    if (dial->done)
        schedule_step(dial, 0);
    else
        free_dial(dial);
}

static struct evdns_base *resolver_of(struct kf_dialer *dialer)
{
    if (!dialer->resolver) {
        dialer->resolver = kf_must(evdns_base_new(dialer->base, EVDNS_BASE_DISABLE_WHEN_INACTIVE));
        evdns_base_resolv_conf_parse(dialer->resolver, DNS_OPTIONS_ALL, "/etc/resolv.conf");
        /* Some container resolvers do not echo the case of a question. */
        evdns_base_set_option(dialer->resolver, "randomize-case", "0");
    }
    return dialer->resolver;
}

static void resolve_next_address(struct kf_dial *dial)
{
    dial->tried++;
    const struct kf_address *address = &dial->addresses[current_index(dial)];
    struct evutil_addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = EVUTIL_AI_NUMERICHOST};
    struct evutil_addrinfo *candidates = NULL;
    char port[16];
    snprintf(port, sizeof port, "%d", address->port);
    if (evutil_getaddrinfo(address->host, port, &hints, &candidates) == 0) {
        dial->candidates = dial->next_candidate = candidates;
        schedule_step(dial, 0);
        return;
    }
    hints.ai_flags = 0;
    dial->looking_up = true;
    dial->lookup = evdns_getaddrinfo(resolver_of(dial->dialer), address->host, port, &hints,
                                     on_resolved, dial);
}

static bool connect_next_candidate(struct kf_dial *dial)
{
    const struct evutil_addrinfo *candidate = dial->next_candidate;
    dial->next_candidate = candidate->ai_next;
    int fd = socket(candidate->ai_family, SOCK_STREAM, 0);
    if (fd >= 0 && evutil_make_socket_nonblocking(fd) == 0 &&
        evutil_make_socket_closeonexec(fd) == 0 &&
        (connect(fd, candidate->ai_addr, candidate->ai_addrlen) == 0 || errno == EINPROGRESS)) {
        bool is_last = !dial->next_candidate && dial->tried == dial->count;
        dial->fd = fd;
        schedule_step(dial, is_last ? WAIT_FOR_LAST_MS : WAIT_WITH_OTHERS_LEFT_MS);
        return true;
    }
    dial->last_error =
        errno == EMFILE ? "out of file descriptors; raise ulimit -n" : strerror(errno);
    if (fd >= 0)
        close(fd);
    return false;
}

static void give_up_address(struct kf_dial *dial)
{
    kf_buffer_printf(&dial->failures, "%s%s: %s", dial->failures.size ? "; " : "",
                     kf_address_show(&dial->addresses[current_index(dial)]).text, dial->last_error);
    if (dial->candidates)
        evutil_freeaddrinfo(dial->candidates);
    dial->candidates = NULL;
}

static void on_step(evutil_socket_t fd, short what, void *context)
{
    struct kf_dial *dial = context;
    if (fd >= 0) {
        int error = ETIMEDOUT;
        if (what & EV_WRITE)
            getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
        if (!error) {
            finish(dial);
            return;
        }
        dial->last_error = strerror(error);
        close(fd);
        dial->fd = -1;
    }
    while (dial->next_candidate)
        if (connect_next_candidate(dial))
            return;
    give_up_address(dial);
    if (dial->tried < dial->count)
        resolve_next_address(dial);
    else
        finish(dial);
}

struct kf_dial *kf_dial_start(struct kf_dialer *dialer, const struct kf_address *addresses,
                              size_t count, size_t first, kf_dial_done *done, void *context)
{
    struct kf_dial *dial = kf_alloc(sizeof *dial + count * sizeof *addresses);
    *dial = (struct kf_dial){dialer, done, context, .fd = -1, .first = first, .count = count};
    dial->step = kf_must(evtimer_new(dialer->base, on_step, dial));
    for (size_t i = 0; i < count; i++)
        dial->addresses[i] = after_address_override(dialer, addresses[i]);
    resolve_next_address(dial);
    return dial;
}

void kf_dial_cancel(struct kf_dial *dial)
{
    dial->done = NULL;
    /* The resolver always calls back, and the dial is freed then. */
    if (dial->looking_up)
        evdns_getaddrinfo_cancel(dial->lookup);
    else
        free_dial(dial);
}

void kf_dialer_free(struct kf_dialer *dialer)
{
    if (!dialer->resolver)
        return;
    /* Lets cancelled look-ups call back. */
    event_base_loop(dialer->base, EVLOOP_NONBLOCK);
    evdns_base_free(dialer->resolver, 0);
}
