/* What a run did besides its groups, and the verdict. Like the model, it reads only events. */
#ifndef KF_CHECK_OUTCOME_H
#define KF_CHECK_OUTCOME_H

#include "check/checks.h"

/* In order of precedence: 2, then 1, then 3. */
enum kf_exit {
    KF_EXIT_HELD = 0,
    KF_EXIT_FAILED = 1,
    KF_EXIT_UNABLE = 2,
    KF_EXIT_UNTESTED = 3,
};

struct kf_fault_tally {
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

/* One that was started over HTTP. */
struct kf_posted_script {
    int64_t id, told_ms;
    char *name, *state, *message;
};

/* Zeroed is empty. */
struct kf_outcome {
    int64_t start_ms, last_ms;
    int64_t stop_ms; /* when kafault began to end the command, or 0 */
    json_t *options;
    bool ended;
    char *failure;
    size_t clients;
    int64_t undecodable; /* messages that did not fit the table */
    KF_VEC(struct kf_fault_tally) faults;
    KF_VEC(struct kf_command_end) commands;
    KF_VEC(struct kf_mark) marks;
    char *script_name, *script_state, *script_message;
    KF_VEC(struct kf_posted_script) posted_scripts;
    char *abort; /* why --abort-if-paused last undid every fault, or NULL */
    int64_t abort_ms;
    bool is_live; /* it is being asked about while the proxy serves */
    struct kf_checks checks;
};

enum kf_concern {
    KF_ABOUT_KAFAULT,
    KF_ABOUT_SCRIPT,
    KF_ABOUT_COMMAND,
    KF_ABOUT_CHECKS,
    KF_ABOUT_FAULTS,
};

struct kf_reason {
    enum kf_exit exit;
    enum kf_concern concern;
    char *text;
};

struct kf_verdict {
    enum kf_exit exit;
    KF_VEC(struct kf_reason) reasons;
};

/* A kf_listener whose context is the outcome. */
void kf_outcome_hear(void *context, const struct kf_event *event);
/* Of the faults and scripts that are over, keeps `most` that went well and `most` that did not. */
void kf_outcome_forget(struct kf_outcome *outcome, size_t most);
void kf_outcome_free(struct kf_outcome *outcome);
/* As in "kill=evict member=c0". The caller frees it. */
char *kf_fault_words(const struct kf_fault_tally *fault);
/* It fired, or did not have to. */
bool kf_fault_did_its_part(const struct kf_fault_tally *fault);

struct kf_verdict kf_judge(const struct kf_outcome *outcome);
const char *kf_verdict_name(enum kf_exit exit);
void kf_verdict_free(struct kf_verdict *verdict);

#endif
