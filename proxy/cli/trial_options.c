#include "cli/trial_options.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/option_values.h"

enum { MOST_RUNS = 1000000, MOST_JOBS = 256 };

bool kf_read_repeat(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_count(value, 1, MOST_RUNS, &options->repeat, error);
}

bool kf_read_runs(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_count(value, 1, MOST_RUNS, &options->explore.runs, error);
}

bool kf_read_for(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_time(value, &options->explore.for_ms, error);
}

bool kf_read_failures(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_count(value, 1, MOST_RUNS, &options->explore.failures, error);
}

bool kf_read_jobs(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_count(value, 1, MOST_JOBS, &options->explore.jobs, error);
}

bool kf_read_shard(struct kf_options *options, const char *value, struct kf_error *error)
{
    struct kf_explore_options *explore = &options->explore;
    char *copy = kf_strdup(value);
    char *rest = copy;
    const char *index = strsep(&rest, "/");
    bool valid = rest && kf_text_to_integer(rest, 1, MOST_RUNS, &explore->shards) &&
                 kf_text_to_integer(index, 0, explore->shards - 1, &explore->shard);
    free(copy);
    return valid || KF_FAIL(error, "\"%s\" is not I/N with I from 0 to N-1, as in 0/4", value);
}

bool kf_read_linger(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_time(value, &options->explore.linger_ms, error);
}
