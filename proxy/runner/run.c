#include "runner/run.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "model/pause.h"
#include "process/instances.h"
#include "process/process_tree.h"
#include "process/supervisor.h"
#include "relay/clock.h"
#include "runner/console.h"
#include "runner/startup.h"

enum {
    /* For new owners to fetch, so that the last pauses have a length. */
    FIRST_FETCH_MS = 5000,
    /* One signal often comes twice: to kafault, and to its process group or its parent. */
    ECHO_MS = 250,
    /* For what the command sent just before it ended to reach the brokers. */
    DRAIN_MS = 3000,
    KILL_ROUND_MS = 100,
    KILL_ROUNDS = 50,
};

struct run {
    struct kf_runtime runtime;
    struct kf_instances instances;
    struct kf_supervisor supervisor;
    int interruptions, interruptions_before_sinks;
    int last_signal;
    int64_t last_signal_ms, script_done_ms;
    bool stopping;     /* by kafault's own choice */
    bool tree_changed; /* since the descendants were last counted */
    bool has_descendants;
    bool was_killed; /* it did not end at TERM */
};

static void signal_some(const struct run *run, int number, struct kf_process_filter filter)
{
    if (kf_signal_descendants(number, filter) >= 0 || filter.not_in_group || filter.ignoring)
        return;
    for (size_t i = 0; i < run->instances.all.count; i++)
        if (run->instances.all.items[i].pid)
            kill(run->instances.all.items[i].pid, number);
}

static void signal_all(const struct run *run, int number)
{
    signal_some(run, number, (struct kf_process_filter){0});
}

static void interrupt(struct run *run, int number)
{
    run->stopping = true;
    if (run->interruptions++ == 0)
        run->runtime.interruption = number;
    kf_runtime_stop(&run->runtime);
    kf_faults_release_processes(&run->runtime.faults);
}

static void reap(struct run *run)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        run->tree_changed = true;
        /* The HUP or QUIT that was passed on was no request to reload or to dump threads after all.
         */
        bool came_of_signal = WIFSIGNALED(status)
                                  ? WTERMSIG(status) == run->last_signal
                                  : run->last_signal == SIGHUP &&
                                        kf_now_ms() - run->last_signal_ms < KF_SHUTDOWN_GRACE_MS;
        if (!run->stopping && came_of_signal && kf_instance_with_pid(&run->instances, pid))
            interrupt(run, run->last_signal);
        if (pid == run->runtime.cluster.launcher)
            run->runtime.cluster.launcher = 0;
        kf_instances_note_end(&run->instances, pid, status, run->stopping);
    }
}

static void on_signal(void *context, int number, bool from_terminal)
{
    struct run *run = context;
    if (number == SIGCHLD) {
        reap(run);
        return;
    }
    bool is_echo =
        !from_terminal && number == run->last_signal && kf_now_ms() - run->last_signal_ms < ECHO_MS;
    bool went_to_group = kf_signal_went_to_group(&run->supervisor, number);
    if (is_echo)
        return;
    run->last_signal = number;
    signal_some(run, number, (struct kf_process_filter){went_to_group ? getpgrp() : 0});
    bool is_hangup =
        number == SIGHUP && (from_terminal || went_to_group || run->runtime.options->is_trial);
    if (number == SIGINT || number == SIGTERM || is_hangup)
        interrupt(run, number);
    run->last_signal_ms = kf_now_ms();
}

static bool start_instances(struct run *run, struct kf_error *error)
{
    const struct kf_options *options = run->runtime.options;
    struct kf_address address = kf_proxy_bootstrap(&run->runtime.proxy);
    if (run->runtime.control_url)
        setenv("KAFAULT_CONTROL_URL", run->runtime.control_url, true);
    run->runtime.faults.processes = &run->instances.processes;
    run->instances.hosts = run->runtime.mounts_hosts ? run->runtime.proxy.hosts.path : NULL;
    run->instances.bus = &run->runtime.bus;
    run->instances.context = run->runtime.workload;
    if (run->runtime.workload && kf_workload_reads_stdout(run->runtime.workload))
        run->instances.open_stdout = kf_workload_open_stdout;
    return kf_supervisor_start(&run->supervisor, error) &&
           kf_instances_start(&run->instances, options->operands.items, options->instances,
                              kf_address_show(&address).text, run->runtime.token, error);
}

static bool script_is(const struct run *run, const char *state)
{
    return kf_text_equal(run->runtime.analysis.outcome.script_state, state);
}

static bool has_ended_or_must(void *context)
{
    const struct run *run = context;
    /* A script that has ended the last instance may mean to start it again. */
    bool may_restart = run->instances.fault_ended_last && script_is(run, KF_SCRIPT_RUNNING);
    return (!run->instances.running && !may_restart) || run->interruptions ||
           script_is(run, KF_SCRIPT_BROKEN) ||
           (run->runtime.workload && run->runtime.workload->state == KF_WORKLOAD_HAS_FAILED) ||
           (run->runtime.options->stop_after_script && !script_is(run, KF_SCRIPT_RUNNING));
}

static bool brokers_are_back(void *context)
{
    const struct run *run = context;
    return !run->runtime.broker_control.brokers.unfinished || run->interruptions;
}

/* Records cannot be judged, nor another run begun, while a broker is down. */
static void restart_brokers(struct run *run)
{
    struct kf_faults *faults = &run->runtime.faults;
    for (size_t i = 0; i < faults->live.count; i++)
        if (kf_rule_is_for_real_brokers(&faults->live.items[i]->rule))
            kf_faults_remove(faults, faults->live.items[i]);
    kf_runtime_wait(&run->runtime, brokers_are_back, 0);
}

static bool pauses_are_over(void *context)
{
    const struct run *run = context;
    const struct kf_model *model = &run->runtime.analysis.model;
    for (size_t i = 0; run->instances.running && !run->interruptions && i < model->groups.count;
         i++)
        if (kf_group_unfetched(model->groups.items[i]))
            return false;
    return true;
}

static bool takeovers_are_over(void *context)
{
    const struct run *run = context;
    const struct kf_model *model = &run->runtime.analysis.model;
    for (size_t i = 0; run->instances.running && !run->interruptions && i < model->groups.count;
         i++)
        if (kf_group_awaits_progress(model->groups.items[i]))
            return false;
    return true;
}

static bool checks_have_decided(void *context)
{
    const struct run *run = context;
    return !run->instances.running || run->interruptions ||
           !kf_checks_are_pending(&run->runtime.analysis.outcome.checks, run->script_done_ms,
                                  kf_now_ms());
}

static bool input_is_drained(void *context)
{
    const struct run *run = context;
    return !run->instances.running || run->interruptions ||
           kf_workload_is_drained(run->runtime.workload,
                                  kf_check_settle_ms(&run->runtime.options->checks));
}

static bool sinks_are_read(void *context)
{
    const struct run *run = context;
    return run->runtime.workload->state >= KF_WORKLOAD_IS_FINISHED ||
           run->interruptions > run->interruptions_before_sinks;
}

static bool instances_are_gone(void *context)
{
    const struct run *run = context;
    return !run->instances.running || run->interruptions > 1;
}

static bool tree_is_gone(void *context)
{
    struct run *run = context;
    if (run->tree_changed)
        run->has_descendants = kf_signal_descendants(0, (struct kf_process_filter){0}) > 0;
    run->tree_changed = false;
    return !run->instances.running && !run->has_descendants;
}

static bool grace_is_over(void *context)
{
    return tree_is_gone(context) || ((const struct run *)context)->interruptions > 1;
}

static bool is_drained(void *context)
{
    return !kf_proxy_is_busy(&((const struct run *)context)->runtime.proxy);
}

static void end_process_tree(struct run *run)
{
    struct kf_runtime *runtime = &run->runtime;
    if (run->instances.running)
        kf_runtime_stop(runtime);
    run->stopping = run->tree_changed = true;
    if (run->interruptions) {
        /* The command has had its signal. A shell's background jobs ignore that, and need another.
         */
        if (kf_runtime_wait(runtime, instances_are_gone, KF_SHUTDOWN_GRACE_MS) &&
            runtime->interruption != SIGTERM)
            signal_some(run, SIGTERM,
                        (struct kf_process_filter){.ignoring = runtime->interruption});
    } else if (!grace_is_over(run)) {
        signal_all(run, SIGTERM);
    }
    if (!grace_is_over(run) && !(run->interruptions && run->instances.running)) {
        signal_all(run, SIGCONT);
        kf_runtime_wait(runtime, grace_is_over, KF_SHUTDOWN_GRACE_MS);
    }
    for (int round = 0; round < KILL_ROUNDS && !tree_is_gone(run); round++) {
        run->was_killed = true;
        signal_all(run, SIGKILL);
        kf_runtime_wait(runtime, tree_is_gone, KILL_ROUND_MS);
        run->tree_changed = true;
    }
}

/* The command runs on, so that it can show what the faults did to it. */
static void let_it_settle(struct run *run)
{
    struct kf_runtime *runtime = &run->runtime;
    restart_brokers(run);
    if (runtime->workload)
        kf_workload_stop(runtime->workload);
    kf_runtime_wait(runtime, pauses_are_over, FIRST_FETCH_MS);
    if (runtime->workload && !kf_runtime_wait(runtime, input_is_drained, FIRST_FETCH_MS)) {
        kf_say("the input has stopped; waiting for the application to catch up");
        kf_runtime_wait(runtime, input_is_drained, 0);
    }
    if (!kf_tracker_has_sinks(&runtime->analysis.outcome.checks.tracker))
        kf_runtime_wait(runtime, takeovers_are_over,
                        KF_MAX(kf_check_settle_ms(&runtime->options->checks), 1));
    run->script_done_ms = kf_now_ms();
    if (!kf_runtime_wait(runtime, checks_have_decided, FIRST_FETCH_MS)) {
        kf_say("waiting until every check is decided");
        kf_runtime_wait(runtime, checks_have_decided, 0);
    }
}

static enum kf_exit supervise(struct run *run)
{
    struct kf_runtime *runtime = &run->runtime;
    struct kf_error error;
    bool started = start_instances(run, &error);
    int64_t for_ms =
        runtime->options->command == KF_COMMAND_RUN ? runtime->options->explore.for_ms : 0;
    bool time_is_up = started && !kf_runtime_wait(runtime, has_ended_or_must, for_ms);
    if (time_is_up && script_is(run, KF_SCRIPT_RUNNING))
        kf_script_end(runtime->script);
    if (time_is_up || (started && script_is(run, KF_SCRIPT_DONE)) ||
        (runtime->workload && script_is(run, KF_SCRIPT_FAILED)))
        let_it_settle(run);
    kf_faults_release_processes(&runtime->faults);
    reap(run);
    end_process_tree(run);
    restart_brokers(run);
    /* One turn accepts any connection that is still queued. */
    event_base_loop(runtime->base, EVLOOP_NONBLOCK);
    kf_runtime_wait(runtime, is_drained, DRAIN_MS);
    if (runtime->workload) {
        run->interruptions_before_sinks = run->interruptions;
        kf_workload_finish(runtime->workload, run->was_killed);
        kf_runtime_wait(runtime, sinks_are_read, 0);
    }
    return kf_runtime_finish(runtime, started ? NULL : error.message);
}

enum kf_exit kf_run(struct kf_options *options, struct kf_error *failure)
{
    struct run run = {.runtime = {options, .on_signal = on_signal, .context = &run}};
    enum kf_exit status = kf_runtime_start(&run.runtime) ? supervise(&run) : KF_EXIT_ERROR;
    struct kf_verdict verdict = kf_verdict_of(&run.runtime.analysis);
    kf_error_set(failure, "%s",
                 verdict.exit == KF_EXIT_ERROR ? verdict.reasons.items[0].text
                                               : run.runtime.failure.message);
    kf_verdict_free(&verdict);
    kf_supervisor_stop(&run.supervisor);
    kf_runtime_free(&run.runtime);
    kf_instances_free(&run.instances);
    return status;
}
