#include "relay/admin.h"

#include "relay/clock.h"
#include "wire/frame.h"

enum { TIMEOUT_MS = 5000 };

static void on_frame(void *context, struct kf_bytes frame, bool more)
{
    (void)more;
    struct kf_admin *admin = context;
    const struct kf_message *request = admin->request;
    if (request)
        admin->response =
            kf_response_parse(request->arena, frame, request->api, request->version).message;
    admin->has_failed |= !admin->response;
}

static void on_progress(void *context)
{
    kf_socket_set_reading(&((struct kf_admin *)context)->socket, true);
}

static void on_ended(void *context, enum kf_socket_end how, const char *detail)
{
    (void)how;
    (void)detail;
    ((struct kf_admin *)context)->has_failed = true;
}

static void on_dialled(void *context, int fd, size_t reached, const char *failure)
{
    static const struct kf_socket_handlers handlers = {on_frame, on_progress, on_ended,
                                                       KF_CURE_FOR_TLS_BROKER};
    (void)reached;
    (void)failure;
    struct kf_admin *admin = context;
    admin->dial = NULL;
    admin->has_failed = fd < 0;
    if (fd < 0)
        return;
    SSL *tls = kf_tls_connect(&admin->proxy->tls, admin->address->host);
    kf_socket_open(&admin->socket, &admin->proxy->sockets, kf_transport_of(fd, tls), &handlers,
                   admin);
    on_progress(admin);
}

static void on_timeout(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    ((struct kf_admin *)context)->has_failed = true;
}

void kf_admin_open(struct kf_admin *admin, struct kf_proxy *proxy, const struct kf_address *address)
{
    *admin = (struct kf_admin){proxy, address};
    admin->dial = kf_dial_start(&proxy->dialer, address, 1, 0, on_dialled, admin);
}

const struct kf_message *kf_admin_call(struct kf_admin *admin, const struct kf_message *request)
{
    struct event *timer = kf_must(evtimer_new(admin->proxy->base, on_timeout, admin));
    struct kf_buffer frame = {0};
    kf_timer_set(timer, TIMEOUT_MS);
    admin->request = request;
    admin->response = NULL;
    while (!admin->has_failed && !admin->response) {
        if (!frame.size && kf_socket_is_ready(&admin->socket)) {
            kf_request_write(&frame, 1, "kafault", request);
            kf_socket_write(&admin->socket, kf_buffer_bytes(&frame));
        }
        event_base_loop(admin->proxy->base, EVLOOP_ONCE);
    }
    admin->request = NULL;
    kf_buffer_free(&frame);
    event_free(timer);
    return admin->response;
}

void kf_admin_close(struct kf_admin *admin)
{
    if (admin->dial)
        kf_dial_cancel(admin->dial);
    kf_socket_close(&admin->socket, false);
}
