#include "runner/console.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/secrets.h"
#include "base/text.h"
#include "recording/spool.h"
#include "relay/clock.h"
#include "runner/output.h"

enum { MOST_WAITING = 4 << 20, BYTES_AT_ONCE = 4096, STUCK_MS = 1000 };

static bool uses_json;
static struct kf_spool *spool;
static pid_t spool_pid; /* a forked copy has no thread */
static int64_t dropped;
static struct kf_error unreported;

void kf_console_use_json(void)
{
    uses_json = true;
}

bool kf_console_uses_json(void)
{
    return uses_json;
}

static int write_batch(void *unused, const char *name, struct kf_bytes lines)
{
    (void)unused;
    (void)name;
    /* The verdict stands even if no one reads standard error. */
    kf_write_lines(STDERR_FILENO, lines);
    return 0;
}

static void write_line(const char *line)
{
    struct kf_buffer copy = {0};
    if (!spool || getpid() != spool_pid) {
        write_batch(NULL, NULL, kf_text_key(line));
        return;
    }
    kf_buffer_puts(&copy, line);
    kf_spool_add(spool, NULL, &copy);
}

/* Once it has begun to drop lines it goes on until all that waits is written, so there is one gap.
 */
static bool must_drop(void)
{
    size_t waiting = spool && getpid() == spool_pid ? kf_spool_state(spool).waiting : 0;
    if (waiting > (dropped ? 0 : MOST_WAITING))
        return ++dropped;
    return false;
}

/* Takes `more`, which may be NULL. */
static void say_in_json(const char *level, const char *text, json_t *more)
{
    char *clean = kf_text_clean_copy(text);
    kf_secrets_hide(clean);
    json_t *json = json_pack("{s:s, s:s, s:s}", "time", kf_instant_show(kf_wall_ms()).text, "level",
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

static void say(const char *text)
{
    if (uses_json) {
        say_in_json("info", text, NULL);
        return;
    }
    struct kf_buffer line = {0};
    kf_buffer_puts(&line, "kafault: ");
    kf_text_add_printable(&line, text);
    kf_buffer_puts(&line, "\n");
    write_line(kf_buffer_text(&line));
    kf_buffer_free(&line);
}

static void mark_gap(void)
{
    if (!dropped)
        return;
    char *text = kf_format(
        "%" PRId64 " lines of this log were left out here, since it was not being read", dropped);
    dropped = 0;
    say(text);
    free(text);
}

void kf_say(const char *format, ...)
{
    if (must_drop())
        return;
    mark_gap();
    va_list arguments;
    va_start(arguments, format);
    char *text = kf_vformat(format, arguments);
    va_end(arguments);
    kf_secrets_hide(text);
    say(text);
    free(text);
}

void kf_console_spool(void)
{
    spool = kf_spool_open((struct kf_spool_target){write_batch});
    spool_pid = getpid();
}

bool kf_console_sync(void)
{
    return !spool || kf_spool_wait(spool, STUCK_MS);
}

void kf_console_end_spool(bool is_patient)
{
    if (!spool)
        return;
    mark_gap();
    while (!kf_console_sync() && is_patient)
        continue;
    /* One that is stuck stays, so that nothing said later can block. */
    if (!kf_spool_state(spool).waiting && kf_spool_close(spool))
        spool = NULL;
}

/* In parts, so that a reader that is only slow does not look stuck. */
static void say_text_report(const struct kf_analysis *analysis)
{
    char *text = NULL;
    size_t size;
    FILE *out = kf_must(open_memstream(&text, &size));
    fputc('\n', out);
    kf_report_as(KF_FORMAT_TEXT, analysis, out, kf_wants_colour(stderr));
    fclose(out);
    for (size_t at = 0; at < size; at += BYTES_AT_ONCE) {
        char *part = kf_format("%.*s", BYTES_AT_ONCE, text + at);
        write_line(part);
        free(part);
    }
    free(text);
}

void kf_say_lines(const char *text)
{
    if (uses_json) {
        if (!must_drop())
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
    mark_gap();
    if (!uses_json) {
        say_text_report(analysis);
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

void kf_console_on_fault(void *unused, const struct kf_event *event)
{
    (void)unused;
    if (event->type != KF_EVENT_FAULT && event->type != KF_EVENT_FAULT_END)
        return;
    const char *by = event->fault.by;
    if (event->type == KF_EVENT_FAULT_END) {
        kf_say("fault %" PRId64 " %s%s", event->fault.id, by ? "is undone by " : "has ended",
               by ? by : "");
        return;
    }
    char *rule = kf_must(json_dumps(event->fault.rule, JSON_ENCODE_ANY));
    kf_say("fault %" PRId64 " is armed by %s: %s", event->fault.id, by ? by : "kafault", rule);
    free(rule);
}
