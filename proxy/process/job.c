#include "process/job.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/pipe.h"
#include "process/process_tree.h"
#include "process/spawn.h"

enum { TRAILER_SIZE = 2, LOWEST_PRIORITY = 19 };

/* The result travels after the output, since another part of kafault may reap the process. */
static void run_copy(kf_job_work *work, void *input, int fd)
{
    kf_keep_only_descriptor(fd);
    /* Where cores are few, the relay must not wait for one. */
    setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
    FILE *out = kf_must(fdopen(0, "w"));
    int result = work(input, out);
    fprintf(out, "%c%d", '\0', result);
    /* The pipe closes only once the memory is gone, so the wait that follows its end is short. */
    _exit(fflush(out) != 0);
}

static void end(struct kf_job *job)
{
    int fd = event_get_fd(job->readable);
    event_free(job->readable);
    close(fd);
    job->readable = NULL;
    if (waitpid(job->pid, NULL, WNOHANG) == 0 && kill(job->pid, SIGKILL) == 0)
        waitpid(job->pid, NULL, 0);
    kf_process_set_helper(job->pid, false);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct kf_job *job = context;
    if (evbuffer_read(job->output, fd, -1) > 0)
        return;
    end(job);
    struct evbuffer *all = job->output;
    size_t size = evbuffer_get_length(all);
    char trailer[TRAILER_SIZE] = {1};
    job->output = kf_must(evbuffer_new());
    evbuffer_remove_buffer(all, job->output, size - KF_MIN(size, TRAILER_SIZE));
    if (evbuffer_remove(all, trailer, TRAILER_SIZE) == TRAILER_SIZE && !trailer[0])
        job->result = trailer[1] - '0';
    evbuffer_free(all);
    job->on_end(job->context);
}

struct kf_job *kf_job_start(struct event_base *base, kf_job_work *work, void *input,
                            void (*on_end)(void *context), void *context, struct kf_error *error)
{
    int ends[2];
    if (!kf_pipe(ends, error))
        return NULL;
    pid_t pid = kf_fork_helper(error);
    if (pid == 0)
        run_copy(work, input, ends[1]);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return NULL;
    }
    struct kf_job *job = kf_alloc(sizeof *job);
    *job =
        (struct kf_job){pid,
                        kf_must(event_new(base, ends[0], EV_READ | EV_PERSIST, on_readable, job)),
                        kf_must(evbuffer_new()),
                        -1,
                        on_end,
                        context};
    event_add(job->readable, NULL);
    return job;
}

void kf_job_free(struct kf_job *job)
{
    if (!job)
        return;
    if (job->readable)
        end(job);
    if (job->output)
        evbuffer_free(job->output);
    free(job);
}
