/* A fault as the user spelled it. The command line, Lua and recordings share these keys. */
#ifndef KF_FAULT_RULE_H
#define KF_FAULT_RULE_H

#include <jansson.h>

#include "wire/assign.h"

/* In each of these, 0 means that the key was not given. */
enum kf_side { KF_ON_REQUEST = 1, KF_ON_RESPONSE };
enum kf_state { KF_STATE_STABLE = 1, KF_STATE_REBALANCING };
enum kf_drop { KF_DROP_STALL = 1, KF_DROP_CLOSE, KF_DROP_EMPTY };
enum kf_kill { KF_KILL_DISCONNECT = 1, KF_KILL_SILENCE, KF_KILL_EVICT };
#define KF_KILL_MODES "disconnect", "silence", "evict"
enum kf_cut { KF_CUT_REQUESTS = 1, KF_CUT_RESPONSES, KF_CUT_BOTH };
enum kf_signal { KF_SIGNAL_STOP = 1, KF_SIGNAL_CONT, KF_SIGNAL_TERM, KF_SIGNAL_KILL };
enum kf_direction { KF_DOWNSTREAM = 1, KF_UPSTREAM };
enum kf_toxic {
    KF_TOXIC_LATENCY = 1,
    KF_TOXIC_BANDWIDTH,
    KF_TOXIC_SLOW_CLOSE,
    KF_TOXIC_TIMEOUT,
    KF_TOXIC_RESET_PEER,
    KF_TOXIC_SLICER,
    KF_TOXIC_LIMIT_DATA,
};
#define KF_TOXIC_TYPES \
    "latency", "bandwidth", "slow_close", "timeout", "reset_peer", "slicer", "limit_data"

struct kf_setting {
    const struct kf_api *api;
    struct kf_path path;
};

/* A number that was not given is -1. Texts belong to `spelling`. */
struct kf_rule {
    json_t *spelling; /* the keys given, with their proper types */

    const char *api_names;
    bool apis[KF_API_COUNT];
    bool when;
    int on;    /* enum kf_side */
    int state; /* enum kf_state */
    const char *group, *member, *topic;
    int64_t partition, broker;

    int64_t after_ms, skip, every, times, duration_ms;
    double chance;
    bool optional;

    int64_t delay_ms, jitter_ms;
    bool hold, edit;
    int16_t error;
    int drop; /* enum kf_drop */
    const char *error_name;
    const char *set, *set_value;
    KF_VEC(struct kf_setting) settings;
    int kill; /* enum kf_kill */
    const char *reason;
    const char *rack, *client_rack;
    const char *outage; /* of `broker`, if that is given */
    int cut;            /* enum kf_cut */
    int signal;         /* enum kf_signal */
    bool of_coordinator;

    int64_t stop_broker, kill_broker;
    const char *move_leader, *add_partition; /* topics */
    int toxic;                               /* enum kf_toxic */
    int stream;                              /* enum kf_direction */
    int64_t rate, bytes, variation, pause_us;
};

/* Splits 'KEY=VALUE …' into an object of strings. NULL on error. */
json_t *kf_rule_split(const char *text, struct kf_error *error);
/*
 * Values may be strings or of their proper type. On failure there is nothing to free, and
 * `error->key` is the key at fault (NULL for an empty rule), valid as long as `keys`.
 */
KF_MUST_USE bool kf_rule_parse(const json_t *keys, struct kf_rule *rule, struct kf_error *error);
/* The last step of parsing, once each key has been read by itself. */
KF_MUST_USE bool kf_rule_complete(struct kf_rule *rule, struct kf_error *error);
void kf_rule_free(struct kf_rule *rule);

/* Whether it acts on single calls, and not on members, brokers or connections. */
bool kf_rule_is_for_calls(const struct kf_rule *rule);
/* The topic that it changes on the real brokers, or NULL. */
static inline const char *kf_rule_real_topic(const struct kf_rule *rule)
{
    return rule->move_leader ? rule->move_leader : rule->add_partition;
}

static inline bool kf_rule_is_for_real_brokers(const struct kf_rule *rule)
{
    return rule->stop_broker >= 0 || rule->kill_broker >= 0 || kf_rule_real_topic(rule);
}

/* Whether it changes the fields of the calls that it hits. */
bool kf_rule_edits(const struct kf_rule *rule);

/* Each with its key, and whether it applies to a `rule`. The first is what that chiefly does. */
#define KF_ACTIONS(X)                        \
    X(KF_ACTION_KILL, rule->kill)            \
    X(KF_ACTION_RACK, rule->rack)            \
    X(KF_ACTION_OUTAGE, rule->outage)        \
    X(KF_ACTION_SIGNAL, rule->signal)        \
    X(KF_ACTION_TOXIC, rule->toxic)          \
    X("stop_broker", rule->stop_broker >= 0) \
    X("kill_broker", rule->kill_broker >= 0) \
    X("move_leader", rule->move_leader)      \
    X("add_partition", rule->add_partition)  \
    X("drop", rule->drop)                    \
    X("error", rule->error_name)             \
    X("set", rule->set)                      \
    X("edit", rule->edit)                    \
    X("client_rack", rule->client_rack)      \
    X("hold", rule->hold)                    \
    X("delay", rule->delay_ms >= 0)          \
    X(KF_ACTION_COUNT, true)
#define KF_ONE_MORE(word, applies) +1 /* NOLINT(bugprone-macro-parentheses) */
enum { KF_ACTION_KINDS = 0 KF_ACTIONS(KF_ONE_MORE) };
extern const char *const KF_ACTION_WORDS[KF_ACTION_KINDS];
/* An index into those words. */
size_t kf_rule_action(const struct kf_rule *rule);
/* Splits a member of the form owner:TOPIC/PARTITION. The caller frees `*topic`. */
bool kf_rule_names_owner(const char *member, char **topic, int32_t *partition);

#endif
