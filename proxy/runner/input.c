#include "runner/input.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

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

static bool read_file(const char *path, kf_event_handler *handler, void *context,
                      struct kf_error *error)
{
    bool is_input = strcmp(path, "-") == 0;
    gzFile file = is_input ? gzdopen(dup(STDIN_FILENO), "r") : gzopen(path, "re");
    if (!file)
        return KF_FAIL(error, "cannot read the recording %s: %s", path, strerror(errno));
    enum kf_reading reading =
        kf_read_recording(file, is_input ? "standard input" : path, handler, context, error);
    gzclose(file);
    if (reading == KF_READ_CUT)
        kf_say("warning: %s", error->message);
    return reading != KF_READ_FAILED;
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

static bool merge(const kf_names *files, kf_event_handler *handler, void *context,
                  struct kf_error *error)
{
    for (size_t i = 0; i < files->count; i++) {
        struct stat status;
        if (strcmp(files->items[i], "-") == 0 ||
            (stat(files->items[i], &status) == 0 && !S_ISREG(status.st_mode)))
            return KF_FAIL(error, "recordings that are merged are read twice, so %s must be a file",
                           files->items[i]);
    }
    enum kf_reading reading =
        kf_merge_recordings(files->items, files->count, handler, context, error);
    if (reading == KF_READ_CUT)
        kf_say("warning: %s", error->message);
    return reading != KF_READ_FAILED;
}

bool kf_read_events(char *const *paths, size_t count, kf_event_handler *handler, void *context,
                    struct kf_error *error)
{
    kf_names files = {0};
    bool is_read = true;
    for (size_t i = 0; is_read && i < count; i++)
        is_read = add_files(&files, paths[i], error);
    is_read = is_read && (files.count == 1 ? read_file(files.items[0], handler, context, error)
                                           : merge(&files, handler, context, error));
    kf_names_free(&files);
    return is_read;
}

bool kf_read_analysis(const struct kf_options *options, char *const *paths, size_t count,
                      struct kf_analysis *analysis, struct kf_error *error)
{
    analysis->outcome.checks.options = options->checks;
    bool is_read = kf_read_events(paths, count, kf_analysis_on_event, analysis, error);
    kf_analysis_end(analysis);
    return is_read;
}
