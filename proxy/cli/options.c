#include "cli/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/nearest.h"
#include "base/text.h"
#include "cli/command_config.h"
#include "cli/net_options.h"
#include "cli/option_table.h"
#include "cli/option_values.h"
#include "event/event.h"
#include "wire/frame.h"
#include "workload/spec.h"

enum {
    HELP_COLUMN = 40,
    DEFAULT_MOST_HELD = 1 << 30,
    DEFAULT_MOST_CONNECTIONS = 16384,
    DEFAULT_HANDSHAKE_MS = 10000,
    DEFAULT_TTL_MS = 10 * 60 * 1000,
    DEFAULT_RECORD_LIMIT = 1 << 30,
    DEFAULT_HISTORY = 1000,
};

/* Sets `attached` to a value that is part of the argument itself, or NULL. */
static const struct kf_option *find_option(const struct kf_options *options, const char *argument,
                                           const char **attached, struct kf_error *error)
{
    bool is_long = argument[1] == '-';
    size_t length = is_long ? strcspn(argument, "=") : 2;
    char *name = kf_format("%.*s", (int)length, argument);
    struct kf_nearest nearest = {.typed = is_long ? name : argument};
    const struct kf_option *found = NULL;
    *attached = argument[length] ? argument + length + (argument[length] == '=') : NULL;
    for (const struct kf_option *option = KF_OPTIONS; option < KF_OPTIONS + KF_OPTION_COUNT;
         option++) {
        /* Two commands may each have their own option of one name. */
        if ((is_long ? strcmp(option->name, name) == 0 : option->letter == argument[1]) &&
            !(found && found->commands & options->command))
            found = option;
        if (option->commands & options->command)
            kf_nearest_offer(&nearest, option->name);
    }
    if (!found)
        kf_nearest_explain(&nearest, "option", error);
    else if (!(found->commands & options->command))
        kf_error_set(error, "%s is not an option of \"kafault %s\"", found->name,
                     options->command_name);
    free(name);
    return found && (found->commands & options->command) ? found : NULL;
}

static bool is_number(const char *text)
{
    return text && *text && !text[strspn(text, "0123456789")];
}

/* `source` is for messages. */
static bool apply(struct kf_options *options, const struct kf_option *option, const char *value,
                  const char *source, struct kf_error *error)
{
    if (option->read)
        return option->read(options, value, error) ||
               KF_FAIL(error, "%s: %s", source, error->message);
    if (option->value)
        *(const char **)((char *)options + option->offset) = value;
    else
        *(bool *)((char *)options + option->offset) = true;
    return true;
}

/* An option that can be repeated takes a value from each line. */
static bool apply_variable(struct kf_options *options, const struct kf_option *option,
                           const char *variable, char *text, struct kf_error *error)
{
    static const char *const words[] = {"false", "0", "no", "off", "true", "1", "yes", "on"};
    for (size_t i = 0; i < KF_COUNT(words) && (!option->value || option->value[0] == '['); i++)
        if (strcasecmp(text, words[i]) == 0)
            return i < KF_COUNT(words) / 2 || apply(options, option, NULL, variable, error);
    if (!option->value)
        return KF_FAIL(error, "%s: \"%s\" is neither true nor false", variable, text);
    for (char *line; (line = strsep(&text, "\n"));)
        if (*(line = kf_text_trim(line)) && !apply(options, option, line, variable, error))
            return false;
    return true;
}

/* --max-pause comes from KAFAULT_MAX_PAUSE, unless the command line gives it. */
static bool inherit(struct kf_options *options, const bool *is_given, struct kf_error *error)
{
    bool has_cluster = options->net.bootstrap.count || options->local_brokers;
    bool valid = true;
    for (size_t i = 0; valid && i < KF_OPTION_COUNT; i++) {
        const struct kf_option *option = &KF_OPTIONS[i];
        bool names_cluster =
            option->read == kf_options_add_bootstrap || option->read == kf_read_local_cluster;
        if (is_given[i] || !(option->commands & options->command) || (names_cluster && has_cluster))
            continue;
        char *variable = kf_format("KAFAULT_%s", option->name + strlen("--"));
        for (char *at = variable; *at; at++)
            *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
        char *text = kf_strdup(getenv(variable));
        if (text)
            KF_PUSH(&options->owned_values, text);
        valid = !text || !*(text = kf_text_trim(text)) ||
                apply_variable(options, option, variable, text, error);
        free(variable);
    }
    return valid;
}

/* The shell splits "a, b" into two arguments. Advances `*arguments` past the rest of the list. */
static const char *rejoin_list(struct kf_options *options, const char *value, char ***arguments)
{
    while (*value && value[strlen(value) - 1] == ',' && **arguments && ***arguments != '-') {
        char *longer = kf_format("%s%s", value, *(*arguments)++);
        KF_PUSH(&options->owned_values, longer);
        value = longer;
    }
    return value;
}

/* Advances `*arguments` past what it uses. */
static bool read_option(struct kf_options *options, char ***arguments, bool *is_given,
                        struct kf_error *error)
{
    const char *value;
    const struct kf_option *option = find_option(options, *(*arguments)++, &value, error);
    if (!option)
        return false;
    const char *next = **arguments;
    bool optional = option->value && option->value[0] == '[';
    if (!option->value && value)
        return KF_FAIL(error, "%s takes no value", option->name);
    if (option->value && !value &&
        (optional ? is_number(next) : next && strncmp(next, "--", 2) != 0))
        value = *(*arguments)++;
    if (option->value && !value && !optional)
        return KF_FAIL(error, "%s needs a value: %s", option->name, option->value);
    if (value && strstr(option->value, "[,...]"))
        value = rejoin_list(options, value, arguments);
    is_given[option - KF_OPTIONS] = true;
    return apply(options, option, value, option->name, error);
}

static bool check_control(struct kf_options *options, struct kf_error *error)
{
    const struct kf_control_options *control = &options->control;
    if (!control->address.host[0] &&
        (control->no_auth || control->tls.certificate || control->hosts))
        return KF_FAIL(error, "the --control-... options need --control HOST:PORT");
    /* Whoever is told a name for the brokers will use it for the control port too. */
    for (size_t i = 0; i < options->net.frontends.count; i++)
        if (options->net.frontends.items[i].advertised[0] &&
            !kf_add_text(&options->control.hosts, options->net.frontends.items[i].advertised,
                         error))
            return false;
    return true;
}

static bool check_server(struct kf_options *options, struct kf_error *error)
{
    bool runs = (unsigned)options->command & KF_RUNNERS;
    if (options->command == KF_COMMAND_REPLAY && !options->replay.recordings.count)
        return KF_FAIL(error, "name a recording, as in: kafault replay run.jsonl -b HOST -- ./app");
    if (options->replay.emit)
        return true;
    if (!check_control(options, error) ||
        (options->workload && options->command != KF_COMMAND_REPLAY &&
         !kf_spec_check(options->workload, error)) ||
        (options->command_config && !kf_apply_command_config(options, error)))
        return false;
    if (!options->net.bootstrap.count && !options->local_brokers)
        return KF_FAIL(
            error, "name a cluster with --bootstrap HOST:PORT, or start one with --local-cluster");
    if (options->net.bootstrap.count && options->local_brokers)
        return KF_FAIL(error, "--bootstrap and --local-cluster exclude each other");
    if (!options->script && options->command != KF_COMMAND_REPLAY &&
        (options->stop_after_script || json_object_size(options->arguments)))
        return KF_FAIL(error, "%s needs --script",
                       options->stop_after_script ? "--stop-after-script" : "--arg");
    if (runs && !options->operands.count)
        return KF_FAIL(error,
                       "name the command to run after --, as in: kafault %s ... -- ./my-tests",
                       options->command_name);
    if (!runs && options->operands.count)
        return KF_FAIL(
            error, "\"kafault proxy\" runs no command, and was given \"%s\"; see \"kafault run\"",
            options->operands.items[0]);
    return options->net.frontends.count ||
           kf_read_listen(options, runs ? "127.0.0.1:0" : "127.0.0.1:19092", error);
}

static void set_defaults(struct kf_options *options)
{
    options->arguments = json_object();

    options->seed = -1;
    options->instances = options->command != KF_COMMAND_REPLAY;
    options->net.largest_frame = KF_DEFAULT_LARGEST_FRAME;
    options->net.most_held = DEFAULT_MOST_HELD;
    options->net.most_connections = DEFAULT_MOST_CONNECTIONS;
    options->net.handshake_ms = DEFAULT_HANDSHAKE_MS;
    options->control.ttl_ms = DEFAULT_TTL_MS;
    options->history = DEFAULT_HISTORY;
    options->record_limit = DEFAULT_RECORD_LIMIT;
}

static bool read_arguments(struct kf_options *options, char **arguments, bool *is_given,
                           struct kf_error *error)
{
    bool takes_options = true;
    bool is_valid = true;
    struct kf_error later;
    while (*arguments) {
        if (takes_options && strcmp(*arguments, "--") == 0) {
            takes_options = false;
            arguments++;
        } else if (takes_options && (*arguments)[0] == '-' && (*arguments)[1]) {
            /* It goes on after an error, to learn which reports must tell of that. */
            is_valid &= read_option(options, &arguments, is_given, is_valid ? error : &later);
        } else if (takes_options && options->command == KF_COMMAND_REPLAY) {
            KF_PUSH(&options->replay.recordings, *arguments++);
        } else {
            KF_PUSH(&options->operands, *arguments++);
            takes_options &= !((unsigned)options->command & KF_RUNNERS);
        }
    }
    KF_PUSH(&options->operands, NULL);
    options->operands.count--;
    return is_valid;
}

bool kf_options_parse(struct kf_options *options, char **arguments, struct kf_error *error)
{
    set_defaults(options);
    bool *is_given = kf_alloc(KF_OPTION_COUNT * sizeof *is_given);
    bool is_read = read_arguments(options, arguments, is_given, error) &&
                   (options->help || inherit(options, is_given, error));
    free(is_given);
    return is_read && (options->help || !((unsigned)options->command & KF_SERVERS) ||
                       check_server(options, error));
}

void kf_options_describe(enum kf_command command, FILE *out)
{
    for (const struct kf_option *option = KF_OPTIONS; option < KF_OPTIONS + KF_OPTION_COUNT;
         option++) {
        if (!(option->commands & command))
            continue;
        const char *value = option->value ? option->value : "";
        int width =
            option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
        width += fprintf(out, "%s%s%s", option->name, *value && *value != '[' ? " " : "", value);
        fprintf(out, "%*s %s\n", KF_MAX(HELP_COLUMN - width, 1), "", option->help);
    }
}
