#include <stdlib.h>

#include "http/auth.h"
#include "http/events.h"
#include "http/routes.h"
#include "http/scopes.h"
#include "http/scripts.h"
#include "http/toxiproxy.h"
#include "relay/clock.h"

enum { SWEEP_MS = 250 };

static void on_event(void *context, const struct kf_event *event)
{
    struct kf_control *control = context;
    kf_scripts_on_event(control, event);
    kf_scopes_on_event(control, event);
    kf_metrics_on_event(&control->metrics, control->faults, event);
    kf_events_on_event(control, event);
    kf_server_wake(&control->server);
}

static void on_observation(void *context, const struct kf_observation *observation)
{
    struct kf_control *control = context;
    kf_scopes_on_observation(control, observation);
    kf_metrics_on_observation(&control->metrics, observation);
    kf_events_on_observation(control, observation);
}

static void on_sweep(evutil_socket_t fd, short what, void *context)
{
    (void)fd;
    (void)what;
    struct kf_control *control = context;
    kf_scripts_sweep(control);
    kf_scopes_sweep(control);
    kf_timer_set(control->sweeper, SWEEP_MS);
}

bool kf_control_reload(struct kf_control *control, struct kf_error *error)
{
    const struct kf_control_options *options = control->setup.options;
    char *token;
    SSL_CTX *tls = NULL;
    if (options->tls.key && !options->tls.certificate)
        return KF_FAIL(error, "--control-tls-key needs --control-tls-cert");
    if (!kf_token_read(options->token_file, &token, error) ||
        !kf_auth_check(options, token, error) ||
        (options->tls.certificate && !(tls = kf_tls_server(&options->tls, error)))) {
        free(token);
        return false;
    }
    free(control->token);
    control->token = token;
    SSL_CTX_free(control->server.tls);
    control->server.tls = tls;
    return true;
}

struct kf_control *kf_control_open(const struct kf_control_setup *setup, struct kf_error *error)
{
    struct kf_control *control = kf_alloc(sizeof *control);
    struct event_base *base = setup->proxy->base;
    *control = (struct kf_control){*setup, setup->proxy->faults, &setup->analysis->model,
                                   .server = {base, kf_route_request, control},
                                   .sweeper = kf_must(evtimer_new(base, on_sweep, control))};
    if (kf_control_reload(control, error) &&
        kf_server_open(&control->server, &setup->options->address, error))
        return control;
    kf_control_free(control);
    return NULL;
}

void kf_control_serve(struct kf_control *control)
{
    control->setup.analysis->observer = on_observation;
    control->setup.analysis->observer_context = control;
    kf_bus_subscribe(control->setup.proxy->bus, on_event, control);
    kf_timer_set(control->sweeper, SWEEP_MS);
    kf_server_serve(&control->server);
}

char *kf_control_url(const struct kf_control *control)
{
    const char *host = control->setup.options->address.host;
    if (kf_host_is_wildcard(host))
        host = strchr(host, ':') ? "::1" : "127.0.0.1";
    struct kf_address address = kf_address_of(host, control->server.port);
    return kf_format("%s://%s", control->server.tls ? "https" : "http",
                     kf_address_show(&address).text);
}

void kf_control_stop_scripts(struct kf_control *control, const char *why)
{
    kf_scripts_stop(control, 0, why);
}

void kf_control_forget(struct kf_control *control, size_t most)
{
    kf_scripts_forget(control, most);
}

void kf_control_drain(struct kf_control *control)
{
    control->is_draining = true;
}

void kf_control_free(struct kf_control *control)
{
    if (!control)
        return;
    control->setup.analysis->observer = NULL;
    kf_bus_unsubscribe(control->setup.proxy->bus, control);
    if (control->readiness.dial)
        kf_dial_cancel(control->readiness.dial);
    kf_server_free(&control->server);
    kf_scripts_free(control);
    kf_scopes_free(control);
    kf_toxiproxy_free(control);
    kf_metrics_free(&control->metrics);
    event_free(control->sweeper);
    free(control->token);
    free(control);
}
