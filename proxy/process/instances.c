#include "process/instances.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "process/process_tree.h"
#include "process/spawn.h"

#define INSTANCE_VARIABLE "KAFAULT_INSTANCE"

/* A shell whose last command was ended by a signal exits with this plus the signal's number. */
enum { SHELL_SIGNAL_BASE = 128 };

static int64_t count_of(const struct kf_processes *self)
{
    return (int64_t)((const struct kf_instances *)self)->all.count;
}

static bool is_running(const struct kf_processes *self, int64_t instance)
{
    return instance >= 0 && instance < count_of(self) &&
           ((const struct kf_instances *)self)->all.items[instance].pid;
}

static int64_t instance_of(const struct kf_processes *self, int64_t pid)
{
    const struct kf_instances *instances = (const struct kf_instances *)self;
    pid_t child = kf_child_above((pid_t)pid);
    if (child <= 0)
        return child ? KF_PROCESS_ENDED : KF_PROCESS_FOREIGN;
    for (size_t i = 0; i < instances->all.count; i++)
        if (instances->all.items[i].pid == child)
            return (int64_t)i;
    /* An orphan has become our own child, and only its environment tells where it came from. */
    char *inherited = kf_process_variable(child, INSTANCE_VARIABLE);
    int64_t instance;
    bool known = inherited && kf_text_to_integer(inherited, 0, count_of(self) - 1, &instance);
    free(inherited);
    return known ? instance : KF_PROCESS_FOREIGN;
}

static void send_signal(struct kf_processes *self, int64_t pid, int number)
{
    int64_t index = instance_of(self, pid);
    if (index < 0 || kill((pid_t)pid, number) != 0 || (number != SIGTERM && number != SIGKILL))
        return;
    struct kf_instance *instance = &((struct kf_instances *)self)->all.items[index];
    if (instance->pid == pid)
        instance->was_signalled = true;
    else
        instance->signal_to_descendant = number;
}

static bool spawn(struct kf_processes *self, int64_t instance, int64_t known_as,
                  struct kf_error *error)
{
    struct kf_instances *instances = (struct kf_instances *)self;
    if (instance < 0 || instance > count_of(self))
        return KF_FAIL(error, "there is no instance %" PRId64 "; the next new one is %" PRId64,
                       instance, count_of(self));
    if (is_running(self, instance))
        return KF_FAIL(error, "instance %" PRId64 " is still running", instance);
    char number[24];
    snprintf(number, sizeof number, "%" PRId64, known_as);
    setenv(INSTANCE_VARIABLE, number, true);
    kf_names arguments = {0};
    for (size_t i = 0; i < instances->arguments.count; i++)
        KF_PUSH(&arguments, kf_text_replace(instances->arguments.items[i], "{instance}", number));
    KF_PUSH(&arguments, NULL);
    int output = instances->open_stdout ? instances->open_stdout(instances->context, error) : 0;
    pid_t pid = output < 0 ? -1
                           : kf_spawn(&(struct kf_spawn){arguments.items, .output = output,
                                                         .hosts = instances->hosts},
                                      error);
    if (output > 0)
        close(output);
    kf_names_free(&arguments);
    unsetenv(INSTANCE_VARIABLE);
    if (pid < 0)
        return false;
    if (instance == count_of(self))
        KF_PUSH(&instances->all, (struct kf_instance){0});
    instances->all.items[instance] = (struct kf_instance){pid};
    instances->running++;
    return true;
}

static bool start(struct kf_processes *self, int64_t instance, int64_t known_as,
                  struct kf_error *error)
{
    if (!spawn(self, instance, known_as, error))
        return false;
    kf_bus_emit(((struct kf_instances *)self)->bus,
                &(struct kf_event){KF_EVENT_LAUNCH, .exit = {instance}});
    return true;
}

bool kf_instances_start(struct kf_instances *instances, char *const *command, int64_t count,
                        const char *bootstrap, const char *token, struct kf_error *error)
{
    instances->processes =
        (struct kf_processes){instance_of, send_signal, count_of, is_running, start};
    for (; *command; command++) {
        char *with_bootstrap = kf_text_replace(*command, "{bootstrap}", bootstrap);
        KF_PUSH(&instances->arguments, kf_text_replace(with_bootstrap, "{run}", token));
        free(with_bootstrap);
    }
    setenv("KAFAULT_RUN", token, true);
    setenv("KAFKA_BOOTSTRAP_SERVERS", bootstrap, true);
    setenv("SPRING_KAFKA_BOOTSTRAP_SERVERS", bootstrap, true);
    for (int64_t instance = 0; instance < count; instance++)
        if (!spawn(&instances->processes, instance, instance, error))
            return false;
    return true;
}

/* A test runner that outlives its signalled child and then fails has failed by itself. */
static bool was_ended_by_fault(const struct kf_instance *instance, int status)
{
    int number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status) - SHELL_SIGNAL_BASE;
    return instance->was_signalled || (instance->signal_to_descendant &&
                                       (status == 0 || number == instance->signal_to_descendant));
}

struct kf_instance *kf_instance_with_pid(const struct kf_instances *instances, pid_t pid)
{
    for (size_t i = 0; i < instances->all.count; i++)
        if (instances->all.items[i].pid == pid)
            return &instances->all.items[i];
    return NULL;
}

void kf_instances_note_end(struct kf_instances *instances, pid_t pid, int status, bool stopping)
{
    struct kf_instance *instance = kf_instance_with_pid(instances, pid);
    if (!instance)
        return;
    instance->pid = 0;
    instances->running--;
    instances->fault_ended_last = was_ended_by_fault(instance, status);
    struct kf_event event = {
        KF_EVENT_EXIT,
        .exit = {instance - instances->all.items,
                 WIFEXITED(status) ? WEXITSTATUS(status) : KF_UNKNOWN,
                 WIFSIGNALED(status) ? WTERMSIG(status) : KF_UNKNOWN,
                 stopping || instances->fault_ended_last},
    };
    kf_bus_emit(instances->bus, &event);
}

void kf_instances_free(struct kf_instances *instances)
{
    kf_names_free(&instances->arguments);
    free(instances->all.items);
}
