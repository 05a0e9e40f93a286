#include "cli/proxy_options.h"

#include <stdlib.h>

#include "base/duration.h"
#include "base/nearest.h"
#include "base/text.h"
#include "cli/option_values.h"
#include "runner/console.h"

enum { LEAST_RECORD_LIMIT = 64 << 10, LEAST_HISTORY = 5 };

bool kf_read_control(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_address_parse(value, &options->control.address, error) &&
           (options->control.address.port != KF_NO_PORT ||
            KF_FAIL(error, "write HOST:PORT, as in 127.0.0.1:8474; port 0 takes a free one"));
}

bool kf_read_allow_host(struct kf_options *options, const char *value, struct kf_error *error)
{
    char *copy = kf_strdup(value);
    bool valid = true;
    for (char *rest = copy, *each; valid && (each = strsep(&rest, ","));) {
        struct kf_address address;
        valid = kf_address_parse(each, &address, error) &&
                kf_add_text(&options->control.hosts, address.host, error);
    }
    free(copy);
    return valid;
}

bool kf_read_control_ttl(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_time(value, &options->control.ttl_ms, error);
}

bool kf_read_control_url(struct kf_options *options, const char *value, struct kf_error *error)
{
    (void)error;
    char *copy = kf_strdup(value);
    for (char *rest = copy, *each; (each = strsep(&rest, ","));)
        KF_PUSH(&options->control_urls, kf_strdup(kf_text_trim(each)));
    free(copy);
    return true;
}

bool kf_read_only_group(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_add_text(&options->only_groups, value, error);
}

bool kf_read_abort(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_time(value, &options->abort_if_paused_ms, error);
}

bool kf_read_drain(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_duration_parse(value, &options->drain_ms, error);
}

bool kf_read_history(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_count(value, LEAST_HISTORY, INT32_MAX, &options->history, error);
}

bool kf_read_record_limit(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_size(value, INT64_C(1) << 50, &options->record_limit, error) &&
           (options->record_limit >= LEAST_RECORD_LIMIT || KF_FAIL(error, "the least is 64KiB"));
}

bool kf_read_log_format(struct kf_options *options, const char *value, struct kf_error *error)
{
    (void)options;
    static const char *const names[] = {"text", "json"};
    int index = kf_choose(value, names, KF_COUNT(names), "format", error);
    if (index > 0)
        kf_console_use_json();
    return index >= 0;
}
