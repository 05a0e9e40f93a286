/*
 * What a recording holds that a replay could make happen again. plan.h picks among these steps,
 * and scripts/kafault/replay.lua plays them.
 */
#ifndef KF_REPLAY_STEPS_H
#define KF_REPLAY_STEPS_H

#include "check/analysis.h"
#include "replay/script_text.h"

/* All but the last are steps of a script, under these names. */
#define KF_STEP_KINDS(X) \
    X(JOINS, "joins")    \
    X(SENDS, "sends")    \
    X(STABLE, "stable")  \
    X(FAULT, "fault")    \
    X(DOWN, "down")      \
    X(LEAVES, "leaves")  \
    X(STARTS, "starts")  \
    X(END, "end")        \
    X(CALLS, "calls")

#define KF_STEP_CONSTANT(constant, name) KF_STEP_##constant,
enum kf_step_kind { KF_STEP_KINDS(KF_STEP_CONSTANT) };

typedef KF_VEC(const struct kf_member *) kf_members;

struct kf_step {
    enum kf_step_kind kind;
    int64_t at_ms;
    const struct kf_member *member; /* or NULL */
    const struct kf_api *api;       /* or NULL */
    bool on_response;
    bool is_optional;
    const struct kf_group *group; /* NULL if it may be any group's */

    json_t *keys; /* of its step; NULL for a call that is only awaited */
    char *note;   /* for whoever reads the script, or NULL */
    size_t order; /* in which steps were found */
    bool is_dropped;
    bool is_injected;
    bool is_inside;                  /* it stands for what the application did by itself */
    bool ends_process;               /* with TERM or KILL */
    const struct kf_member *twin_of; /* whose instance id a new process has */
    bool is_prologue;                /* it only sets the scene */
    bool matters;                    /* a commit that was refused, or that a finding is about */
    bool may_race;                   /* its sender did not know of the rebalance */
    struct kf_step *begun;           /* what an end ends */
    const struct kf_step *restarts;  /* what ended the process that a start replaces */
    int64_t id;                      /* that ties it to its end in the script, or 0 */
    int64_t armed_ms;                /* since when its rule would have hit any such call, or 0 */
    int64_t last_ms;                 /* of the errors or failures that it stands for */

    /* Of a stable group. */
    kf_members members;
    const struct kf_member *leader;
    int64_t fetching_ms; /* when the last new owner first fetched, or 0 */
    size_t unfetched;    /* until then, the index of a partition that was still awaited */
};

typedef KF_VEC(struct kf_step *) kf_steps;

/* A member's first join from a process, or the end of a client's last connection. */
struct kf_process_change {
    const struct kf_member *member;
    char *address, *client_key;
    int64_t pid, at_ms;
    bool is_arrival, has_left;
    bool is_undone; /* the client has come back */
};

/* How far a partition's input had come, when it was first and last seen. */
struct kf_input_span {
    int64_t backlog, first_end, last_end, first_ms, last_ms;
};

/* Set the window and `is_unforced`, and zero the rest. It must not move once it has had an event.
 */
struct kf_scan {
    int64_t from_ms, to_ms; /* Unix times; to_ms is KF_UNKNOWN if that side is open */

    bool is_unforced;
    struct kf_analysis analysis;
    kf_steps steps;
    struct kf_map calms;               /* the latest stable step, by group */
    struct kf_map heartbeat_histories; /* passive.c's, by member */
    struct kf_map arrivals;            /* the members that have joined */
    struct kf_map faults;              /* injected.c's, by id */
    struct kf_map incidents;           /* passive.c's latest steps, by what they are about */
    KF_VEC(struct kf_process_change) process_changes;
    struct kf_map last_changes; /* an index into those, by member */
    struct kf_map gone;         /* the processes that have ended, by id */
    struct kf_map inputs;       /* of kf_input_span, by partition */
    json_t *diagnosed;          /* if unforced: when each first held, by group and kind */
    size_t findings;
    size_t instances;           /* that the group had before any process came or went */
    int64_t looked_ms;          /* at the input and the diagnoses */
    int64_t injected_ms;        /* of the first hit, or 0 */
    int64_t failed_ms;          /* of the first finding or failed command, or 0 */
    int64_t exited_ms;          /* when the command first ended by itself, or 0 */
    int64_t silence_checked_ms; /* for silent members */
    bool needs_local_cluster;
    char *obstacle; /* why it cannot be replayed, or NULL */
};

/* By time. */
void kf_scan_sort(const struct kf_scan *scan);

/* Takes `step.keys`, which may be NULL. One outside the window is added as dropped. */
struct kf_step *kf_scan_add(struct kf_scan *scan, struct kf_step step);
void kf_scan_add_end(struct kf_scan *scan, struct kf_step *begun, int64_t at_ms);

/* Whether the step does something to the group, where the others only wait for it. */
bool kf_step_disturbs(const struct kf_step *step);

/* Whether kafault started the application, so that the recording tells of each instance. */
bool kf_scan_has_launches(const struct kf_scan *scan);

static inline bool kf_scan_covers(const struct kf_scan *scan, int64_t at_ms)
{
    return at_ms >= scan->from_ms && (scan->to_ms == KF_UNKNOWN || at_ms <= scan->to_ms);
}

#endif
