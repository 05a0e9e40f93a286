#include "cli/input.h"

#include <errno.h>

#include "cli/console.h"
#include "cli/output.h"
#include "record/reader.h"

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

bool kf_read_events(const char *path, kf_listener *hear, void *context, struct kf_error *error)
{
    bool is_input = strcmp(path, "-") == 0;
    FILE *file = is_input ? stdin : fopen(path, "re");
    if (!file)
        return KF_FAIL(error, "cannot read the recording %s: %s", path, strerror(errno));
    enum kf_reading reading =
        kf_read_recording(file, is_input ? "standard input" : path, hear, context, error);
    if (!is_input)
        fclose(file);
    if (reading == KF_READ_CUT)
        kf_say("warning: %s", error->message);
    return reading != KF_READ_FAILED;
}

bool kf_read_story(const struct kf_options *options, const char *path, struct kf_story *story,
                   struct kf_error *error)
{
    story->outcome.checks.options = options->checks;
    bool is_read = kf_read_events(path, kf_story_hear, story, error);
    kf_story_end(story);
    return is_read;
}
