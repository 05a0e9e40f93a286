#include "runner/input.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "process/paths.h"
#include "recording/merge.h"
#include "recording/pieces.h"
#include "runner/console.h"
#include "runner/output.h"

bool kf_check_inputs(const struct kf_options *options, struct kf_error *error)
{
    if (!options->operands.count)
        return KF_FAIL(error, "name a recording, or - for standard input");
    for (size_t i = 0; i < options->operands.count; i++) {
        const char *path = options->operands.items[i];
        if (kf_same_file(path, options->output) || kf_same_file(path, options->junit))
            return KF_FAIL(error, "the report would overwrite its recording, %s", path);
    }
    return (!options->output || kf_check_writable(options->output, error)) &&
           (!options->junit || kf_check_writable(options->junit, error));
}

static enum kf_reading read_file(const char *path, kf_event_handler *handler, void *context,
                                 struct kf_error *error)
{
    bool is_input = strcmp(path, "-") == 0;
    gzFile file = is_input ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path, "re");
    if (!file) {
        kf_error_set(error, "cannot read the recording %s: %s", path, strerror(errno));
        return KF_READ_FAILED;
    }
    enum kf_reading reading =
        kf_read_recording(file, is_input ? "standard input" : path, handler, context, error);
    gzclose(file);
    return reading;
}

static bool add_files(kf_names *files, const char *path, struct kf_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        KF_PUSH(files, kf_strdup(path));
        return true;
    }
    kf_pieces pieces = kf_pieces_list(path);
    size_t count = pieces.count;
    for (size_t i = 0; i < count; i++)
        KF_PUSH(files, kf_format("%s/%s", path, pieces.items[i].name));
    kf_pieces_free(&pieces);
    return count || KF_FAIL(error,
                            "cannot read the recording %s: it is a directory with no pieces "
                            "of one",
                            path);
}

static enum kf_reading merge(const kf_names *files, kf_event_handler *handler, void *context,
                             struct kf_error *error)
{
    for (size_t i = 0; i < files->count; i++) {
        struct stat status;
        if (strcmp(files->items[i], "-") == 0 ||
            (stat(files->items[i], &status) == 0 && !S_ISREG(status.st_mode))) {
            kf_error_set(error, "recordings that are merged are read twice, so %s must be a file",
                         files->items[i]);
            return KF_READ_FAILED;
        }
    }
    return kf_merge_recordings(files->items, files->count, handler, context, error);
}

static enum kf_reading read_all(char *const *paths, size_t count, kf_event_handler *handler,
                                void *context, struct kf_error *error)
{
    kf_names files = {0};
    enum kf_reading reading = KF_READ_WHOLE;
    for (size_t i = 0; !reading && i < count; i++)
        reading = add_files(&files, paths[i], error) ? KF_READ_WHOLE : KF_READ_FAILED;
    if (!reading)
        reading = files.count == 1 ? read_file(files.items[0], handler, context, error)
                                   : merge(&files, handler, context, error);
    kf_names_free(&files);
    if (reading == KF_READ_CUT || reading == KF_READ_DAMAGED)
        kf_say("warning: %s", error->message);
    return reading;
}

bool kf_read_events(char *const *paths, size_t count, kf_event_handler *handler, void *context,
                    struct kf_error *error)
{
    return read_all(paths, count, handler, context, error) != KF_READ_FAILED;
}

bool kf_read_selection(const struct kf_options *options, char *const *paths, size_t count,
                       struct kf_selection *selection, struct kf_error *error)
{
    *selection = (struct kf_selection){options->groups, options->from, options->to};
    struct kf_outcome *outcome = &selection->whole.outcome;
    kf_check_options_inherit(&outcome->checks.options, &options->checks);
    enum kf_reading reading = read_all(paths, count, kf_selection_on_event, selection, error);
    if (reading == KF_READ_DAMAGED)
        outcome->damage = kf_text_clean_copy(error->message);
    if (reading == KF_READ_FAILED)
        return false;
    if (!kf_selection_end(selection, error))
        return count < options->operands.count ? KF_FAIL(error, "%s: %s", paths[0], error->message)
                                               : false;
    selection->part.outcome.view.shows_clock = options->clock;
    selection->part.outcome.view.only_checks = options->command == KF_COMMAND_CHECK;
    return true;
}
