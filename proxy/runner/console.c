#include "runner/console.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/secrets.h"
#include "base/text.h"
#include "relay/clock.h"
#include "runner/output.h"

static bool uses_json;
static struct kf_error unreported;

void kf_console_use_json(void)
{
    uses_json = true;
}

bool kf_console_uses_json(void)
{
    return uses_json;
}

/* The command shares standard error, and may have made it non-blocking. */
static void write_line(const char *line)
{
    for (size_t left = strlen(line); left;) {
        ssize_t count = write(STDERR_FILENO, line, left);
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            return;
        if (count < 0)
            poll(&(struct pollfd){STDERR_FILENO, POLLOUT}, 1, -1);
        line += KF_MAX(count, 0);
        left -= (size_t)KF_MAX(count, 0);
    }
}

/* Takes `more`, which may be NULL. */
static void say_in_json(const char *level, const char *text, json_t *more)
{
    char *clean = kf_text_clean_copy(text);
    kf_secrets_hide(clean);
    json_t *json = json_pack("{s:s, s:s, s:s}", "time", kf_instant_show(kf_now_ms()).text, "level",
                             level, "message", clean);
    if (more)
        json_object_update_new(json, more);
    char *line = kf_must(json_dumps(json, JSON_COMPACT | JSON_ENSURE_ASCII));
    char *ended = kf_format("%s\n", line);
    write_line(ended);
    free(ended);
    free(line);
    json_decref(json);
    free(clean);
}

void kf_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = kf_vformat(format, arguments);
    va_end(arguments);
    kf_secrets_hide(text);
    if (uses_json) {
        say_in_json("info", text, NULL);
        free(text);
        return;
    }
    struct kf_buffer line = {0};
    kf_buffer_puts(&line, "kafault: ");
    kf_text_add_printable(&line, text);
    kf_buffer_puts(&line, "\n");
    write_line(kf_buffer_text(&line));
    kf_buffer_free(&line);
    free(text);
}

void kf_say_lines(const char *text)
{
    if (uses_json) {
        say_in_json("error", text, NULL);
        return;
    }
    char *copy = kf_strdup(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));)
        kf_say("%s%s", line == copy ? "" : "  ", kf_text_trim(line));
    free(copy);
}

void kf_say_report(const struct kf_analysis *analysis)
{
    if (!uses_json) {
        struct kf_error error;
        write_line("\n");
        /* The verdict stands even if no one reads standard error. */
        bool printed = kf_write_report(analysis, KF_FORMAT_TEXT, NULL, stderr, &error);
        (void)printed;
        return;
    }
    struct kf_verdict verdict = kf_verdict_of(analysis);
    json_t *reasons = json_array();
    for (size_t i = 0; i < verdict.reasons.count; i++)
        json_array_append_new(reasons, json_string(verdict.reasons.items[i].text));
    say_in_json(
        "info", "the run is over",
        json_pack("{s:s, s:o}", "verdict", kf_verdict_name(verdict.exit), "reasons", reasons));
    kf_verdict_free(&verdict);
}

enum kf_exit kf_fail_with(const struct kf_error *error)
{
    if (uses_json)
        say_in_json("error", error->message, NULL);
    else if (!error->was_explained)
        kf_say("%s", error->message);
    kf_console_keep_failure(error);
    return KF_EXIT_ERROR;
}

void kf_console_keep_failure(const struct kf_error *error)
{
    unreported = *error;
    kf_secrets_hide(unreported.message);
}

const char *kf_console_failure(void)
{
    return kf_nonempty(unreported.message);
}

void kf_console_on_event(void *unused, const struct kf_event *event)
{
    (void)unused;
    if (event->type == KF_EVENT_NOTE && event->note.source)
        kf_say("%s: %s", event->note.source, event->note.text);
    else if (event->type == KF_EVENT_ABORT)
        kf_say_lines(event->note.text);
    else if (event->type == KF_EVENT_NOTE)
        kf_say("%s", event->note.text);
}
