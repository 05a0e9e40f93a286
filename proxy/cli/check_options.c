#include "cli/check_options.h"

#include <stdlib.h>

#include "base/text.h"
#include "check/checks.h"

bool kf_read_strict(struct kf_options *options, const char *value, struct kf_error *error)
{
    (void)value;
    (void)error;
    return json_object_set_new(options->checks, "strict", json_true()) == 0;
}

static bool read_names(struct kf_options *options, const char *key, const char *opposite,
                       const char *value, struct kf_error *error)
{
    if (!json_object_get(options->checks, key))
        json_object_set_new(options->checks, key, json_array());
    char *copy = kf_strdup(value);
    bool valid = true;
    for (char *rest = copy, *each; valid && (each = strsep(&rest, ","));) {
        const char *name = kf_check_named(kf_text_trim(each), error);
        valid = name && (!kf_check_options_list(options->checks, opposite, name) ||
                         KF_FAIL(error, "%s is named by both --check and --no-check", name));
        if (valid)
            json_array_append_new(json_object_get(options->checks, key), json_string(name));
    }
    free(copy);
    return valid;
}

bool kf_read_check(struct kf_options *options, const char *value, struct kf_error *error)
{
    return read_names(options, "check", "no_check", value, error);
}

bool kf_read_no_check(struct kf_options *options, const char *value, struct kf_error *error)
{
    return read_names(options, "no_check", "check", value, error);
}

bool kf_read_max_rebalances(struct kf_options *options, const char *value, struct kf_error *error)
{
    int64_t count;
    if (!kf_text_to_integer(value, 0, INT32_MAX, &count))
        return KF_FAIL(error, "\"%s\" is not a whole number of 0 or more", value);
    return json_object_set_new(options->checks, "max_rebalances", json_integer(count)) == 0;
}

static bool read_time(struct kf_options *options, const char *key, const char *value,
                      struct kf_error *error)
{
    int64_t ms;
    return kf_duration_parse(value, &ms, error) &&
           json_object_set_new(options->checks, key, json_integer(ms)) == 0;
}

bool kf_read_max_pause(struct kf_options *options, const char *value, struct kf_error *error)
{
    return read_time(options, "max_pause_ms", value, error);
}

bool kf_read_settle(struct kf_options *options, const char *value, struct kf_error *error)
{
    return read_time(options, "settle_ms", value, error);
}
