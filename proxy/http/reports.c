#include "http/reports.h"

#include <stdlib.h>

#include "check/verdict.h"
#include "http/scope_list.h"
#include "report/excerpt.h"
#include "report/html.h"
#include "report/html_update.h"

enum { LONGEST_MS = 10 * 60 * 1000, MOST_AT_ONCE = 2 };

bool kf_input_format(struct kf_exchange *exchange, enum kf_format *format)
{
    const char *name = KF_FORMATS[KF_FORMAT_JSON].name;
    struct kf_error error;
    return kf_input_text(exchange, "format", &name) &&
           (kf_format_named(name, format, &error) ||
            kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "format", "%s", error.message));
}

struct request {
    enum kf_format format;
    const struct kf_model *model;
    const json_t *patterns;
    const struct kf_outcome *outcome;
    int64_t since_ms;
    bool is_live_page;
    const char *have; /* the blocks of a live page that asks for an update; else NULL */
};

/* It runs in a copy of the process that then ends, and so frees nothing. */
static int write_report(void *context, FILE *out)
{
    const struct request *request = context;
    struct kf_analysis excerpt;
    kf_excerpt_take(&excerpt, request->model, request->patterns, request->outcome,
                    request->since_ms);
    if (request->have)
        kf_html_update(&excerpt, request->have, out);
    else if (request->is_live_page)
        kf_report_live_html(&excerpt, out);
    else
        kf_report_as(request->format, &excerpt, out, false);
    return (int)kf_verdict_of(&excerpt).exit;
}

static void wake_server(void *server)
{
    kf_server_wake(server);
}

static void start_job(struct kf_control *control, struct kf_exchange *exchange,
                      struct request request)
{
    struct kf_error error;
    exchange->media_type = KF_FORMATS[request.format].media_type;
    exchange->wait_until_ms = exchange->began_ms + LONGEST_MS;
    exchange->job = kf_job_start(control->server.base, write_report, &request, wake_server,
                                 &control->server, &error);
    if (!exchange->job)
        kf_reply_error(exchange, KF_HTTP_UNAVAILABLE, NULL, "%s", error.message);
}

void kf_reply_report(struct kf_control *control, struct kf_exchange *exchange,
                     enum kf_format format, const json_t *patterns,
                     const struct kf_outcome *outcome, int64_t since_ms)
{
    start_job(control, exchange,
              (struct request){format, control->model, patterns, outcome, since_ms});
}

void kf_continue_report(struct kf_exchange *exchange)
{
    struct kf_job *job = exchange->job;
    if (job->readable && kf_exchange_may_wait(exchange))
        return;
    if (job->result < 0) {
        kf_reply_error(exchange, KF_HTTP_UNAVAILABLE, NULL, "the report could not be finished");
        return;
    }
    kf_exchange_add_header(exchange, KF_VERDICT_HEADER, kf_verdict_name((enum kf_exit)job->result));
    kf_reply_with(exchange, exchange->media_type, job->output);
    job->output = NULL;
}

static void reply_as(struct kf_control *control, struct kf_exchange *exchange,
                     struct request request)
{
    int64_t cursor = 0;
    struct kf_scope *scope = NULL;
    if (!kf_input_number(exchange, "cursor", 0, KF_LATEST_MS, &cursor) ||
        !kf_input_scope(control, exchange, &scope))
        return;
    /* Each copy of the process may come to cost as much memory as the original. */
    if (kf_server_jobs(&control->server) >= MOST_AT_ONCE) {
        exchange->wait_until_ms = exchange->began_ms + LONGEST_MS;
        return;
    }
    kf_proxy_catch_up(control->setup.proxy);
    request.model = control->model;
    request.patterns = scope ? scope->patterns : NULL;
    request.outcome = scope ? &scope->outcome : &control->setup.analysis->outcome;
    request.since_ms = scope ? KF_MAX(cursor, scope->outcome.start_ms - 1) : cursor;
    start_job(control, exchange, request);
}

void kf_get_report(struct kf_control *control, struct kf_exchange *exchange)
{
    enum kf_format format;
    if (kf_input_format(exchange, &format))
        reply_as(control, exchange, (struct request){format});
}

void kf_get_timeline(struct kf_control *control, struct kf_exchange *exchange)
{
    reply_as(control, exchange, (struct request){KF_FORMAT_HTML, .is_live_page = true});
}

void kf_post_timeline(struct kf_control *control, struct kf_exchange *exchange)
{
    const char *have = "";
    if (kf_input_text(exchange, "have", &have))
        reply_as(control, exchange, (struct request){KF_FORMAT_JSON, .have = have});
}
