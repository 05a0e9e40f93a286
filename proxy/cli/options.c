#include "cli/options.h"

#include <event2/util.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/duration.h"
#include "base/nearest.h"
#include "base/text.h"
#include "cli/check_options.h"
#include "cli/trial_options.h"
#include "event/event.h"
#include "wire/frame.h"

enum { KAFKA_PORT = 9092, MOST_LOCAL_BROKERS = 12, HELP_COLUMN = 40 };
enum {
    DEFAULT_MOST_HELD = 1 << 30,
    DEFAULT_MOST_CONNECTIONS = 16384,
    DEFAULT_HANDSHAKE_MS = 10000
};
/* Larger integers lose digits in many JSON readers. */
static const int64_t LARGEST_SEED = (INT64_C(1) << 53) - 1;

typedef bool reader(struct kf_options *options, const char *value, struct kf_error *error);

static bool read_count(const char *value, int64_t least, int64_t most, int64_t *count,
                       struct kf_error *error)
{
    return kf_text_to_integer(value, least, most, count) ||
           KF_FAIL(error, "\"%s\" is not a whole number from %" PRId64 " to %" PRId64, value, least,
                   most);
}

bool kf_options_add_bootstrap(struct kf_options *options, const char *list, struct kf_error *error)
{
    char *copy = kf_strdup(list);
    bool valid = true;
    for (char *rest = copy, *each; valid && (each = strsep(&rest, ","));) {
        struct kf_address address;
        if (each != copy && !*kf_text_trim(each))
            continue;
        valid = kf_address_parse(each, &address, error);
        if (valid && address.port == KF_NO_PORT)
            address.port = KAFKA_PORT;
        if (valid)
            KF_PUSH(&options->net.bootstrap, address);
    }
    free(copy);
    return valid;
}

static bool read_local_cluster(struct kf_options *options, const char *value,
                               struct kf_error *error)
{
    return read_count(value ? value : "1", 1, MOST_LOCAL_BROKERS, &options->local_brokers, error);
}

/* Reads LEFT or LEFT=RIGHT. Without a right side, `right` gets an empty host. */
static bool read_address_pair(const char *value, struct kf_address *left, struct kf_address *right,
                              struct kf_error *error)
{
    char *copy = kf_strdup(value);
    char *rest = copy;
    *right = (struct kf_address){.port = KF_NO_PORT};
    bool valid = kf_address_parse(strsep(&rest, "="), left, error);
    char *bracketed =
        rest && *rest != '[' && strchr(rest, ':') != strrchr(rest, ':') && !strstr(rest, "://")
            ? kf_format("[%s]", rest)
            : NULL;
    valid = valid && (!rest || kf_address_parse(bracketed ? bracketed : rest, right, error));
    free(bracketed);
    free(copy);
    return valid;
}

static bool read_listen(struct kf_options *options, const char *value, struct kf_error *error)
{
    struct kf_front front;
    struct kf_address advertised;
    if (!read_address_pair(value, &front.listen, &advertised, error))
        return false;
    if (front.listen.port == KF_NO_PORT || advertised.port != KF_NO_PORT)
        return KF_FAIL(error,
                       "write HOST:PORT or HOST:PORT=ADVERTISED_HOST, as in 0.0.0.0:19092=kafault");
    memcpy(front.advertised, advertised.host, sizeof front.advertised);
    KF_PUSH(&options->net.fronts, front);
    return true;
}

static bool read_dial(struct kf_options *options, const char *value, struct kf_error *error)
{
    struct kf_detour detour;
    if (!read_address_pair(value, &detour.advertised, &detour.actual, error))
        return false;
    if (!detour.actual.host[0])
        return KF_FAIL(error, "write ADVERTISED=ACTUAL, as in kafka:9092=127.0.0.1:29092");
    KF_PUSH(&options->net.detours, detour);
    return true;
}

static bool read_ports(struct kf_options *options, const char *value, struct kf_error *error)
{
    char *copy = kf_strdup(value);
    char *rest = copy;
    int64_t lowest;
    int64_t highest;
    bool valid = kf_text_to_integer(strsep(&rest, "-"), 1, UINT16_MAX, &lowest) &&
                 kf_text_to_integer(rest ? rest : copy, lowest, UINT16_MAX, &highest);
    free(copy);
    if (!valid)
        return KF_FAIL(error, "\"%s\" is not a range of ports like 19093-19099", value);
    options->net.lowest_port = (int)lowest;
    options->net.highest_port = (int)highest;
    return true;
}

static bool read_fault(struct kf_options *options, const char *value, struct kf_error *error)
{
    struct kf_rule rule;
    json_t *keys = kf_rule_split(value, error);
    bool valid =
        keys && (json_object_get(keys, "edit")
                     ? KF_FAIL(error, "edit takes a Lua function; here, use set=FIELD:VALUE")
                     : kf_rule_parse(keys, &rule, error));
    json_decref(keys);
    if (valid)
        KF_PUSH(&options->rules, rule);
    return valid;
}

static bool read_script(struct kf_options *options, const char *value, struct kf_error *error)
{
    if (options->script)
        return KF_FAIL(error, "a run has one script; it can require others");
    options->script = value;
    return true;
}

static bool read_argument(struct kf_options *options, const char *value, struct kf_error *error)
{
    size_t length = strcspn(value, "=");
    if (!length || !value[length])
        return KF_FAIL(error, "write KEY=VALUE, not \"%s\"", value);
    return json_object_setn_new(options->arguments, value, length,
                                json_string(value + length + 1)) == 0 ||
           KF_FAIL(error, "\"%s\" is not UTF-8", value);
}

static bool read_seed(struct kf_options *options, const char *value, struct kf_error *error)
{
    return read_count(value, 0, LARGEST_SEED, &options->seed, error);
}

static bool read_time(const char *value, int64_t *ms, struct kf_error *error)
{
    return kf_duration_parse(value, ms, error) &&
           (*ms > 0 || KF_FAIL(error, "it must be more than 0"));
}

static bool read_session_timeout(struct kf_options *options, const char *value,
                                 struct kf_error *error)
{
    return read_time(value, &options->net.session_timeout_ms, error);
}

static bool read_allow_from(struct kf_options *options, const char *value, struct kf_error *error)
{
    char *copy = kf_strdup(value);
    bool valid = true;
    for (char *rest = copy, *each; valid && (each = strsep(&rest, ","));) {
        struct kf_subnet subnet;
        valid = kf_subnet_parse(each, &subnet, error);
        if (valid)
            KF_PUSH(&options->net.allowed, subnet);
    }
    free(copy);
    return valid;
}

static bool read_size(const char *value, int64_t most, int64_t *bytes, struct kf_error *error)
{
    static const char *const units[][3] = {
        {"", "B", "B"}, {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
    char *unit;
    long long number = strtoll(value, &unit, 10);
    for (size_t power = 0; power < KF_COUNT(units); power++) {
        for (size_t i = 0; i < KF_COUNT(units[0]); i++) {
            if (strcasecmp(unit, units[power][i]) == 0 && number > 0 &&
                number <= most >> 10 * power) {
                *bytes = number << 10 * power;
                return true;
            }
        }
    }
    return KF_FAIL(error, "\"%s\" is not a size like 128MiB, of at most %" PRId64 " bytes", value,
                   most);
}

static bool read_max_frame(struct kf_options *options, const char *value, struct kf_error *error)
{
    return read_size(value, INT32_MAX, &options->net.largest_frame, error);
}

static bool read_record_limit(struct kf_options *options, const char *value, struct kf_error *error)
{
    return read_size(value, INT64_C(1) << 50, &options->record_limit, error) &&
           (options->record_limit >= 64 << 10 || KF_FAIL(error, "the least is 64KiB"));
}

static bool read_max_held(struct kf_options *options, const char *value, struct kf_error *error)
{
    return read_size(value, INT64_C(1) << 50, &options->net.most_held, error);
}

static bool read_max_connections(struct kf_options *options, const char *value,
                                 struct kf_error *error)
{
    return read_count(value, 1, INT32_MAX, &options->net.most_connections, error);
}

static bool read_handshake_timeout(struct kf_options *options, const char *value,
                                   struct kf_error *error)
{
    return read_time(value, &options->net.handshake_ms, error);
}

static bool read_instances(struct kf_options *options, const char *value, struct kf_error *error)
{
    return read_count(value, 1, KF_MOST_INSTANCES, &options->instances, error);
}

static bool read_format(struct kf_options *options, const char *value, struct kf_error *error)
{
    static const char *const names[] = {[KF_FORMAT_TEXT] = "text",
                                        [KF_FORMAT_JSON] = "json",
                                        [KF_FORMAT_HTML] = "html",
                                        [KF_FORMAT_JUNIT] = "junit"};
    int index = kf_choose(value, names, KF_COUNT(names), "format", error);
    options->has_format = true;
    options->format = index < 0 ? KF_FORMAT_TEXT : (enum kf_format)index;
    return index >= 0;
}

enum {
    RUNNERS = KF_COMMAND_RUN | KF_COMMAND_REPLAY | KF_COMMAND_EXPLORE,
    SERVERS = RUNNERS | KF_COMMAND_PROXY,
    /* The others write their own scripts, and explore its own files. */
    SCRIPTED = KF_COMMAND_RUN | KF_COMMAND_PROXY,
    RECORDERS = SCRIPTED | KF_COMMAND_REPLAY,
    READERS = KF_COMMAND_REPORT | KF_COMMAND_CHECK,
    JUDGES = SERVERS | READERS,
    EVERY_COMMAND = 0xffff,
};

/* Without a reader, a value is stored as text at `offset`, and a flag sets the bool there. */
struct option {
    const char *name;
    char letter;
    unsigned commands;
    const char *value; /* in brackets, if it is optional */
    reader *read;
    size_t offset;
    const char *help;
};

#define AT(field) NULL, offsetof(struct kf_options, field)
/* clang-format off */
static const struct option OPTIONS[] = {
    {"--bootstrap", 'b', SERVERS, "HOST:PORT[,...]", kf_options_add_bootstrap, 0, "the real cluster"},
    {"--local-cluster", 0, SERVERS, "[=N]", read_local_cluster, 0,
     "instead, start N throwaway Kafka brokers (default 1)"},
    {"--listen", 'l', SERVERS, "HOST:PORT[=HOST]", read_listen, 0,
     "where clients bootstrap, and the host they are told; repeatable"},
    {"--ports", 0, SERVERS, "LOW-HIGH", read_ports, 0, "ports for brokers (default: any free)"},
    {"--dial", 0, SERVERS, "ADVERTISED=ACTUAL", read_dial, 0,
     "reach a broker at another address; repeatable"},
    {"--ready-file", 0, RECORDERS, "FILE", AT(ready_file), "written, as JSON, once serving"},
    {"--record", 'r', RECORDERS | KF_COMMAND_DEMO, "FILE", AT(record), "write the recording"},
    {"--record-dir", 0, KF_COMMAND_PROXY, "DIR", AT(record_dir), "record there in pieces, dropping the oldest"},
    {"--record-limit", 0, KF_COMMAND_PROXY, "SIZE", read_record_limit, 0, "for all pieces (default: 1GiB)"},
    {"--force", 0, RECORDERS | KF_COMMAND_DEMO, NULL, AT(force), "overwrite an existing recording"},
    {"--report", 0, RECORDERS, "FILE", AT(report), "write the JSON report at the end"},
    {"--html", 0, RECORDERS | KF_COMMAND_DEMO, "FILE", AT(html), "write the HTML report at the end"},
    {"--junit", 0, RECORDERS | KF_COMMAND_CHECK, "FILE", AT(junit), "write the verdict as JUnit XML"},
    {"--fault", 'f', SCRIPTED, "'KEY=VALUE ...'", read_fault, 0, "arm a rule; repeatable"},
    {"--script", 's', SCRIPTED, "FILE|NAME", read_script, 0, "run a Lua file or a scenario"},
    {"--arg", 'a', RECORDERS, "KEY=VALUE", read_argument, 0, "an argument for the script; repeatable"},
    {"--trust-script", 0, SCRIPTED, NULL, AT(trust_script),
     "let the script use files, processes and native modules"},
    {"--seed", 0, SERVERS, "N", read_seed, 0, "seeds all chance (default: random)"},
    {"--session-timeout", 0, SERVERS, "TIME", read_session_timeout, 0,
     "shorten classic session timeouts on the wire"},
    {"--fresh-groups", 0, RECORDERS, NULL, AT(fresh_groups),
     "give groups new ids on the brokers' side"},
    {"--repeat", 0, KF_COMMAND_RUN | KF_COMMAND_REPLAY, "N", kf_read_repeat, 0,
     "run N times, and count the failures"},
    {"--emit", 0, KF_COMMAND_REPLAY, NULL, AT(replay.emit), "only print it as a Lua script"},
    {"--from", 0, KF_COMMAND_REPLAY, "TIME|DATE", kf_read_from, 0,
     "begin here, as in 90s or 2026-03-01T14:05:00Z"},
    {"--to", 0, KF_COMMAND_REPLAY, "TIME|DATE", kf_read_to, 0, "end here"},
    {"--group", 0, KF_COMMAND_REPLAY | KF_COMMAND_EXPLORE, "ID", AT(group),
     "the group, if there are several"},
    {"--out", 0, KF_COMMAND_EXPLORE, "DIR", AT(explore.directory),
     "where failures go (default: kafault-explore)"},
    {"--runs", 0, KF_COMMAND_EXPLORE, "N", kf_read_runs, 0, "try N schedules (default: 100)"},
    {"--for", 0, KF_COMMAND_EXPLORE, "TIME", kf_read_for, 0, "or begin none after this long"},
    {"--failures", 0, KF_COMMAND_EXPLORE, "N", kf_read_failures, 0, "stop once N are confirmed"},
    {"--jobs", 'j', KF_COMMAND_EXPLORE, "N", kf_read_jobs, 0, "runs at a time (default: 1)"},
    {"--shard", 0, KF_COMMAND_EXPLORE, "I/N", kf_read_shard, 0, "search part I of N, from 0"},
    {"--linger", 0, KF_COMMAND_EXPLORE, "TIME", kf_read_linger, 0,
     "how long a run goes on after its faults (default: --settle)"},
    {"--instances", 0, RUNNERS, "N", read_instances, 0, "run N copies of the command"},
    {"--stop-after-script", 0, KF_COMMAND_RUN, NULL, AT(stop_after_script),
     "end the command once the script is done"},
    {"--strict", 0, JUDGES, NULL, kf_read_strict, 0, "fail on the checks that would only warn"},
    {"--check", 0, JUDGES, "NAME[,...]", kf_read_check, 0, "this check must run and pass; repeatable"},
    {"--no-check", 0, JUDGES, "NAME[,...]", kf_read_no_check, 0, "turn this check off; repeatable"},
    {"--max-rebalances", 0, JUDGES, "N", kf_read_max_rebalances, 0, "fail if a group has more"},
    {"--max-pause", 0, JUDGES, "TIME", kf_read_max_pause, 0, "fail if a partition stands still longer"},
    {"--settle", 0, JUDGES, "TIME", kf_read_settle, 0, "how long a member has to react (default: 10s)"},
    {"--tls-cert", 0, SERVERS, "FILE", AT(net.tls.clients.certificate),
     "serve TLS with this PEM chain or PKCS#12 store"},
    {"--tls-key", 0, SERVERS, "FILE", AT(net.tls.clients.key), "its key, if in another file"},
    {"--tls-password-file", 0, SERVERS, "FILE", AT(net.tls.clients.password_file),
     "its password; or set KAFAULT_TLS_PASSWORD"},
    {"--tls-client-ca", 0, SERVERS, "FILE", AT(net.tls.clients.authorities),
     "demand client certificates from these CAs"},
    {"--tls-client-ca-password-file", 0, SERVERS, "FILE",
     AT(net.tls.clients.authorities_password_file), "that store's password, if it has its own"},
    {"--upstream-tls", 0, SERVERS, NULL, AT(net.tls.upstream_tls),
     "use TLS to the brokers, and verify them"},
    {"--upstream-ca", 0, SERVERS, "FILE", AT(net.tls.upstream.authorities),
     "trust these CAs instead of the system's"},
    {"--upstream-ca-password-file", 0, SERVERS, "FILE",
     AT(net.tls.upstream.authorities_password_file), "that store's password, if it has its own"},
    {"--upstream-cert", 0, SERVERS, "FILE", AT(net.tls.upstream.certificate),
     "the client certificate to show the brokers"},
    {"--upstream-key", 0, SERVERS, "FILE", AT(net.tls.upstream.key), "its key, if in another file"},
    {"--upstream-password-file", 0, SERVERS, "FILE", AT(net.tls.upstream.password_file),
     "its password; or set KAFAULT_UPSTREAM_PASSWORD"},
    {"--upstream-insecure", 0, SERVERS, NULL, AT(net.tls.upstream_insecure),
     "use TLS to the brokers, and do not verify them"},
    {"--allow-from", 0, SERVERS, "CIDR[,...]", read_allow_from, 0,
     "accept clients from these addresses only; repeatable"},
    {"--max-frame", 0, SERVERS, "SIZE", read_max_frame, 0, "the largest message (default: 128MiB)"},
    {"--max-held", 0, SERVERS, "SIZE", read_max_held, 0,
     "bytes waiting in all connections (default: 1GiB)"},
    {"--max-connections", 0, SERVERS, "N", read_max_connections, 0, "(default: 16384)"},
    {"--handshake-timeout", 0, SERVERS, "TIME", read_handshake_timeout, 0, "for TLS (default: 10s)"},
    {"--compare", 0, KF_COMMAND_REPORT, NULL, AT(compare), "set separate runs side by side"},
    {"--format", 0, READERS, "text|json|html|junit", read_format, 0,
     "(default: by the output's extension, else text)"},
    {"--output", 'o', READERS, "FILE", AT(output), "(default: standard output)"},
    {"--help", 'h', EVERY_COMMAND, NULL, AT(help), "show this"},
};
/* clang-format on */

/* Sets `attached` to a value that is part of the argument itself, or NULL. */
static const struct option *find_option(const struct kf_options *options, const char *argument,
                                        const char **attached, struct kf_error *error)
{
    bool is_long = argument[1] == '-';
    size_t length = is_long ? strcspn(argument, "=") : 2;
    char *name = kf_format("%.*s", (int)length, argument);
    struct kf_nearest nearest = {.typed = is_long ? name : argument};
    const struct option *found = NULL;
    *attached = argument[length] ? argument + length + (argument[length] == '=') : NULL;
    for (const struct option *option = OPTIONS; option < OPTIONS + KF_COUNT(OPTIONS); option++) {
        if (is_long ? strcmp(option->name, name) == 0 : option->letter == argument[1])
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

/* Advances `*arguments` past what it uses. */
static bool read_option(struct kf_options *options, char ***arguments, struct kf_error *error)
{
    const char *value;
    const struct option *option = find_option(options, *(*arguments)++, &value, error);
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

    if (option->read)
        return option->read(options, value, error) ||
               KF_FAIL(error, "%s: %s", option->name, error->message);
    if (option->value)
        *(const char **)((char *)options + option->offset) = value;
    else
        *(bool *)((char *)options + option->offset) = true;
    return true;
}

static bool check_server(struct kf_options *options, struct kf_error *error)
{
    bool runs = (unsigned)options->command & RUNNERS;
    if (options->command == KF_COMMAND_REPLAY && !options->replay.recordings.count)
        return KF_FAIL(error, "name a recording, as in: kafault replay run.jsonl -b HOST -- ./app");
    if (options->replay.emit)
        return true;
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
    return options->net.fronts.count ||
           read_listen(options, runs ? "127.0.0.1:0" : "127.0.0.1:19092", error);
}

bool kf_options_parse(struct kf_options *options, char **arguments, struct kf_error *error)
{
    options->arguments = json_object();
    options->checks = json_object();
    options->seed = -1;
    options->instances = options->command != KF_COMMAND_REPLAY;
    options->record_limit = 1 << 30;
    options->replay.from_ms = options->replay.to_ms = KF_UNKNOWN;
    options->net.largest_frame = KF_DEFAULT_LARGEST_FRAME;
    options->net.most_held = DEFAULT_MOST_HELD;
    options->net.most_connections = DEFAULT_MOST_CONNECTIONS;
    options->net.handshake_ms = DEFAULT_HANDSHAKE_MS;
    bool takes_options = true;
    while (*arguments) {
        if (takes_options && strcmp(*arguments, "--") == 0) {
            takes_options = false;
            arguments++;
        } else if (takes_options && (*arguments)[0] == '-' && (*arguments)[1]) {
            if (!read_option(options, &arguments, error))
                return false;
        } else if (takes_options && options->command == KF_COMMAND_REPLAY) {
            KF_PUSH(&options->replay.recordings, *arguments++);
        } else {
            KF_PUSH(&options->operands, *arguments++);
            takes_options &= !((unsigned)options->command & RUNNERS);
        }
    }
    KF_PUSH(&options->operands, NULL);
    options->operands.count--;
    return options->help || !((unsigned)options->command & SERVERS) || check_server(options, error);
}

void kf_options_draw_seed(struct kf_options *options)
{
    uint32_t bits;
    evutil_secure_rng_get_bytes(&bits, sizeof bits);
    if (options->seed < 0)
        options->seed = bits % 1000000;
}

json_t *kf_options_json(const struct kf_options *options)
{
    return kf_must(json_pack("{s:s, s:I, s:I, s:I, s:b, s:O, s:O}", "command",
                             options->command_name, "seed", (json_int_t)options->seed,
                             "session_timeout_ms", (json_int_t)options->net.session_timeout_ms,
                             "instances", (json_int_t)options->instances, "stop_after_script",
                             options->stop_after_script, "arguments", options->arguments, "checks",
                             options->checks));
}

void kf_options_describe(enum kf_command command, FILE *out)
{
    for (const struct option *option = OPTIONS; option < OPTIONS + KF_COUNT(OPTIONS); option++) {
        if (!(option->commands & command))
            continue;
        const char *value = option->value ? option->value : "";
        int width =
            option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "      ");
        width += fprintf(out, "%s%s%s", option->name, *value && *value != '[' ? " " : "", value);
        fprintf(out, "%*s %s\n", KF_MAX(HELP_COLUMN - width, 0), "", option->help);
    }
}

void kf_options_free(struct kf_options *options)
{
    for (size_t i = 0; i < options->rules.count; i++)
        kf_rule_free(&options->rules.items[i]);
    free(options->rules.items);
    free(options->operands.items);
    free(options->replay.recordings.items);
    free(options->net.bootstrap.items);
    free(options->net.fronts.items);
    free(options->net.detours.items);
    free(options->net.allowed.items);
    json_decref(options->arguments);
    json_decref(options->checks);
}
