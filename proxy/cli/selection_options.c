#include "cli/selection_options.h"

#include "cli/option_values.h"

bool kf_read_from(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_moment_parse(value, &options->from, error);
}

bool kf_read_to(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_moment_parse(value, &options->to, error);
}

bool kf_read_group(struct kf_options *options, const char *value, struct kf_error *error)
{
    options->group = value;
    return kf_add_text(&options->groups, value, error);
}
