#include "control/scripts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "control/rules.h"
#include "lua/script.h"
#include "net/clock.h"
#include "report/json.h"

enum { MOST_LOADED = 32, MOST_LOG_LINES = 200, LONGEST_LOG_LINE = 1000, LONGEST_NAME = 64 };

/* Its result outlives the script itself. */
struct kf_posting {
    int64_t id, began_ms;
    char *name, *path;
    struct kf_terms terms;
    json_t *request; /* which the script borrows its source from */
    json_t *arguments;
    struct kf_script *script; /* NULL once it is stopped */
    char *state, *message;
    json_t *log;
};

static struct kf_posting *find_posting(const struct kf_control *control, int64_t id)
{
    for (size_t i = control->scripts.count; i-- > 0;)
        if (control->scripts.items[i]->id == id)
            return control->scripts.items[i];
    return NULL;
}

int64_t kf_scripts_scope_of(const struct kf_control *control, int64_t id)
{
    const struct kf_posting *posting = find_posting(control, id);
    return posting ? posting->terms.scope : 0;
}

static void keep_log_line(const struct kf_control *control, const struct kf_event *event)
{
    const char *number = strrchr(event->note.source, '#');
    int64_t id;
    struct kf_posting *posting = number && kf_text_to_integer(number + 1, 1, INT64_MAX, &id)
                                     ? find_posting(control, id)
                                     : NULL;
    if (!posting || strcmp(posting->name, event->note.source) != 0)
        return;
    char *start = kf_format("%.*s", LONGEST_LOG_LINE, event->note.text);
    char *clean = kf_text_clean_copy(start);
    if (json_array_size(posting->log) == MOST_LOG_LINES)
        json_array_remove(posting->log, 0);
    json_array_append_new(posting->log, json_string(clean));
    free(clean);
    free(start);
}

void kf_scripts_hear(const struct kf_control *control, const struct kf_event *event)
{
    if (event->type == KF_EVENT_NOTE && event->note.source)
        keep_log_line(control, event);
    struct kf_posting *posting =
        event->type == KF_EVENT_SCRIPT ? find_posting(control, event->script.id) : NULL;
    if (!posting)
        return;
    kf_replace(&posting->state, event->script.state);
    free(posting->message);
    posting->message = event->script.message ? kf_text_clean_copy(event->script.message) : NULL;
}

static bool is_running(const struct kf_posting *posting)
{
    return kf_text_equal(posting->state, KF_SCRIPT_RUNNING);
}

static void stop(struct kf_posting *posting, const char *state, const char *why)
{
    if (!posting->script)
        return;
    kf_script_stop(posting->script, state, why);
    kf_script_free(posting->script);
    posting->script = NULL;
    json_decref(posting->request);
    posting->request = NULL;
}

void kf_scripts_stop(const struct kf_control *control, int64_t scope, const char *why)
{
    for (size_t i = 0; i < control->scripts.count; i++)
        if (!scope || control->scripts.items[i]->terms.scope == scope)
            stop(control->scripts.items[i], KF_SCRIPT_UNFINISHED, why);
}

void kf_scripts_sweep(const struct kf_control *control)
{
    for (size_t i = 0; i < control->scripts.count; i++)
        if (kf_now_ms() >= control->scripts.items[i]->terms.expires_ms)
            stop(control->scripts.items[i], KF_SCRIPT_UNFINISHED, "it outlived its ttl");
}

static json_t *posting_json(const struct kf_control *control, const struct kf_posting *posting)
{
    return kf_with_expiry(
        json_pack("{s:I, s:s, s:s, s:s?, s:O, s:o, s:b, s:I}", "id", (json_int_t)posting->id,
                  "name", posting->name, "state", posting->state, "message", posting->message,
                  "log", posting->log, "scope",
                  kf_known_number(posting->terms.scope ? posting->terms.scope : KF_UNKNOWN),
                  "dry_run", control->faults->dry_run, "cursor", (json_int_t)posting->began_ms),
        posting->terms.expires_ms);
}

static void free_posting(struct kf_posting *posting)
{
    kf_script_free(posting->script);
    json_decref(posting->request);
    json_decref(posting->arguments);
    json_decref(posting->terms.groups);
    json_decref(posting->log);
    free(posting->name);
    free(posting->path);
    free(posting->state);
    free(posting->message);
    free(posting);
}

static bool is_plain_name(const char *name, const char *also)
{
    for (const char *at = name; *at; at++)
        if (!strchr(also, *at) && !(*at >= '0' && *at <= '9') &&
            !((*at | ' ') >= 'a' && (*at | ' ') <= 'z'))
            return false;
    return strlen(name) <= LONGEST_NAME;
}

static bool read_arguments(struct kf_exchange *exchange, json_t *arguments)
{
    json_t *given = json_object_get(exchange->input, "args");
    const char *key;
    json_t *value;
    if (given && !json_is_object(given))
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "args", "args must be an object");
    json_object_foreach (given, key, value) {
        if (!json_is_string(value) && !json_is_number(value) && !json_is_boolean(value))
            return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "args",
                             "the argument %s must be text, a number, true or false", key);
        char *text = json_is_string(value)
                         ? kf_strdup(json_string_value(value))
                         : kf_must(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
        json_object_set_new(arguments, key, json_string(text));
        free(text);
    }
    return true;
}

static bool read_origin(const struct kf_control *control, struct kf_exchange *exchange,
                        struct kf_posting *posting, const char **source)
{
    const char *scenario = NULL;
    const char *name = "script";
    if (!kf_input_text(exchange, "scenario", &scenario) ||
        !kf_input_text(exchange, "source", source) || !kf_input_text(exchange, "name", &name))
        return false;
    if (!scenario == !*source)
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "scenario",
                         "give either scenario, an installed one's name, or source, a Lua script");
    if (!is_plain_name(name, "-_."))
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "name",
                         "name has up to %d letters, digits, dots, dashes and underscores",
                         LONGEST_NAME);
    posting->name = kf_format("%s#%" PRId64, scenario ? scenario : name, posting->id);
    posting->path =
        scenario ? kf_format("%s/%s.lua", control->setup.scenarios, scenario) : kf_strdup(name);
    return !scenario || (is_plain_name(scenario, "-_") && access(posting->path, R_OK) == 0) ||
           kf_refuse(exchange, KF_HTTP_NOT_FOUND, "scenario",
                     "unknown scenario \"%s\"; \"kafault scenarios\" lists them", scenario);
}

static bool has_live_faults(const struct kf_control *control, const struct kf_posting *posting)
{
    for (size_t i = 0; i < control->faults->live.count; i++)
        if (control->faults->live.items[i]->owner == posting->script &&
            !control->faults->live.items[i]->ended)
            return true;
    return false;
}

/* One that is over stays loaded for its rules' functions and its subscriptions, if there is room.
 */
static bool make_room(const struct kf_control *control, struct kf_exchange *exchange)
{
    size_t loaded = 0;
    for (size_t i = 0; i < control->scripts.count; i++)
        loaded += control->scripts.items[i]->script != NULL;
    for (size_t i = 0; loaded >= MOST_LOADED && i < control->scripts.count; i++) {
        struct kf_posting *posting = control->scripts.items[i];
        if (posting->script && !is_running(posting) && !has_live_faults(control, posting)) {
            stop(posting, KF_SCRIPT_STOPPED, NULL);
            loaded--;
        }
    }
    return loaded < MOST_LOADED || kf_refuse(exchange, KF_HTTP_TOO_MANY, NULL,
                                             "%d scripts are at work; stop one", MOST_LOADED);
}

static bool start(struct kf_control *control, struct kf_exchange *exchange,
                  struct kf_posting *posting, const char *source)
{
    struct kf_error error;
    struct kf_script_setup setup = {
        .name = posting->name,
        .path = posting->path,
        .library = control->setup.scenarios,
        .arguments = posting->arguments,
        .base = control->server.base,
        .stream = control->setup.proxy->stream,
        .faults = control->faults,
        .story = control->setup.story,
        .id = posting->id,
        .source = source,
        .terms = posting->terms,
    };
    if (!kf_script_vet(&setup, &error))
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, source ? "source" : "args", "%s",
                         error.message);
    KF_PUSH(&control->scripts, posting);
    control->last_script = posting->id;
    posting->script = kf_script_load(&setup, &error);
    if (posting->script)
        kf_script_begin(posting->script);
    else
        kf_stream_emit(setup.stream,
                       &(struct kf_event){KF_EVENT_SCRIPT, .script = {setup.name, KF_SCRIPT_BROKEN,
                                                                      error.message, setup.id}});
    return true;
}

void kf_post_script(struct kf_control *control, struct kf_exchange *exchange)
{
    const char *source = NULL;
    struct kf_posting *posting = kf_alloc(sizeof *posting);
    *posting = (struct kf_posting){control->last_script + 1, exchange->began_ms,
                                   .request = json_incref(exchange->input),
                                   .arguments = json_object(), .log = json_array()};
    bool is_sound = read_origin(control, exchange, posting, &source) &&
                    read_arguments(exchange, posting->arguments) &&
                    kf_input_terms(control, exchange,
                                   json_string_value(json_object_get(posting->arguments, "group")),
                                   &posting->terms);
    json_incref(posting->terms.groups);
    if (is_sound && make_room(control, exchange) && start(control, exchange, posting, source))
        kf_reply(exchange, KF_HTTP_CREATED, posting_json(control, posting));
    else
        free_posting(posting);
}

void kf_get_scripts(struct kf_control *control, struct kf_exchange *exchange)
{
    json_t *scripts = json_array();
    for (size_t i = 0; i < control->scripts.count; i++)
        json_array_append_new(scripts, posting_json(control, control->scripts.items[i]));
    kf_reply(exchange, KF_HTTP_OK, json_pack("{s:o}", "scripts", scripts));
}

static struct kf_posting *named_posting(const struct kf_control *control,
                                        struct kf_exchange *exchange)
{
    int64_t id;
    struct kf_posting *posting = kf_text_to_integer(exchange->names[0], 1, INT64_MAX, &id)
                                     ? find_posting(control, id)
                                     : NULL;
    if (!posting)
        kf_reply_error(exchange, KF_HTTP_NOT_FOUND, "id", "there is no script %s",
                       exchange->names[0]);
    return posting;
}

void kf_get_script(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_posting *posting = named_posting(control, exchange);
    if (posting)
        kf_reply(exchange, KF_HTTP_OK, posting_json(control, posting));
}

void kf_await_script(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_posting *posting = named_posting(control, exchange);
    if (!posting || !kf_input_within(exchange, KF_DEFAULT_WAIT_MS))
        return;
    if (!is_running(posting))
        kf_reply(exchange, KF_HTTP_OK, posting_json(control, posting));
    else if (!kf_exchange_may_wait(exchange))
        kf_reply_error(exchange, KF_HTTP_TIMEOUT, "within", "the script %s is still running",
                       posting->name);
}

void kf_delete_script(struct kf_control *control, struct kf_exchange *exchange)
{
    struct kf_posting *posting = named_posting(control, exchange);
    if (!posting)
        return;
    stop(posting, KF_SCRIPT_STOPPED, NULL);
    kf_reply(exchange, KF_HTTP_OK, posting_json(control, posting));
}

void kf_scripts_forget(struct kf_control *control, size_t most)
{
    size_t kept = 0;
    for (size_t i = 0; i < control->scripts.count; i++) {
        struct kf_posting *posting = control->scripts.items[i];
        if (posting->script || i + most >= control->scripts.count)
            control->scripts.items[kept++] = posting;
        else
            free_posting(posting);
    }
    control->scripts.count = kept;
}

void kf_scripts_free(struct kf_control *control)
{
    for (size_t i = 0; i < control->scripts.count; i++)
        free_posting(control->scripts.items[i]);
    free(control->scripts.items);
}
