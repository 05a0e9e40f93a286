#include "ctl/command.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/duration.h"
#include "base/json.h"
#include "base/text.h"
#include "ctl/coordinator.h"
#include "ctl/dump.h"
#include "ctl/sidecars.h"
#include "ctl/verbs.h"
#include "http/exchange.h"
#include "relay/clock.h"
#include "runner/console.h"
#include "runner/output.h"

enum { WATCH_MS = 500 };

struct ctl {
    struct kf_options *options;
    struct kf_ctl_client client;
    struct kf_ctl_call call;
};

static bool has_several(const struct kf_ctl_client *client)
{
    return client->targets.count > 1;
}

static void print_json(json_t *json, const struct kf_target *from, FILE *out)
{
    json_object_set_new(json, "proxy", json_string(from->url));
    json_dumpf(json, out, JSON_REAL_PRECISION(15) | JSON_ENSURE_ASCII);
    fputc('\n', out);
}

static void print_event(void *unused, const struct kf_target *from, char *line)
{
    (void)unused;
    json_t *event = json_loads(line, 0, NULL);
    if (event)
        print_json(event, from, stdout);
    json_decref(event);
    if (fflush(stdout) != 0)
        exit(KF_EXIT_PASSED);
}

/* A report has made its names harmless already. Anything else may steer a terminal. */
static void print_body(const struct ctl *ctl, char *body, FILE *out)
{
    if (ctl->call.verb->kind == KF_REPORTS || ctl->call.verb->kind == KF_CLOSES_SCOPE) {
        fputs(body, out);
        return;
    }
    struct kf_buffer text = {0};
    for (char *line; (line = strsep(&body, "\n"));) {
        kf_text_add_printable(&text, line);
        kf_buffer_puts(&text, body ? "\n" : "");
    }
    fputs(kf_buffer_text(&text), out);
    kf_buffer_free(&text);
}

static void print_answers(const struct ctl *ctl, const kf_answers *answers, FILE *out)
{
    enum kf_table_kind table = ctl->call.verb->table;
    if (table && !ctl->options->json) {
        kf_table_print(table, answers, has_several(&ctl->client), out);
        return;
    }
    for (struct kf_answer *each = answers->items; each < answers->items + answers->count; each++) {
        if (!kf_answer_is_good(each))
            continue;
        if (each->json && ctl->options->json) {
            print_json(each->json, each->from, out);
            continue;
        }
        if (has_several(&ctl->client))
            fprintf(out, "# %s\n", each->from->url);
        print_body(ctl, kf_buffer_text(&each->body), out);
    }
}

static enum kf_exit print_errors(const struct ctl *ctl, const kf_answers *answers)
{
    bool some_know = false;
    for (size_t i = 0; i < answers->count; i++)
        some_know |=
            ctl->call.verb->kind == KF_TO_ALL_THAT_KNOW && kf_answer_is_good(&answers->items[i]);
    enum kf_exit status = KF_EXIT_PASSED;
    for (const struct kf_answer *each = answers->items; each < answers->items + answers->count;
         each++) {
        if (kf_answer_is_good(each) || (some_know && each->status == KF_HTTP_NOT_FOUND))
            continue;
        bool names_proxy = each->status && has_several(&ctl->client);
        kf_say("%s%s%s", names_proxy ? each->from->url : "", names_proxy ? ": " : "",
               each->failure.message);
        status = each->status == KF_HTTP_TIMEOUT && status != KF_EXIT_ERROR ? KF_EXIT_FAILED
                                                                            : KF_EXIT_ERROR;
    }
    return status;
}

/* A terminal is drawn anew, and a pipe gets each change. */
static enum kf_exit watch(const struct ctl *ctl, struct kf_ctl_request request)
{
    char *shown = NULL;
    for (bool is_read = true; is_read;) {
        char *text = NULL;
        size_t size;
        FILE *out = kf_must(open_memstream(&text, &size));
        kf_answers answers = kf_ctl_ask(&ctl->client, NULL, request);
        for (size_t i = 0; i < answers.count; i++) {
            json_t *groups = json_object_get(answers.items[i].json, "groups");
            json_object_del(answers.items[i].json, "cursor");
            for (size_t g = 0; g < json_array_size(groups); g++)
                json_object_del(json_array_get(groups, g), "cursor");
        }
        print_answers(ctl, &answers, out);
        for (size_t i = 0; i < answers.count; i++)
            if (!kf_answer_is_good(&answers.items[i]) &&
                answers.items[i].status != KF_HTTP_NOT_FOUND)
                fprintf(out, "%s\n", answers.items[i].failure.message);
        fclose(out);
        kf_answers_free(&answers);
        if (!kf_text_equal(text, shown) && ctl->options->json)
            fputs(text, stdout);
        else if (!kf_text_equal(text, shown))
            printf("%s%s\n%s", isatty(STDOUT_FILENO) ? "\033[H\033[2J" : "",
                   kf_instant_show(kf_now_ms()).text, text);
        is_read = fflush(stdout) == 0;
        free(shown);
        shown = text;
        nanosleep(&(struct timespec){.tv_nsec = WATCH_MS * 1000000L}, NULL);
    }
    free(shown);
    return KF_EXIT_PASSED;
}

static bool attach_script(struct ctl *ctl, struct kf_error *error)
{
    const char *name = ctl->call.subject;
    json_object_set(ctl->call.fields, "args", ctl->options->arguments);
    if (!strpbrk(name, "./"))
        return true;
    struct kf_buffer source = {0};
    FILE *file = fopen(name, "re");
    for (int byte; file && (byte = getc(file)) != EOF;)
        *kf_buffer_extend(&source, 1) = (uint8_t)byte;
    bool is_read = (file && !ferror(file)) ||
                   KF_FAIL(error, "cannot read the script %s: %s", name, strerror(errno));
    if (file)
        fclose(file);
    is_read = is_read && (kf_text_is_clean(kf_buffer_bytes(&source)) ||
                          KF_FAIL(error, "%s is not UTF-8; save it as that", name));
    const char *text = kf_buffer_text(&source);
    json_object_del(ctl->call.fields, "scenario");
    json_object_set_new(ctl->call.fields, "source",
                        json_string(text + kf_text_byte_order_mark(text, source.size)));
    kf_buffer_free(&source);
    return is_read;
}

/* Turns options into fields. */
static bool complete(struct ctl *ctl, struct kf_error *error)
{
    const struct kf_options *options = ctl->options;
    const struct kf_verb *verb = ctl->call.verb;
    bool reports = verb->kind == KF_REPORTS || verb->kind == KF_CLOSES_SCOPE;
    bool is_for_one = (verb->kind == KF_TO_ONE && ctl->call.subject) ||
                      verb->kind == KF_AWAITS_SCRIPT || verb->kind == KF_CLOSES_SCOPE ||
                      json_object_get(ctl->call.fields, "scope");
    if (has_several(&ctl->client) && is_for_one)
        return KF_FAIL(error, "this is for one proxy, and there are %zu; name one with -u",
                       ctl->client.targets.count);
    if (has_several(&ctl->client) && reports && options->output)
        return KF_FAIL(
            error,
            "for one report of several proxies, use \"ctl dump\" and then \"kafault report\"");
    if ((options->output && !reports && verb->kind != KF_DUMPS) ||
        (options->last && verb->kind != KF_DUMPS) ||
        (json_object_size(options->arguments) && verb->kind != KF_STARTS_SCRIPT))
        return KF_FAIL(error,
                       "-o is for report, close and dump; --last for dump; and -a for start");
    if (reports)
        json_object_set_new(
            ctl->call.fields, "format",
            json_string(
                KF_FORMATS[options->json ? KF_FORMAT_JSON : kf_chosen_format(options)].name));
    if (options->last)
        json_object_set_new(ctl->call.fields, "last", json_string(options->last));
    if (reports && options->output && !kf_check_writable(options->output, error))
        return false;
    return verb->kind != KF_STARTS_SCRIPT || attach_script(ctl, error);
}

static enum kf_exit result_of(const struct kf_verb *verb, const struct kf_answer *answer)
{
    const char *state = kf_json_text(answer->json, "state");
    for (enum kf_exit status = KF_EXIT_PASSED;
         verb->kind == KF_CLOSES_SCOPE && status <= KF_EXIT_UNTESTED; status++)
        if (strcmp(answer->verdict, kf_verdict_name(status)) == 0)
            return status;
    return verb->kind == KF_AWAITS_SCRIPT ? kf_exit_of_script(state) : KF_EXIT_PASSED;
}

static enum kf_exit conclude(const struct ctl *ctl, const kf_answers *answers)
{
    const char *output = ctl->options->output;
    struct kf_error error;
    enum kf_exit status = print_errors(ctl, answers);
    if (ctl->call.verb->kind == KF_DUMPS)
        return kf_dump(&ctl->client, answers, output ? output : "kafault-dump") ? status
                                                                                : KF_EXIT_ERROR;
    if (!output)
        print_answers(ctl, answers, stdout);
    else if (!status &&
             !kf_write_atomically(output, kf_buffer_bytes(&answers->items->body), &error))
        return kf_fail_with(&error);
    return status ? status : result_of(ctl->call.verb, answers->items);
}

static enum kf_exit await_sidecars(const struct ctl *ctl)
{
    struct kf_error error;
    kf_answers answers = {0};
    bool is_late = false;
    bool has_settled = kf_sidecars_await(&ctl->client, ctl->call.subject, ctl->call.fields,
                                         &answers, &is_late, &error);
    if (has_settled)
        print_answers(ctl, &answers, stdout);
    else
        kf_say("%s", error.message);
    kf_answers_free(&answers);
    return has_settled ? KF_EXIT_PASSED : is_late ? KF_EXIT_FAILED : KF_EXIT_ERROR;
}

static enum kf_exit run_verb(struct ctl *ctl)
{
    struct kf_error error;
    enum kf_verb_kind kind = ctl->call.verb->kind;
    const struct kf_target *only = NULL;
    if (kind == KF_AWAITS_GROUP && has_several(&ctl->client))
        return await_sidecars(ctl);
    if (kind == KF_STARTS_SCRIPT && has_several(&ctl->client))
        return kf_coordinate(&ctl->client, ctl->options, ctl->call.subject, ctl->call.fields);
    if (kind == KF_TO_MEMBERS_PROXY && has_several(&ctl->client) &&
        !(only = kf_sidecars_find(&ctl->client, ctl->call.subject,
                                  kf_json_text(ctl->call.fields, "member"), &error)))
        return kf_fail_with(&error);
    struct kf_ctl_request request = kf_ctl_call_request(&ctl->call);
    if (kind == KF_WATCHES)
        return watch(ctl, request);
    request.on_line = kind == KF_STREAMS ? print_event : NULL;
    kf_answers answers = kf_ctl_ask(&ctl->client, only, request);
    enum kf_exit status = conclude(ctl, &answers);
    kf_answers_free(&answers);
    return status;
}

enum kf_exit kf_command_ctl(struct kf_options *options)
{
    struct kf_error error;
    struct ctl ctl = {options};
    signal(SIGPIPE, SIG_IGN);
    bool is_ready =
        kf_ctl_call_read(&ctl.call, options->operands.items, options->operands.count, &error) &&
        kf_ctl_open(&ctl.client, options->control.token_file, options->control_authorities,
                    &error) &&
        (options->control_urls.count || kf_ctl_add(&ctl.client, "127.0.0.1", &error));
    for (size_t i = 0; is_ready && i < options->control_urls.count; i++)
        is_ready = kf_ctl_add(&ctl.client, options->control_urls.items[i], &error);
    enum kf_exit status =
        is_ready && complete(&ctl, &error) ? run_verb(&ctl) : kf_fail_with(&error);
    kf_ctl_call_free(&ctl.call);
    kf_ctl_free(&ctl.client);
    return status;
}
