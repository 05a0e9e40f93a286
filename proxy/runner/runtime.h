/* What `run` and `proxy` share: a serving proxy with its faults, script, recording and report. */
#ifndef KF_RUNNER_RUNTIME_H
#define KF_RUNNER_RUNTIME_H

#include "fault/watchdog.h"
#include "http/control.h"
#include "lua/script.h"
#include "process/broker_control.h"
#include "process/local_cluster.h"
#include "process/signals.h"
#include "recording/flight.h"
#include "recording/snapshot.h"
#include "recording/writer.h"
#include "relay/proxy.h"
#include "runner/options.h"
#include "workload/spec.h"
#include "workload/workload.h"

struct kf_runtime {
    struct kf_options *options;
    struct event_base *base;
    struct kf_event_bus bus;
    struct kf_analysis analysis;
    struct kf_faults faults;
    struct kf_proxy proxy;
    struct kf_local_cluster cluster;
    struct kf_broker_control broker_control;
    struct kf_piece_snapshot snapshot;
    struct kf_writer writer;
    struct kf_flight flight;
    bool records, recording_failure_logged, recording_gap_logged, flight_failure_logged;
    int64_t clock_step_ms; /* by which the host's clock has been set since the start */
    struct kf_script *script;
    char *script_path, *script_library;
    char token[KF_TOKEN_SIZE];    /* that stands for {run} */
    char *input_topic;            /* that it feeds or follows, or NULL */
    struct kf_workload *workload; /* NULL without one */
    char group_suffix[32];
    struct kf_fresh_names fresh_names;
    struct kf_control *control; /* NULL without --control, as is its URL */
    char *control_url;
    struct kf_watchdog watchdog;
    struct event *watch, *tidy;

    bool serving;
    bool mounts_hosts;            /* the command gets the proxy's hosts file as its /etc/hosts */
    int interruption;             /* the signal that ends a run early, or 0 */
    struct kf_error failure;      /* why it could not start */
    kf_signal_handler *on_signal; /* called only while serving */
    void *context;
};

/* Stops every script and undoes every fault. The context is the runtime. */
void kf_runtime_disarm(void *context, const char *why);
/* For the script of --script, once its file is found. */
struct kf_script_setup kf_runtime_script_setup(struct kf_runtime *runtime);
/* Runs the event loop until `done` holds or `limit_ms` has passed; 0 is no limit. Returns `done`.
 */
bool kf_runtime_wait(struct kf_runtime *runtime, bool (*done)(void *context), int64_t limit_ms);
/* What clients do from here on comes of kafault's ending them, and is not judged. Repeatable. */
void kf_runtime_stop(struct kf_runtime *runtime);
/*
 * Ends the recording, prints the report and returns the verdict. `failure`, unless NULL, is why
 * kafault could not do its job.
 */
enum kf_exit kf_runtime_finish(struct kf_runtime *runtime, const char *failure);
/* Also after a failed start. */
void kf_runtime_free(struct kf_runtime *runtime);

#endif
