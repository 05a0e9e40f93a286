#include "cli/run_options.h"

#include "base/json.h"
#include "cli/option_values.h"

/* Larger integers lose digits in many JSON readers. */
static const int64_t LARGEST_SEED = (INT64_C(1) << 53) - 1;

bool kf_read_fault(struct kf_options *options, const char *value, struct kf_error *error)
{
    struct kf_rule rule;
    json_t *keys = kf_rule_split(value, error);
    bool valid = keys && kf_rule_parse(keys, &rule, error);
    json_decref(keys);
    if (valid)
        KF_PUSH(&options->rules, rule);
    return valid;
}

bool kf_read_script(struct kf_options *options, const char *value, struct kf_error *error)
{
    if (options->script)
        return KF_FAIL(error, "a run has one script; it can require others");
    options->script = value;
    return true;
}

bool kf_read_argument(struct kf_options *options, const char *value, struct kf_error *error)
{
    size_t length = strcspn(value, "=");
    if (!length || !value[length])
        return KF_FAIL(error, "write KEY=VALUE, not \"%s\"", value);
    return kf_json_set_part(options->arguments, value, length, json_string(value + length + 1)) ==
               0 ||
           KF_FAIL(error, "\"%s\" is not UTF-8", value);
}

bool kf_read_seed(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_count(value, 0, LARGEST_SEED, &options->seed, error);
}

bool kf_read_instances(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_count(value, 1, KF_MOST_INSTANCES, &options->instances, error);
}

bool kf_read_format(struct kf_options *options, const char *value, struct kf_error *error)
{
    options->has_format = true;
    return kf_format_named(value, &options->format, error);
}
