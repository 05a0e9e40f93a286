#include "cli/check_options.h"

#include <stdlib.h>

#include "base/text.h"
#include "cli/option_values.h"

static bool read_names(struct kf_options *options, enum kf_check_choice choice, const char *value,
                       struct kf_error *error)
{
    char *copy = kf_strdup(value);
    bool valid = true;
    for (char *rest = copy, *each; valid && (each = strsep(&rest, ","));)
        valid = kf_check_choose(&options->checks, kf_text_trim(each), choice, error);
    free(copy);
    return valid;
}

bool kf_read_check(struct kf_options *options, const char *value, struct kf_error *error)
{
    return read_names(options, KF_CHECK_REQUIRED, value, error);
}

bool kf_read_no_check(struct kf_options *options, const char *value, struct kf_error *error)
{
    return read_names(options, KF_CHECK_OFF, value, error);
}

bool kf_read_max_rebalances(struct kf_options *options, const char *value, struct kf_error *error)
{
    struct kf_given_number *limit = &options->checks.limits[KF_CHECK_max_rebalances];
    limit->is_given = kf_text_to_integer(value, 0, INT32_MAX, &limit->value);
    return limit->is_given || KF_FAIL(error, "\"%s\" is not a whole number of 0 or more", value);
}

bool kf_read_max_pause(struct kf_options *options, const char *value, struct kf_error *error)
{
    struct kf_given_number *limit = &options->checks.limits[KF_CHECK_max_pause];
    return limit->is_given = kf_duration_parse(value, &limit->value, error);
}

bool kf_read_settle(struct kf_options *options, const char *value, struct kf_error *error)
{
    struct kf_given_number *settle_ms = &options->checks.settle_ms;
    return settle_ms->is_given = kf_duration_parse(value, &settle_ms->value, error);
}

bool kf_read_ignore_group(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_add_text(&options->checks.ignored[KF_IGNORED_GROUPS], value, error);
}

bool kf_read_ignore_topic(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_add_text(&options->checks.ignored[KF_IGNORED_TOPICS], value, error);
}
