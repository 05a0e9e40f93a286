/* kafault run and kafault explore: both start from a command that can be run. */
#include "runner/run.h"
#include "cli/commands.h"
#include "process/paths.h"
#include "runner/console.h"
#include "runner/repeat.h"
#include "runner/search.h"

enum kf_exit kf_command_run(struct kf_options *options)
{
    struct kf_error error;
    if (!kf_check_program(options->operands.items[0], &error))
        return kf_fail_with(&error);
    return options->repeat > 1 ? kf_repeat(options) : kf_run(options, &error);
}

enum kf_exit kf_command_explore(struct kf_options *options)
{
    struct kf_error error;
    return kf_check_program(options->operands.items[0], &error) ? kf_search(options)
                                                                : kf_fail_with(&error);
}
