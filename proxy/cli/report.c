/* kafault report: feeds a recording to the same model that a live run uses. */
#include <errno.h>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/output.h"
#include "record/reader.h"

static bool read_story(const char *path, struct kf_story *story, struct kf_error *error)
{
    bool is_input = strcmp(path, "-") == 0;
    FILE *file = is_input ? stdin : fopen(path, "re");
    if (!file)
        return KF_FAIL(error, "cannot read the recording %s: %s", path, strerror(errno));
    enum kf_reading reading =
        kf_read_recording(file, is_input ? "standard input" : path, kf_story_hear, story, error);
    if (!is_input)
        fclose(file);
    if (reading == KF_READ_CUT)
        kf_say("warning: %s", error->message);
    return reading != KF_READ_FAILED;
}

enum kf_exit kf_command_report(struct kf_options *options)
{
    struct kf_error error;
    struct kf_story story = {0};
    const char *path = options->operands.items[0];
    bool done = false;
    if (options->operands.count != 1)
        kf_error_set(&error, "name one recording, or - for standard input");
    else if (kf_same_file(path, options->output))
        kf_error_set(&error, "the report would overwrite its recording, %s", path);
    else
        done = read_story(path, &story, &error) &&
               kf_write_report(&story, options->format, options->output, stdout, &error);
    kf_story_free(&story);
    return done ? KF_EXIT_HELD : kf_give_up(&error);
}
