#include "http/routes.h"

#include "base/text.h"
#include "http/advertise.h"
#include "http/auth.h"
#include "http/events.h"
#include "http/groups.h"
#include "http/health.h"
#include "http/jobs.h"
#include "http/pieces.h"
#include "http/reports.h"
#include "http/rules.h"
#include "http/scopes.h"
#include "http/scripts.h"
#include "http/toxiproxy.h"
#include <stdlib.h>

static void get_metrics(struct kf_control *control, struct kf_exchange *exchange)
{
    struct evbuffer *body = kf_must(evbuffer_new());
    kf_metrics_write(&control->metrics, control->setup.proxy,
                     control->setup.flight->has_failed || control->setup.writer->failed ||
                         control->setup.writer->gap_since_ms,
                     body);
    kf_reply_with(exchange, "text/plain; version=0.0.4; charset=utf-8", body);
}

static const struct route {
    const char *method, *path;
    kf_handler *handle;
    const char *fields; /* NULL where the handler judges them */
} ROUTES[] = {
    {"GET", "/", kf_get_timeline, "cursor scope"},
    {"GET", "/healthz", kf_get_health, NULL},
    {"GET", "/readyz", kf_get_readiness, NULL},
    {"GET", "/metrics", get_metrics, NULL},
    {"GET", "/v1/groups", kf_get_groups, ""},
    {"GET", "/v1/groups/*", kf_get_group, ""},
    {"GET", "/v1/groups/*/await", kf_await_group, "members within cursor calm fetching"},
    {"GET", "/v1/groups/*/await-commit", kf_await_commit, "topic partition offset within"},
    {"GET", "/v1/groups/*/await-caught-up", kf_await_caught_up, "within"},
    {"GET", "/v1/groups/*/members/*", kf_get_member, ""},
    {"POST", "/v1/groups/*/kill", kf_post_kill, "member mode duration reason ttl scope"},
    {"POST", "/v1/groups/*/revive", kf_post_revive, "member"},
    {"GET", "/v1/rules", kf_get_rules, "scope"},
    {"POST", "/v1/rules", kf_post_rule, NULL},
    {"GET", "/v1/rules/*", kf_get_rule, ""},
    {"PUT", "/v1/rules/*", kf_put_rule, "ttl"},
    {"DELETE", "/v1/rules/*", kf_delete_rule, ""},
    {"GET", "/v1/rules/*/await", kf_await_hit, "hits within"},
    {"POST", "/v1/rules/*/release", kf_post_release, ""},
    {"PUT", "/v1/racks/*", kf_put_rack, "rack duration ttl scope"},
    {"DELETE", "/v1/racks/*", kf_delete_rack, ""},
    {"GET", "/v1/scripts", kf_get_scripts, ""},
    {"POST", "/v1/scripts", kf_post_script, "scenario source name args ttl scope"},
    {"GET", "/v1/scripts/*", kf_get_script, ""},
    {"DELETE", "/v1/scripts/*", kf_delete_script, ""},
    {"GET", "/v1/scripts/*/await", kf_await_script, "within"},
    {"GET", "/v1/scopes", kf_get_scopes, ""},
    {"POST", "/v1/scopes", kf_post_scope,
     "groups name ttl strict check no_check ignore_group ignore_topic max_rebalances max_pause "
     "settle topic feed feed_rate feed_value feed_key feed_anyway source source_id sink "
     "dead_letter sink_match guarantee"},
    {"DELETE", "/v1/scopes/*", kf_delete_scope, "format"},
    {"GET", "/v1/advertise", kf_get_advertisement, "listener"},
    {"PUT", "/v1/advertise", kf_put_advertisement, "host ports listener"},
    {"GET", "/v1/report", kf_get_report, "cursor scope format"},
    {"POST", "/v1/timeline", kf_post_timeline, "cursor scope have"},
    {"GET", "/v1/events", kf_get_events, "types snapshot"},
    {"GET", "/v1/pieces", kf_get_pieces, "last"},
    {"GET", "/v1/pieces/*", kf_get_piece, ""},
    {"POST", "/v1/reset", kf_post_reset, ""},

    {"GET", "/version", kf_toxiproxy_version, NULL},
    {"POST", "/reset", kf_toxiproxy_reset, NULL},
    {"POST", "/populate", kf_toxiproxy_populate, NULL},
    {"GET", "/proxies", kf_toxiproxy_list, NULL},
    {"POST", "/proxies", kf_toxiproxy_create, NULL},
    {"GET", "/proxies/*", kf_toxiproxy_show, NULL},
    {"POST", "/proxies/*", kf_toxiproxy_update, NULL},
    {"PATCH", "/proxies/*", kf_toxiproxy_update, NULL},
    {"DELETE", "/proxies/*", kf_toxiproxy_delete, NULL},
    {"GET", "/proxies/*/toxics", kf_toxiproxy_list_toxics, NULL},
    {"POST", "/proxies/*/toxics", kf_toxic_create, NULL},
    {"GET", "/proxies/*/toxics/*", kf_toxic_show, NULL},
    {"POST", "/proxies/*/toxics/*", kf_toxic_update, NULL},
    {"PATCH", "/proxies/*/toxics/*", kf_toxic_update, NULL},
    {"DELETE", "/proxies/*/toxics/*", kf_toxic_delete, NULL},
};

static bool fits_path(const struct route *route, struct kf_exchange *exchange)
{
    const char *at = route->path[1] ? route->path : "";
    size_t named = 0;
    for (size_t i = 0; i < exchange->segments.count; i++) {
        const char *segment = exchange->segments.items[i];
        if (!*at++)
            return false;
        size_t length = strcspn(at, "/");
        if (*at == '*')
            exchange->names[named++] = segment;
        else if (strlen(segment) != length || strncmp(at, segment, length) != 0)
            return false;
        at += length;
    }
    return !*at;
}

static const struct route *find_route(struct kf_exchange *exchange)
{
    for (const struct route *route = ROUTES; route < ROUTES + KF_COUNT(ROUTES); route++)
        if (strcmp(route->method, exchange->method) == 0 && fits_path(route, exchange))
            return route;
    return NULL;
}

static void refuse_route(struct kf_exchange *exchange)
{
    struct kf_buffer methods = {0};
    for (const struct route *route = ROUTES; route < ROUTES + KF_COUNT(ROUTES); route++)
        if (fits_path(route, exchange))
            kf_buffer_printf(&methods, "%s%s", methods.size ? ", " : "", route->method);
    if (methods.size) {
        kf_exchange_add_header(exchange, "Allow", kf_buffer_text(&methods));
        kf_reply_error(exchange, KF_HTTP_BAD_METHOD, NULL, "this path takes %s, not %s",
                       kf_buffer_text(&methods), exchange->method);
    } else {
        kf_reply_error(exchange, KF_HTTP_NOT_FOUND, NULL,
                       "there is no such path; an id that holds \"/\" is written with %%2F");
    }
    kf_buffer_free(&methods);
}

static bool admit(struct kf_control *control, struct kf_exchange *exchange)
{
    if (!kf_auth_allows_address(&control->setup.proxy->options->allowed, exchange) ||
        !kf_exchange_read_path(exchange))
        return false;
    const struct route *route = find_route(exchange);
    /* A probe has neither the token nor the port's name, and learns nothing. */
    bool is_probe = route && (route->handle == kf_get_health || route->handle == kf_get_readiness);
    if (!is_probe && !(kf_auth_allows_source(control->setup.options, control->token, exchange) &&
                       kf_auth_allows_bearer(control->token, exchange) &&
                       kf_auth_allows_user(control->setup.options, control->token, exchange)))
        return false;
    if (!route) {
        refuse_route(exchange);
        return false;
    }
    return kf_exchange_read_input(exchange) &&
           (!route->fields || kf_input_has_only(exchange, route->fields));
}

/* The address is certain. The name is only what the request claims, in its From header. */
static char *asker_of(const struct kf_exchange *exchange)
{
    enum { LONGEST_NAME = 100 };
    char *address;
    uint16_t port;
    evhttp_connection_get_peer(evhttp_request_get_connection(exchange->request), &address, &port);
    const char *name = kf_exchange_header(exchange, "From");
    char *whole = name ? kf_format("%s (%.*s)", address, LONGEST_NAME, name) : kf_strdup(address);
    char *clean = kf_text_clean_copy(whole);
    free(whole);
    return clean;
}

static void log_outcome(const struct kf_control *control, struct kf_exchange *exchange,
                        const char *asker)
{
    const struct route *route = find_route(exchange);
    if (exchange->refusal && route && route->handle != kf_post_timeline)
        control->setup.say("refused %s %s from %s: %s", route->method, route->path, asker,
                           exchange->refusal);
}

void kf_route_request(void *context, struct kf_exchange *exchange)
{
    struct kf_control *control = context;
    char *asker = strcmp(exchange->method, "GET") != 0 ? asker_of(exchange) : NULL;
    control->faults->asker = asker;
    if (exchange->job)
        kf_continue_job(exchange);
    else if (exchange->input || admit(control, exchange))
        find_route(exchange)->handle(control, exchange);
    control->faults->asker = NULL;
    if (asker)
        log_outcome(control, exchange, asker);
    free(asker);
}
