#include "process/job.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/pipe.h"
#include "process/process_tree.h"
#include "process/spawn.h"

enum { MOST_BUFFERED = 4 << 20, LOWEST_PRIORITY = 19, REAP_EVERY_US = 5000 };

void kf_job_begin(FILE *out, int result)
{
    fputc('0' + result, out);
}

/* A zero byte tells that the output is whole, since another part of kafault may reap the process.
 */
static void run_copy(kf_job_work *work, void *input, int fd)
{
    kf_keep_only_descriptor(fd);
    /* Where cores are few, the relay must not wait for one. */
    setpriority(PRIO_PROCESS, 0, LOWEST_PRIORITY);
    FILE *out = kf_must(fdopen(0, "w"));
    work(input, out);
    fputc('\0', out);
    _exit(fflush(out) != 0);
}

/* Copies that have been told to end. At their priority that can take longer than the loop may wait.
 */
static KF_VEC(pid_t) ending;

static void reap(evutil_socket_t fd, short what, void *base)
{
    (void)fd;
    (void)what;
    for (size_t i = ending.count; i-- > 0;) {
        if (waitpid(ending.items[i], NULL, WNOHANG) == 0)
            continue;
        kf_process_set_helper(ending.items[i], false);
        KF_SWAP_REMOVE(&ending, i);
    }
    if (ending.count)
        event_base_once(base, -1, EV_TIMEOUT, reap, base, &(struct timeval){0, REAP_EVERY_US});
}

static void end(struct kf_job *job)
{
    int fd = event_get_fd(job->readable);
    struct event_base *base = event_get_base(job->readable);
    event_free(job->readable);
    close(fd);
    job->readable = NULL;
    if (waitpid(job->pid, NULL, WNOHANG) != 0) {
        kf_process_set_helper(job->pid, false);
        return;
    }
    kill(job->pid, SIGKILL);
    KF_PUSH(&ending, job->pid);
    if (ending.count == 1)
        reap(-1, 0, base);
}

static char last_byte(struct evbuffer *buffer)
{
    char byte = 1;
    struct evbuffer_ptr place;
    size_t size = evbuffer_get_length(buffer);
    if (size && evbuffer_ptr_set(buffer, &place, size - 1, EVBUFFER_PTR_SET) == 0)
        evbuffer_copyout_from(buffer, &place, &byte, 1);
    return byte;
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct kf_job *job = context;
    char digit;
    bool has_ended = evbuffer_read(job->output, fd, -1) <= 0;
    if (job->result < 0 && evbuffer_remove(job->output, &digit, 1) == 1)
        job->result = digit - '0';
    if (has_ended) {
        end(job);
        job->is_whole = !last_byte(job->output);
    } else if (evbuffer_get_length(job->output) >= MOST_BUFFERED) {
        event_del(job->readable);
        job->is_full = true;
    } else {
        return;
    }
    job->on_change(job->context);
}

struct evbuffer *kf_job_take_output(struct kf_job *job)
{
    struct evbuffer *taken = kf_must(evbuffer_new());
    size_t size = evbuffer_get_length(job->output);
    /* The last byte may be the closing zero, and the one before it stays for the last part. */
    evbuffer_remove_buffer(job->output, taken, size - KF_MIN(size, job->readable ? 2U : 1U));
    if (job->is_full)
        event_add(job->readable, NULL);
    job->is_full = false;
    return taken;
}

struct kf_job *kf_job_start(struct event_base *base, kf_job_work *work, void *input,
                            void (*on_change)(void *context), void *context, struct kf_error *error)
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
                        .on_change = on_change,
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
