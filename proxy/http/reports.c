#include "http/reports.h"

#include <stdlib.h>

#include "base/json.h"
#include "check/verdict.h"
#include "http/jobs.h"
#include "http/scope_list.h"
#include "report/excerpt.h"
#include "report/html.h"
#include "report/html_update.h"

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
static void write_report(void *context, FILE *out)
{
    const struct request *request = context;
    struct kf_analysis excerpt;
    kf_excerpt_take(&excerpt, request->model, request->patterns, request->outcome,
                    request->since_ms);
    kf_job_begin(out, (int)kf_verdict_of(&excerpt).exit);
    if (request->have)
        kf_html_update(&excerpt, request->have, out);
    else if (request->is_live_page)
        kf_report_live_html(&excerpt, out);
    else
        kf_report_as(request->format, &excerpt, out, false);
}

static void start_job(struct kf_control *control, struct kf_exchange *exchange,
                      struct request request)
{
    kf_reply_from_job(control, exchange, KF_FORMATS[request.format].media_type, write_report,
                      &request);
}

void kf_reply_report(struct kf_control *control, struct kf_exchange *exchange,
                     enum kf_format format, const json_t *patterns,
                     const struct kf_outcome *outcome, int64_t since_ms)
{
    start_job(control, exchange,
              (struct request){format, control->model, patterns, outcome, since_ms});
}

static struct kf_scope *closed_scope(const struct kf_control *control,
                                     const struct kf_exchange *exchange)
{
    const char *text = kf_json_text(exchange->input, "scope");
    int64_t id;
    for (size_t i = 0; text && i < control->closed_scopes.count; i++)
        if (kf_text_to_integer(text, 1, INT64_MAX, &id) &&
            control->closed_scopes.items[i]->id == id)
            return control->closed_scopes.items[i];
    return NULL;
}

static void reply_as(struct kf_control *control, struct kf_exchange *exchange,
                     struct request request)
{
    int64_t cursor = 0;
    struct kf_scope *scope = closed_scope(control, exchange);
    if (!kf_input_number(exchange, "cursor", 0, KF_LATEST_MS, &cursor) ||
        !(scope || kf_input_scope(control, exchange, &scope)))
        return;
    if (!kf_may_start_job(control, exchange))
        return;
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
