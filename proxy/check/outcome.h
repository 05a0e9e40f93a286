/* What a run did besides its groups. Like the model, it reads only events. */
#ifndef KF_CHECK_OUTCOME_H
#define KF_CHECK_OUTCOME_H

#include "check/checks.h"
#include "check/impact.h"

struct kf_fault_summary {
    int64_t id, hits;
    int64_t first_hit_ms, last_hit_ms; /* KF_UNKNOWN without a hit */
    int64_t end_ms;                    /* KF_UNKNOWN while it lasts */
    json_t *rule;
};

struct kf_command_end {
    int64_t instance, status, signal;
    bool stopped;
};

struct kf_mark {
    int64_t at_ms;
    char *text;
};

struct kf_gap {
    int64_t from_ms, to_ms;
    bool is_restart; /* no proxy ran; otherwise one did, and could not write */
};

/* One that was started over HTTP. */
struct kf_posted_script {
    int64_t id, changed_ms;
    char *name, *state, *message;
};

/* What a reader asked to see. Zeroed is the whole run. */
struct kf_view {
    const json_t *groups; /* patterns, or NULL for all */
    int64_t origin_ms; /* the recording's start, where `start_ms` is that of a chosen part; or 0 */
    bool is_cut;       /* the recording goes on after that part */
    bool shows_clock;
    bool only_checks; /* as "kafault check" tells it */
};

/* Zeroed is empty. */
struct kf_outcome {
    int64_t start_ms, last_ms;
    int64_t stop_ms;      /* when kafault began to end the command, or 0 */
    int64_t interruption; /* the signal that ended the run, or 0 */
    json_t *options;
    bool ended;
    char *failure;
    char *damage; /* why its recording is not all there, or NULL */
    size_t clients;
    int64_t undecodable; /* messages that did not fit the table */
    KF_VEC(struct kf_fault_summary) faults;
    KF_VEC(struct kf_command_end) commands;
    KF_VEC(struct kf_mark) marks;
    KF_VEC(struct kf_gap) gaps;
    char *script_name, *script_state, *script_message;
    bool script_armed_nothing; /* some script finished before any fault was armed */
    KF_VEC(struct kf_posted_script) posted_scripts;
    char *abort; /* why --abort-if-paused last undid every fault, or NULL */
    int64_t abort_ms;
    bool is_live; /* it is being asked about while the proxy serves */
    struct kf_view view;
    struct kf_impact impact;
    struct kf_checks checks;
};

/* A kf_event_handler whose context is the outcome. */
void kf_outcome_on_event(void *context, const struct kf_event *event);
/* Of the faults and scripts that are over, keeps `most` that went well and `most` that did not. */
void kf_outcome_forget(struct kf_outcome *outcome, size_t most);
void kf_outcome_free(struct kf_outcome *outcome);
/* As in "kill=evict member=c0". The caller frees it. */
char *kf_fault_words(const struct kf_fault_summary *fault);
/* As in "nothing was recorded for 5.0s, while kafault restarted". The caller frees it. */
char *kf_gap_words(const struct kf_gap *gap);
/* It fired, or did not have to. */
bool kf_fault_is_satisfied(const struct kf_fault_summary *fault);

#endif
