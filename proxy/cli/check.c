/* kafault check: judges recordings as "kafault run" would have, perhaps with other options. */
#include "cli/commands.h"
#include "report/page.h"
#include "runner/console.h"
#include "runner/input.h"
#include "runner/output.h"

static enum kf_exit judge(const struct kf_options *options, char *const *paths, size_t count)
{
    struct kf_error error;
    struct kf_selection selection;
    const struct kf_analysis *part = &selection.part;
    bool done =
        kf_read_selection(options, paths, count, &selection, &error) &&
        kf_write_report(part, kf_chosen_format(options), options->output, stdout, &error) &&
        (!options->junit || kf_write_report(part, KF_FORMAT_JUNIT, options->junit, NULL, &error));
    struct kf_verdict verdict = done ? kf_verdict_of(part) : (struct kf_verdict){0};
    kf_verdict_free(&verdict);
    kf_selection_free(&selection);
    return done ? verdict.exit : kf_fail_with(&error);
}

static enum kf_exit worse_of(enum kf_exit a, enum kf_exit b)
{
    static const int ranks[] = {[KF_EXIT_UNTESTED] = 1, [KF_EXIT_FAILED] = 2, [KF_EXIT_ERROR] = 3};
    return ranks[a] > ranks[b] ? a : b;
}

enum kf_exit kf_command_check(struct kf_options *options)
{
    struct kf_error error;
    size_t count = options->operands.count;
    if (!kf_check_inputs(options, &error))
        return kf_fail_with(&error);
    if (!options->each)
        return judge(options, options->operands.items, count);
    if (count > 1 && (options->output || options->junit || options->format != KF_FORMAT_TEXT)) {
        kf_say("--each gives text on standard output; for a file or another format, name one run");
        return KF_EXIT_ERROR;
    }
    enum kf_exit status = KF_EXIT_PASSED;
    for (size_t i = 0; i < count; i++) {
        const struct kf_page page = {stdout};
        if (i)
            kf_page_gap(&page);
        if (count > 1)
            kf_page_line(&page, 0, "%s:", options->operands.items[i]);
        status = worse_of(status, judge(options, &options->operands.items[i], 1));
    }
    return status;
}
