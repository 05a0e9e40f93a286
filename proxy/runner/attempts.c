#include "runner/attempts.h"

#include <stdlib.h>

#include "replay/script_text.h"
#include "runner/input.h"
#include "runner/output.h"
#include "runner/workspace.h"

bool kf_attempts_have_room(const struct kf_attempts *attempts, const struct kf_schedule *schedule)
{
    return !attempts->running.count ||
           (attempts->running.count < (size_t)attempts->options->explore.jobs &&
            !kf_schedule_stops_a_broker(schedule) &&
            !kf_schedule_stops_a_broker(&attempts->running.items[0].schedule));
}

static bool write_script(const struct kf_attempts *attempts, const struct kf_attempt *attempt,
                         const struct kf_options *options, struct kf_error *error)
{
    struct kf_setting_for_runs setting = attempts->setting;
    setting.linger_ms += attempt->linger_ms;
    setting.session_ms =
        options->net.session_timeout_ms ? options->net.session_timeout_ms : setting.session_ms;
    json_t *script = kf_schedule_script(&attempt->schedule, &setting);
    json_t *as_recorded = kf_options_json(options);
    char *command = kf_run_command_text(as_recorded);
    char *title = kf_schedule_words(&attempt->schedule);
    char *heading = kf_format("%s\n\n%s", title, command);
    char *text = kf_script_text(heading, script);
    bool is_written = kf_write_atomically(options->script, kf_text_key(text), error);
    free(text);
    free(heading);
    free(title);
    free(command);
    json_decref(as_recorded);
    json_decref(script);
    return is_written;
}

bool kf_attempts_begin(struct kf_attempts *attempts, struct kf_attempt attempt)
{
    struct kf_error *error = &attempts->error;
    struct kf_options options = *attempts->options;
    attempt.folder = kf_run_folder_make(options.explore.directory, error);
    if (!attempt.folder)
        return false;
    char *script = kf_format("%s/" KF_RUN_SCRIPT, attempt.folder);
    char *recording = kf_format("%s/" KF_RUN_RECORDING, attempt.folder);
    char *log = kf_format("%s/" KF_RUN_OUTPUT, attempt.folder);
    options.script = script;
    options.record = recording;
    options.report = options.html = options.junit = options.markdown = NULL;
    if (attempt.has_short_sessions && attempts->short_session_ms)
        options.net.session_timeout_ms = attempts->short_session_ms;
    attempt.pid = write_script(attempts, &attempt, &options, error)
                      ? kf_trials_start(&attempts->trials, options, log, error)
                      : -1;
    if (attempt.pid > 0)
        KF_PUSH(&attempts->running, attempt);
    else
        kf_run_folder_remove(attempt.folder);
    free(script);
    free(recording);
    free(log);
    return attempt.pid > 0;
}

bool kf_attempts_await(struct kf_attempts *attempts, struct kf_attempt *attempt,
                       struct kf_profile *profile)
{
    struct kf_error *error = &attempts->error;
    enum kf_exit status;
    pid_t pid = kf_trials_wait(&attempts->trials, &status, error);
    size_t index = 0;
    while (attempts->running.items[index].pid != pid)
        index++;
    *attempt = attempts->running.items[index];
    KF_SWAP_REMOVE(&attempts->running, index);
    if (attempts->trials.interrupted) {
        kf_run_folder_remove(attempt->folder);
        return false;
    }
    char *recording = kf_format("%s/" KF_RUN_RECORDING, attempt->folder);
    bool is_read = status != KF_EXIT_ERROR &&
                   kf_read_events(&recording, 1, kf_profile_on_event, profile, error);
    free(recording);
    kf_profile_end(profile, attempts->options->group);
    if (!is_read) {
        char *kept =
            kf_run_folder_keep(attempt->folder, attempts->options->explore.directory, "error");
        kf_error_set(error, "%s; see %s/" KF_RUN_OUTPUT,
                     *error->message ? error->message : "a run could not be made", kept);
        free(kept);
    }
    return is_read;
}

void kf_attempts_close(struct kf_attempts *attempts)
{
    kf_trials_close(&attempts->trials);
    for (size_t i = 0; i < attempts->running.count; i++)
        kf_run_folder_remove(attempts->running.items[i].folder);
    free(attempts->running.items);
}
