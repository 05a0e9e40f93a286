/* kafault report: explains one run's recordings, or sets several runs side by side. */
#include "cli/commands.h"
#include "report/comparison.h"
#include "runner/console.h"
#include "runner/input.h"
#include "runner/output.h"

static bool explain(const struct kf_options *options, struct kf_error *error)
{
    struct kf_selection selection;
    bool done =
        kf_read_selection(options, options->operands.items, options->operands.count, &selection,
                          error) &&
        kf_write_report(&selection.part, kf_chosen_format(options), options->output, stdout, error);
    kf_selection_free(&selection);
    return done;
}

static bool compare(const struct kf_options *options, struct kf_error *error)
{
    enum kf_format format = kf_chosen_format(options);
    if (options->operands.count < 2)
        return KF_FAIL(error, "--compare needs two recordings or more");
    if (format == KF_FORMAT_HTML || format == KF_FORMAT_JUNIT)
        return KF_FAIL(error, "--compare gives text, markdown or json");
    json_t *runs = json_array();
    bool done = true;
    for (size_t i = 0; done && i < options->operands.count; i++) {
        struct kf_selection selection;
        done = kf_read_selection(options, &options->operands.items[i], 1, &selection, error);
        if (done)
            json_array_append_new(runs,
                                  kf_comparison_entry(options->operands.items[i], &selection.part));
        kf_selection_free(&selection);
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
