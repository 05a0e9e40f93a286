#include "ctl/verbs.h"

#include <ctype.h>
#include <event2/http.h>
#include <stdlib.h>

#include "base/nearest.h"
#include "base/text.h"
#include "fault/rule.h"

/* clang-format off */
const struct kf_verb KF_VERBS[] = {
    {"groups", "[GROUP]", "GET", "/v1/groups/*", KF_TABLE_OF_GROUPS, KF_TO_ALL_THAT_KNOW,
     "show members and their partitions"},
    {"watch", "[GROUP]", "GET", "/v1/groups/*", KF_TABLE_OF_GROUPS, KF_WATCHES, "show them live"},
    {"await", "GROUP", "GET", "/v1/groups/*/await", KF_TABLE_OF_GROUPS, KF_AWAITS_GROUP,
     "wait until it is stable; members= within= cursor= calm= fetching="},
    {"await-commit", "GROUP", "GET", "/v1/groups/*/await-commit", KF_TABLE_OF_GROUPS, KF_TO_ONE,
     "wait until it commits an offset; topic= partition= offset= within="},
    {"await-caught-up", "GROUP", "GET", "/v1/groups/*/await-caught-up", KF_TABLE_OF_GROUPS, KF_TO_ONE,
     "wait until it has committed all that is there now; within="},
    {"kill", "GROUP MEMBER", "POST", "/v1/groups/*/kill", KF_TABLE_OF_RULES, KF_TO_MEMBERS_PROXY,
     "MEMBER may be leader or owner:TOPIC/N; mode= duration= ttl="},
    {"revive", "GROUP [MEMBER]", "POST", "/v1/groups/*/revive", KF_TABLE_OF_UNDONE, KF_TO_ALL_THAT_KNOW,
     "undo one kill, or all of the group's"},
    {"arm", "", "POST", "/v1/rules", KF_TABLE_OF_RULES, KF_TO_ALL,
     "arm a rule, with the keys of --fault; ttl= scope="},
    {"rules", "[ID]", "GET", "/v1/rules/*", KF_TABLE_OF_RULES, KF_TO_ONE, "show faults and their hits"},
    {"await-hit", "ID", "GET", "/v1/rules/*/await", KF_TABLE_OF_RULES, KF_TO_ONE,
     "wait until it fires; hits= within="},
    {"release", "ID", "POST", "/v1/rules/*/release", KF_TABLE_OF_RULES, KF_TO_ONE,
     "let go of what a hold holds"},
    {"disarm", "ID", "DELETE", "/v1/rules/*", KF_TABLE_OF_RULES, KF_TO_ONE, "undo a fault"},
    {"rack", "BROKER RACK", "PUT", "/v1/racks/*", KF_TABLE_OF_RULES, KF_TO_ALL,
     "show a broker in another rack; duration= ttl="},
    {"unrack", "BROKER", "DELETE", "/v1/racks/*", KF_TABLE_OF_UNDONE, KF_TO_ALL, "show its own again"},
    {"start", "SCENARIO", "POST", "/v1/scripts", KF_TABLE_OF_SCRIPTS, KF_STARTS_SCRIPT,
     "start a scenario or a Lua file, with -a KEY=VALUE; ttl= scope="},
    {"scripts", "[ID]", "GET", "/v1/scripts/*", KF_TABLE_OF_SCRIPTS, KF_TO_ONE, "show their results"},
    {"await-script", "ID", "GET", "/v1/scripts/*/await", KF_TABLE_OF_SCRIPTS, KF_AWAITS_SCRIPT,
     "wait for its result, and exit with that; within="},
    {"stop", "ID", "DELETE", "/v1/scripts/*", KF_TABLE_OF_SCRIPTS, KF_TO_ONE,
     "stop a script, and undo its faults"},
    {"open", "GROUPS...", "POST", "/v1/scopes", KF_TABLE_OF_SCOPES, KF_TO_ONE,
     "open a scope; name= ttl= strict= check= max_pause= and the like"},
    {"scopes", "", "GET", "/v1/scopes", KF_TABLE_OF_SCOPES, KF_TO_ALL, "show those that are open"},
    {"close", "ID", "DELETE", "/v1/scopes/*", KF_NO_TABLE, KF_CLOSES_SCOPE,
     "undo its faults, print its report, and exit with its verdict"},
    {"addresses", "", "GET", "/v1/advertise", KF_TABLE_OF_ADDRESSES, KF_TO_ALL,
     "show what clients are told; listener="},
    {"advertise", "HOST", "PUT", "/v1/advertise", KF_TABLE_OF_ADDRESSES, KF_TO_ONE,
     "tell clients this host; OWN_PORT=TOLD_PORT listener="},
    {"report", "", "GET", "/v1/report", KF_NO_TABLE, KF_REPORTS, "the report so far; cursor= scope="},
    {"events", "", "GET", "/v1/events", KF_NO_TABLE, KF_STREAMS, "print events as they come; types="},
    {"dump", "", "GET", "/v1/pieces", KF_NO_TABLE, KF_DUMPS,
     "fetch the flight recorders' pieces into the directory -o; --last"},
    {"reset", "", "POST", "/v1/reset", KF_TABLE_OF_UNDONE, KF_TO_ALL, "undo every fault, and stop every script"},
    {"health", "", "GET", "/healthz", KF_TABLE_OF_HEALTH, KF_TO_ALL, "whether the proxies serve"},
    {"metrics", "", "GET", "/metrics", KF_NO_TABLE, KF_TO_ALL, "print the Prometheus metrics"},
};
/* clang-format on */
const size_t KF_VERB_COUNT = KF_COUNT(KF_VERBS);

static const struct kf_verb *find_verb(const char *name, struct kf_error *error)
{
    const char *names[KF_COUNT(KF_VERBS)];
    for (size_t i = 0; i < KF_VERB_COUNT; i++)
        names[i] = KF_VERBS[i].name;
    int index = kf_choose(name, names, KF_VERB_COUNT, "verb", error);
    return index < 0 ? NULL : &KF_VERBS[index];
}

static bool read_field(struct kf_ctl_call *call, const char *word, struct kf_error *error)
{
    size_t length = strcspn(word, "=");
    if (!length || !word[length])
        return KF_FAIL(error, "\"%s\" is not KEY=VALUE; write: kafault ctl %s %s [KEY=VALUE...]",
                       word, call->verb->name, call->verb->operands);
    json_t *into = call->fields;
    if (strspn(word, "0123456789") == length) {
        if (!json_object_get(into, "ports"))
            json_object_set_new(into, "ports", json_object());
        into = json_object_get(into, "ports");
    }
    size_t before = json_object_size(into);
    kf_json_set_part(into, word, length, json_string(word + length + 1));
    return json_object_size(into) > before ||
           KF_FAIL(error, "%.*s is given twice", (int)length, word);
}

/* One word may hold several fields, as it does after --fault. */
static bool read_fields(struct kf_ctl_call *call, const char *word, struct kf_error *error)
{
    if (strcmp(call->verb->name, "arm") != 0)
        return read_field(call, word, error);
    json_t *keys = kf_rule_split(word, error);
    return keys && json_object_update_new(call->fields, keys) == 0;
}

static void set_operand(struct kf_ctl_call *call, const char *name, const char *word)
{
    char *key = kf_format("%.*s", (int)strcspn(name, " ]."), name);
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!strstr(name, "..."))
        json_object_set_new(call->fields, key, json_string(word));
    else if (json_array_append_new(json_object_get(call->fields, key), json_string(word)) != 0)
        json_object_set_new(call->fields, key, json_pack("[s]", word));
    free(key);
}

/* A group's id may end in "=", as base64 does. */
static bool is_field(const char *word)
{
    const char *equals = strchr(word, '=');
    return equals && equals[strspn(equals, "=")];
}

/* Returns how many words it took, or -1. */
static int read_operands(struct kf_ctl_call *call, char *const *words, size_t count)
{
    size_t taken = 0;
    for (const char *name = call->verb->operands; *(name += strspn(name, " "));) {
        bool is_optional = *name == '[' || (taken && strstr(name, "..."));
        if (taken == count || (is_optional && !strstr(name, "[GROUP]") && is_field(words[taken])))
            return is_optional ? (int)taken : -1;
        if (!taken)
            call->subject = words[0];
        if (taken || !strchr(call->verb->path, '*'))
            set_operand(call, name + (*name == '['), words[taken]);
        taken++;
        name += strstr(name, "...") ? 0 : strcspn(name, " ");
    }
    return (int)taken;
}

bool kf_ctl_call_read(struct kf_ctl_call *call, char *const *words, size_t count,
                      struct kf_error *error)
{
    *call = (struct kf_ctl_call){.fields = json_object()};
    if (!count)
        return KF_FAIL(error, "name a verb, as in: kafault ctl groups; --help lists them");
    for (size_t i = 0; i < count; i++)
        if (!kf_text_is_clean((struct kf_bytes){(const uint8_t *)words[i], strlen(words[i])}))
            return KF_FAIL(error, "\"%s\" is not UTF-8", words[i]);
    const struct kf_verb *verb = call->verb = find_verb(words[0], error);
    if (!verb)
        return false;
    int taken = read_operands(call, words + 1, count - 1);
    if (taken < 0)
        return KF_FAIL(error, "write: kafault ctl %s %s", verb->name, verb->operands);
    const char *slot = strstr(verb->path, "/*");
    kf_buffer_add(&call->path, verb->path, slot ? (size_t)(slot - verb->path) : strlen(verb->path));
    if (slot && call->subject)
        kf_path_add(&call->path, call->subject);
    kf_buffer_puts(&call->path, slot ? slot + strlen("/*") : "");
    for (size_t i = 1 + (size_t)taken; i < count; i++)
        if (!read_fields(call, words[i], error))
            return false;
    return true;
}

struct kf_ctl_request kf_ctl_call_request(struct kf_ctl_call *call)
{
    const char *method = call->verb->method;
    if (*method == 'P')
        return (struct kf_ctl_request){method, kf_buffer_text(&call->path), call->fields};
    const char *key;
    json_t *value;
    const char *separator = "?";
    json_object_foreach (call->fields, key, value) {
        char *name = kf_must(evhttp_uriencode(key, -1, false));
        char *text = kf_must(
            evhttp_uriencode(json_is_string(value) ? json_string_value(value) : "", -1, false));
        kf_buffer_printf(&call->path, "%s%s=%s", separator, name, text);
        separator = "&";
        free(name);
        free(text);
    }
    return (struct kf_ctl_request){method, kf_buffer_text(&call->path)};
}

void kf_ctl_call_free(struct kf_ctl_call *call)
{
    kf_buffer_free(&call->path);
    json_decref(call->fields);
}

void kf_verbs_describe(FILE *out)
{
    enum { COLUMN = 25 };
    for (const struct kf_verb *verb = KF_VERBS; verb < KF_VERBS + KF_VERB_COUNT; verb++) {
        int width = fprintf(out, "  %s %s", verb->name, verb->operands);
        fprintf(out, "%*s %s\n", KF_MAX(COLUMN - width, 0), "", verb->summary);
    }
    fputc('\n', out);
}
