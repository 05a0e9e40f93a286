#include "runner/repeat.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "runner/console.h"
#include "runner/output.h"
#include "runner/trials.h"

/* run.jsonl becomes run-3.jsonl. NULL stays NULL. */
static char *numbered(const char *path, int64_t number)
{
    if (!path)
        return NULL;
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    const char *dot = *name ? strchr(name + 1, '.') : NULL;
    int stem = (int)(dot ? (size_t)(dot - path) : strlen(path));
    return kf_format("%.*s-%" PRId64 "%s", stem, path, number, dot ? dot : "");
}

/* Earlier runs may have been more. */
static void remove_numbered(const char *path)
{
    for (int64_t number = 1; path; number++) {
        char *own = numbered(path, number);
        path = access(own, F_OK) == 0 ? path : NULL;
        kf_remove_output(own);
        free(own);
    }
}

static enum kf_exit run_once(struct kf_trials *trials, struct kf_options options, int64_t number)
{
    const char **paths[] = {&options.record, &options.report, &options.html, &options.junit,
                            &options.markdown};
    char *own[KF_COUNT(paths)];
    for (size_t i = 0; i < KF_COUNT(paths); i++)
        *paths[i] = own[i] = numbered(*paths[i], number);
    struct kf_error error;
    enum kf_exit status;
    kf_say("run %" PRId64 " of %" PRId64, number, options.repeat);
    if (kf_trials_start(trials, options, NULL, &error) < 0)
        status = kf_fail_with(&error);
    else
        kf_trials_wait(trials, &status, &error);
    for (size_t i = 0; i < KF_COUNT(own); i++)
        free(own[i]);
    return status;
}

enum kf_exit kf_repeat(struct kf_options *options)
{
    struct kf_trials trials = {0};
    struct kf_error error = {""};
    int64_t counts[KF_EXIT_UNTESTED + 1] = {0};
    int64_t done = 0;
    remove_numbered(options->report);
    remove_numbered(options->html);
    remove_numbered(options->junit);
    remove_numbered(options->markdown);
    counts[KF_EXIT_ERROR] = !kf_trials_open(&trials, options, &error);
    if (counts[KF_EXIT_ERROR])
        kf_fail_with(&error);
    while (done < options->repeat && !counts[KF_EXIT_ERROR] && !trials.interrupted) {
        enum kf_exit status = run_once(&trials, *options, done + 1);
        counts[status] += !trials.interrupted;
        done += !trials.interrupted;
    }
    kf_trials_close(&trials);
    if (counts[KF_EXIT_ERROR])
        return KF_EXIT_ERROR;
    kf_say("%" PRId64 " of %" PRId64 " runs failed, %" PRId64 " passed, and %" PRId64
           " tested nothing%s",
           counts[KF_EXIT_FAILED], done, counts[KF_EXIT_PASSED], counts[KF_EXIT_UNTESTED],
           trials.interrupted ? "; the rest were interrupted" : "");
    if (counts[KF_EXIT_FAILED])
        return KF_EXIT_FAILED;
    return counts[KF_EXIT_UNTESTED] || trials.interrupted ? KF_EXIT_UNTESTED : KF_EXIT_PASSED;
}
