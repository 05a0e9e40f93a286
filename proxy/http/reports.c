#include "http/reports.h"

#include <stdlib.h>

#include "check/verdict.h"
#include "http/scope_list.h"
#include "report/excerpt.h"

bool kf_input_format(struct kf_exchange *exchange, enum kf_format *format)
{
    const char *name = KF_FORMATS[KF_FORMAT_JSON].name;
    struct kf_error error;
    return kf_input_text(exchange, "format", &name) &&
           (kf_format_named(name, format, &error) ||
            kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "format", "%s", error.message));
}

static void free_text(const void *text, size_t size, void *unused)
{
    (void)size;
    (void)unused;
    free((void *)text);
}

void kf_reply_report(const struct kf_control *control, struct kf_exchange *exchange,
                     enum kf_format format, const json_t *patterns,
                     const struct kf_outcome *outcome, int64_t since_ms)
{
    char *text = NULL;
    size_t size = 0;
    struct kf_analysis excerpt;
    FILE *out = kf_must(open_memstream(&text, &size));
    kf_excerpt_take(&excerpt, control->model, patterns, outcome, since_ms);
    kf_report_as(format, &excerpt, out, false);
    struct kf_verdict verdict = kf_verdict_of(&excerpt);
    kf_exchange_add_header(exchange, KF_VERDICT_HEADER, kf_verdict_name(verdict.exit));
    kf_verdict_free(&verdict);
    kf_excerpt_free(&excerpt);
    fclose(out);
    struct evbuffer *body = kf_must(evbuffer_new());
    evbuffer_add_reference(body, kf_must(text), size, free_text, NULL);
    kf_reply_with(exchange, KF_FORMATS[format].media_type, body);
}

static void reply_as(struct kf_control *control, struct kf_exchange *exchange,
                     enum kf_format format)
{
    int64_t cursor = 0;
    struct kf_scope *scope = NULL;
    if (!kf_input_number(exchange, "cursor", 0, KF_LATEST_MS, &cursor) ||
        !kf_input_scope(control, exchange, &scope))
        return;
    kf_proxy_catch_up(control->setup.proxy);
    if (scope)
        kf_reply_report(control, exchange, format, scope->patterns, &scope->outcome,
                        KF_MAX(cursor, scope->outcome.start_ms - 1));
    else
        kf_reply_report(control, exchange, format, NULL, &control->setup.analysis->outcome, cursor);
}

void kf_get_report(struct kf_control *control, struct kf_exchange *exchange)
{
    enum kf_format format;
    if (kf_input_format(exchange, &format))
        reply_as(control, exchange, format);
}

void kf_get_timeline(struct kf_control *control, struct kf_exchange *exchange)
{
    reply_as(control, exchange, KF_FORMAT_HTML);
}
