#include "http/scripts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/json.h"
#include "base/secrets.h"
#include "base/text.h"
#include "http/rules.h"
#include "http/scope_list.h"
#include "lua/script.h"
#include "relay/clock.h"
#include "report/json.h"

enum { MOST_LOADED = 32, MOST_LOG_LINES = 200, LONGEST_LOG_LINE = 1000, LONGEST_NAME = 64 };

/* Its result outlives the script itself. */
struct kf_remote_script {
    int64_t id, began_ms;
    char *name, *path;
    struct kf_fault_limits limits;
    json_t *request; /* which the script borrows its source from */
    json_t *arguments;
    struct kf_script *loaded; /* NULL once it is stopped */
    char *state, *message;
    json_t *log;
};

static struct kf_remote_script *find_remote_script(const struct kf_control *control, int64_t id)
{
    for (size_t i = control->scripts.count; i-- > 0;)
        if (control->scripts.items[i]->id == id)
            return control->scripts.items[i];
    return NULL;
}

int64_t kf_scripts_scope_of(const struct kf_control *control, int64_t id)
{
    const struct kf_remote_script *script = find_remote_script(control, id);
    return script ? script->limits.scope : 0;
}

static void keep_log_line(const struct kf_control *control, const struct kf_event *event)
{
    const char *number = strrchr(event->note.source, '#');
    int64_t id;
    struct kf_remote_script *script = number && kf_text_to_integer(number + 1, 1, INT64_MAX, &id)
                                          ? find_remote_script(control, id)
                                          : NULL;
    if (!script || strcmp(script->name, event->note.source) != 0)
        return;
    char *start = kf_format("%.*s", LONGEST_LOG_LINE, event->note.text);
    char *clean = kf_text_clean_copy(start);
    if (json_array_size(script->log) == MOST_LOG_LINES)
        json_array_remove(script->log, 0);
    json_array_append_new(script->log, json_string(clean));
    free(clean);
    free(start);
}

void kf_scripts_on_event(const struct kf_control *control, const struct kf_event *event)
{
    if (event->type == KF_EVENT_NOTE && event->note.source)
        keep_log_line(control, event);
    struct kf_remote_script *script =
        event->type == KF_EVENT_SCRIPT ? find_remote_script(control, event->script.id) : NULL;
    if (!script)
        return;
    kf_replace(&script->state, event->script.state);
    free(script->message);
    script->message = event->script.message ? kf_text_clean_copy(event->script.message) : NULL;
}

static bool is_running(const struct kf_remote_script *script)
{
    return kf_text_equal(script->state, KF_SCRIPT_RUNNING);
}

static void stop(struct kf_remote_script *script, const char *state, const char *why)
{
    if (!script->loaded)
        return;
    kf_script_stop(script->loaded, state, why);
    kf_script_free(script->loaded);
    script->loaded = NULL;
    json_decref(script->request);
    script->request = NULL;
}

void kf_scripts_stop(const struct kf_control *control, int64_t scope, const char *why)
{
    for (size_t i = 0; i < control->scripts.count; i++)
        if (!scope || control->scripts.items[i]->limits.scope == scope)
            stop(control->scripts.items[i], KF_SCRIPT_UNFINISHED, why);
}

void kf_scripts_sweep(const struct kf_control *control)
{
    for (size_t i = 0; i < control->scripts.count; i++)
        if (kf_now_ms() >= control->scripts.items[i]->limits.expires_ms)
            stop(control->scripts.items[i], KF_SCRIPT_UNFINISHED, "it outlived its ttl");
}

static json_t *remote_script_json(const struct kf_control *control,
                                  const struct kf_remote_script *script)
{
    return kf_with_expiry(
        json_pack("{s:I, s:s, s:s, s:s?, s:O, s:o, s:b, s:I}", "id", (json_int_t)script->id, "name",
                  script->name, "state", script->state, "message", script->message, "log",
                  script->log, "scope",
                  kf_known_number(script->limits.scope ? script->limits.scope : KF_UNKNOWN),
                  "dry_run", control->faults->dry_run, "cursor", (json_int_t)script->began_ms),
        script->limits.expires_ms);
}

static void free_remote_script(struct kf_remote_script *script)
{
    kf_script_free(script->loaded);
    json_decref(script->request);
    json_decref(script->arguments);
    json_decref(script->limits.groups);
    json_decref(script->log);
    free(script->name);
    free(script->path);
    free(script->state);
    free(script->message);
    free(script);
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
        if (kf_name_is_secret(key))
            kf_secrets_add(text);
        free(text);
    }
    return true;
}

static bool read_origin(const struct kf_control *control, struct kf_exchange *exchange,
                        struct kf_remote_script *script, const char **source)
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
    script->name = kf_format("%s#%" PRId64, scenario ? scenario : name, script->id);
    script->path =
        scenario ? kf_format("%s/%s.lua", control->setup.scenarios, scenario) : kf_strdup(name);
    return !scenario || (is_plain_name(scenario, "-_") && access(script->path, R_OK) == 0) ||
           kf_refuse(exchange, KF_HTTP_NOT_FOUND, "scenario",
                     "unknown scenario \"%s\"; \"kafault scenarios\" lists them", scenario);
}

static bool has_live_faults(const struct kf_control *control, const struct kf_remote_script *script)
{
    for (size_t i = 0; i < control->faults->live.count; i++)
        if (control->faults->live.items[i]->owner == script->loaded &&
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
        loaded += control->scripts.items[i]->loaded != NULL;
    for (size_t i = 0; loaded >= MOST_LOADED && i < control->scripts.count; i++) {
        struct kf_remote_script *script = control->scripts.items[i];
        if (script->loaded && !is_running(script) && !has_live_faults(control, script)) {
            stop(script, KF_SCRIPT_STOPPED, NULL);
            loaded--;
        }
    }
    return loaded < MOST_LOADED || kf_refuse(exchange, KF_HTTP_TOO_MANY, NULL,
                                             "%d scripts are at work; stop one", MOST_LOADED);
}

static bool start(struct kf_control *control, struct kf_exchange *exchange,
                  struct kf_remote_script *script, const char *source)
{
    struct kf_error error;
    const struct kf_scope *scope = kf_scope_with_id(control, script->limits.scope);
    const struct kf_tracker *tracker =
        scope ? &scope->outcome.checks.tracker : &control->setup.analysis->outcome.checks.tracker;
    struct kf_script_setup setup = {
        .name = script->name,
        .path = script->path,
        .library = control->setup.scenarios,
        .arguments = script->arguments,
        .base = control->server.base,
        .bus = control->setup.proxy->bus,
        .faults = control->faults,
        .analysis = control->setup.analysis,
        .tracker = tracker,
        .input_topic = tracker->topic,
        .id = script->id,
        .source = source,
        .limits = script->limits,
    };
    if (!kf_script_vet(&setup, &error))
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, source ? "source" : "args", "%s",
                         error.message);
    KF_PUSH(&control->scripts, script);
    control->last_script = script->id;
    control->setup.say("the script %s is started by %s", script->name, control->faults->asker);
    script->loaded = kf_script_load(&setup, &error);
    if (script->loaded)
        kf_script_begin(script->loaded);
    else
        kf_bus_emit(setup.bus,
                    &(struct kf_event){KF_EVENT_SCRIPT, .script = {setup.name, KF_SCRIPT_BROKEN,
                                                                   error.message, setup.id}});
    return true;
}

void kf_post_script(struct kf_control *control, struct kf_exchange *exchange)
{
    const char *source = NULL;
    struct kf_remote_script *script = kf_alloc(sizeof *script);
    *script = (struct kf_remote_script){control->last_script + 1, exchange->began_ms,
                                        .request = json_incref(exchange->input),
                                        .arguments = json_object(), .log = json_array()};
    bool is_sound = read_origin(control, exchange, script, &source) &&
                    read_arguments(exchange, script->arguments) &&
                    kf_input_limits(control, exchange, kf_json_text(script->arguments, "group"),
                                    &script->limits);
    json_incref(script->limits.groups);
    if (is_sound && make_room(control, exchange) && start(control, exchange, script, source))
        kf_reply(exchange, KF_HTTP_CREATED, remote_script_json(control, script));
    else
        free_remote_script(script);
}

void kf_get_scripts(struct kf_control *control, struct kf_exchange *exchange)
{
    json_t *scripts = json_array();
    for (size_t i = 0; i < control->scripts.count; i++)
        json_array_append_new(scripts, remote_script_json(control, control->scripts.items[i]));
    kf_reply(exchange, KF_HTTP_OK, json_pack("{s:o}", "scripts", scripts));
}

static struct kf_remote_script *named_remote_script(const struct kf_control *control,
                                                    struct kf_exchange *exchange)
{
    int64_t id;
    struct kf_remote_script *script = kf_text_to_integer(exchange->names[0], 1, INT64_MAX, &id)
                                          ? find_remote_script(control, id)
                                          : NULL;
    if (!script)
        kf_reply_error(exchange, KF_HTTP_NOT_FOUND, "id", "there is no script %s",
                       exchange->names[0]);
    return script;
}

void kf_get_script(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_remote_script *script = named_remote_script(control, exchange);
    if (script)
        kf_reply(exchange, KF_HTTP_OK, remote_script_json(control, script));
}

void kf_await_script(struct kf_control *control, struct kf_exchange *exchange)
{
    const struct kf_remote_script *script = named_remote_script(control, exchange);
    if (!script || !kf_input_within(exchange, KF_DEFAULT_WAIT_MS))
        return;
    if (!is_running(script))
        kf_reply(exchange, KF_HTTP_OK, remote_script_json(control, script));
    else if (!kf_exchange_may_wait(exchange))
        kf_reply_error(exchange, KF_HTTP_TIMEOUT, "within", "the script %s is still running",
                       script->name);
}

void kf_delete_script(struct kf_control *control, struct kf_exchange *exchange)
{
    struct kf_remote_script *script = named_remote_script(control, exchange);
    if (!script)
        return;
    stop(script, KF_SCRIPT_STOPPED, NULL);
    kf_reply(exchange, KF_HTTP_OK, remote_script_json(control, script));
}

void kf_scripts_forget(struct kf_control *control, size_t most)
{
    size_t kept = 0;
    for (size_t i = 0; i < control->scripts.count; i++) {
        struct kf_remote_script *script = control->scripts.items[i];
        if (script->loaded || i + most >= control->scripts.count)
            control->scripts.items[kept++] = script;
        else
            free_remote_script(script);
    }
    control->scripts.count = kept;
}

void kf_scripts_free(struct kf_control *control)
{
    for (size_t i = 0; i < control->scripts.count; i++)
        free_remote_script(control->scripts.items[i]);
    free(control->scripts.items);
}
