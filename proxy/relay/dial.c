#include "relay/dial.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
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
    kf_dial_done *done;
    void *context;
    KF_VEC(struct sockaddr_storage) candidates;
    size_t next_candidate;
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
    free(dial->candidates.items);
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

static void on_resolved(void *context, const struct sockaddr_storage *addresses, size_t count)
{
    struct kf_dial *dial = context;
    for (size_t i = 0; i < count; i++)
        KF_PUSH(&dial->candidates, addresses[i]);
    dial->last_error = "the host name does not resolve";
    schedule_step(dial, 0);
}

static void resolve_next_address(struct kf_dial *dial)
{
    dial->tried++;
    kf_resolve(&dial->dialer->resolver, dial->addresses[current_index(dial)].host, on_resolved,
               dial);
}

static bool connect_next_candidate(struct kf_dial *dial)
{
    struct sockaddr_storage *candidate = &dial->candidates.items[dial->next_candidate++];
    socklen_t size = kf_address_set_port(candidate, dial->addresses[current_index(dial)].port);
    int fd = socket(candidate->ss_family, SOCK_STREAM, 0);
    if (fd >= 0 && evutil_make_socket_nonblocking(fd) == 0 &&
        evutil_make_socket_closeonexec(fd) == 0 &&
        (connect(fd, (struct sockaddr *)candidate, size) == 0 || errno == EINPROGRESS)) {
        bool is_last = dial->next_candidate == dial->candidates.count && dial->tried == dial->count;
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
    dial->candidates.count = dial->next_candidate = 0;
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
    while (dial->next_candidate < dial->candidates.count)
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
    kf_resolve_cancel(&dial->dialer->resolver, dial->addresses[current_index(dial)].host, dial);
    free_dial(dial);
}
