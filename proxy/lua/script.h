/* A running Lua script. It has its own state, and waits in a coroutine while traffic flows. */
#ifndef KF_LUA_SCRIPT_H
#define KF_LUA_SCRIPT_H

#include <event2/event.h>

#include "check/analysis.h"
#include "fault/faults.h"

/* All of it is borrowed, and must outlive the script. */
struct kf_script_setup {
    const char *name, *path;
    const char *library; /* a directory for `require`, besides the script's own */
    json_t *arguments;   /* an object of strings */
    bool trusted;        /* with files, processes and native modules */
    struct event_base *base;
    struct kf_event_bus *bus;
    struct kf_faults *faults;
    const struct kf_analysis *analysis;
    const struct kf_tracker *tracker; /* of the run or of its scope */
    const char *run_token;            /* that stands for {run}, or NULL */
    const char *input_topic;          /* that is fed or followed, or NULL */
    /* For one that was started over HTTP. */
    int64_t id;
    const char *source; /* in place of the file at `path` */
    struct kf_fault_limits limits;
};

/*
 * Runs the script up to its first wait, so that its rules are armed before any client connects and
 * its mistakes are found before anything starts. NULL on such a mistake.
 */
struct kf_script *kf_script_load(const struct kf_script_setup *setup, struct kf_error *error);
/*
 * Finds the mistakes that kf_script_load would, with no effect on a proxy that is serving. A
 * trusted script could touch files and processes, so it is only compiled.
 */
KF_MUST_USE bool kf_script_vet(const struct kf_script_setup *setup, struct kf_error *error);
/* Starts the script's clock. From here on, script events tell of its state. */
void kf_script_begin(struct kf_script *script);
/* The arguments that it declared, a line each, for the caller to free. */
char *kf_script_usage(struct kf_script *script);
/* The run is over: a script that still waits says what for. */
void kf_script_end(struct kf_script *script);
/* Undoes its faults, and runs no more of it. One that was running gets this state and message. */
void kf_script_stop(struct kf_script *script, const char *state, const char *message);
void kf_script_free(struct kf_script *script);

#endif
