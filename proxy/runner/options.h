/* All that a command was asked to do. cli/ fills it in. */
#ifndef KF_RUNNER_OPTIONS_H
#define KF_RUNNER_OPTIONS_H

#include "check/kinds.h"
#include "fault/rule.h"
#include "http/options.h"
#include "process/local_cluster.h"
#include "recording/moment.h"
#include "relay/options.h"
#include "report/format.h"

/* Bits, so that an option can list the commands that take it. */
enum kf_command {
    KF_COMMAND_RUN = 1 << 0,
    KF_COMMAND_PROXY = 1 << 1,
    KF_COMMAND_REPORT = 1 << 2,
    KF_COMMAND_SCENARIOS = 1 << 3,
    KF_COMMAND_DEMO = 1 << 4,
    KF_COMMAND_CHECK = 1 << 5,
    KF_COMMAND_CTL = 1 << 6,
    KF_COMMAND_REPLAY = 1 << 7,
    KF_COMMAND_EXPLORE = 1 << 8,
    KF_COMMAND_IMPORT = 1 << 9,
};

enum { KF_MOST_INSTANCES = 1000 };

struct kf_replay_options {
    KF_VEC(char *) recordings;
    bool emit, unforced;
    json_t *brokers; /* the ids that the script names, or NULL */
};

/* A limit of 0 is none. */
struct kf_explore_options {
    const char *directory;
    int64_t runs, for_ms, failures, jobs, linger_ms;
    int64_t shard, shards;
};

/* Texts are borrowed from the process's arguments and environment. */
struct kf_options {
    const char *command_name;
    enum kf_command command;
    bool help, force, dry_run, json, trust_script, stop_after_script;
    bool fresh_groups, no_fresh_groups;

    bool is_trial; /* one run of several, in a process of its own */
    struct kf_net_options net;
    int64_t local_brokers;
    const char *local_control; /* the launcher's socket, once that cluster has started */
    const char *ready_file, *record, *record_dir;
    bool stops_at_eof;
    int64_t record_limit;
    const char *report, *html, *junit, *markdown;

    struct kf_control_options control;
    json_t *only_groups; /* NULL for all */
    int64_t abort_if_paused_ms, drain_ms, history;

    /* For "kafault ctl". */
    KF_VEC(char *) control_urls;
    const char *control_authorities, *last;

    KF_VEC(struct kf_rule) rules;
    const char *script;
    json_t *arguments;
    json_t *workload; /* as workload/spec.h has it, or NULL */
    json_t *login;    /* for SASL, from --command-config; or NULL */
    const char *command_config;
    int64_t seed;

    int64_t instances; /* 0 leaves it to the recording that is replayed */
    int64_t repeat;
    struct kf_replay_options replay;
    struct kf_explore_options explore;

    const char *group; /* to replay or explore, or NULL */
    json_t *groups;    /* patterns of those to report on, or NULL */
    struct kf_moment from, to;
    struct kf_check_options checks;

    enum kf_format format;
    bool has_format, compare, each, clock;
    const char *output;
    KF_VEC(int64_t) capture_ports; /* for "kafault import" */

    /* The command to run, the files to read or a scenario's name. Ends with a NULL past `count`. */
    KF_VEC(char *) operands;
    KF_VEC(char *) owned_values; /* rejoined lists, and variables, which a child's may replace */
};

/* Adds HOST:PORT[,…] to the bootstrap addresses. */
KF_MUST_USE bool kf_options_add_bootstrap(struct kf_options *options, const char *list,
                                          struct kf_error *error);
/* Starts the cluster of --local-cluster, if any, unless it has been, and adds its addresses. */
KF_MUST_USE bool kf_options_start_cluster(struct kf_options *options,
                                          struct kf_local_cluster *cluster, struct event_base *base,
                                          struct kf_error *error);
/* Unless one was given. */
void kf_options_draw_seed(struct kf_options *options);
/* As a recording keeps them. The command's own arguments stay out: they may hold passwords. */
json_t *kf_options_json(const struct kf_options *options);
void kf_options_free(struct kf_options *options);

#endif
