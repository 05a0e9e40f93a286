/* kafault report: explains one run's recordings, or sets several runs side by side. */
#include "cli/commands.h"
#include "report/comparison.h"
#include "runner/console.h"
#include "runner/input.h"
#include "runner/output.h"

static bool explain(const struct kf_options *options, struct kf_error *error)
{
    struct kf_analysis analysis = {0};
    bool done =
        kf_read_analysis(options, options->operands.items, options->operands.count, &analysis,
                         error) &&
        kf_write_report(&analysis, kf_chosen_format(options), options->output, stdout, error);
    kf_analysis_free(&analysis);
    return done;
}

static bool compare(const struct kf_options *options, struct kf_error *error)
{
    enum kf_format format = kf_chosen_format(options);
    if (options->operands.count < 2)
        return KF_FAIL(error, "--compare needs two recordings or more");
    if (format != KF_FORMAT_TEXT && format != KF_FORMAT_JSON)
        return KF_FAIL(error, "--compare gives text or json");
    json_t *runs = json_array();
    bool done = true;
    for (size_t i = 0; done && i < options->operands.count; i++) {
        struct kf_analysis analysis = {0};
        done = kf_read_analysis(options, &options->operands.items[i], 1, &analysis, error);
        json_array_append_new(runs, kf_comparison_entry(options->operands.items[i], &analysis));
        kf_analysis_free(&analysis);
    }
    done = done && kf_write_comparison(runs, format, options->output, error);
    json_decref(runs);
    return done;
}

enum kf_exit kf_command_report(struct kf_options *options)
{
    struct kf_error error;
    bool done = kf_check_inputs(options, &error) &&
                (options->compare ? compare(options, &error) : explain(options, &error));
    return done ? KF_EXIT_PASSED : kf_fail_with(&error);
}
