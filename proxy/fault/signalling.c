#include "fault/signalling.h"

#include <inttypes.h>
#include <signal.h>

#include "fault/group_filter.h"

static int64_t pid_of(const struct kf_member *member)
{
    return member->client ? member->client->pid : KF_UNKNOWN;
}

bool kf_signal_is_allowed(const struct kf_faults *faults, const struct kf_member *member,
                          struct kf_error *error)
{
    int64_t pid = pid_of(member);
    if (!faults->processes)
        return KF_FAIL(error, "cannot signal %s: " KF_NO_PROCESSES, member->name);
    if (pid <= 0)
        return KF_FAIL(error,
                       "cannot signal %s: its process is not known, as when it runs on another "
                       "host, in a container or as another user",
                       member->name);
    int64_t instance = faults->processes->instance_of(faults->processes, pid);
    return instance >= 0 ||
           KF_FAIL(error, "cannot signal %s: its process %" PRId64 " %s", member->name, pid,
                   instance == KF_PROCESS_ENDED ? "has ended" : "was not started by this run");
}

bool kf_signal_send(const struct kf_faults *faults, const struct kf_fault *fault)
{
    static const int numbers[] = {
        [KF_SIGNAL_STOP] = SIGSTOP,
        [KF_SIGNAL_CONT] = SIGCONT,
        [KF_SIGNAL_TERM] = SIGTERM,
        [KF_SIGNAL_KILL] = SIGKILL,
    };
    struct kf_error error;
    bool is_allowed = kf_signal_is_allowed(faults, fault->member, &error) &&
                      (kf_group_filter_allows_process(faults, fault, pid_of(fault->member)) ||
                       KF_FAIL(&error,
                               "cannot signal %s: its process also consumes for a group that is "
                               "out of bounds",
                               fault->member->name));
    if (!is_allowed) {
        kf_bus_note(faults->bus, "fault %" PRId64 " %s", fault->id, error.message);
        return false;
    }
    faults->processes->signal(faults->processes, pid_of(fault->member),
                              numbers[fault->rule.signal]);
    return true;
}

void kf_signal_undo(const struct kf_faults *faults, const struct kf_fault *fault)
{
    if (!fault->stopped_pid || !faults->processes)
        return;
    for (size_t i = 0; i < faults->live.count; i++)
        if (!faults->live.items[i]->ended &&
            faults->live.items[i]->stopped_pid == fault->stopped_pid)
            return;
    faults->processes->signal(faults->processes, fault->stopped_pid, SIGCONT);
}
