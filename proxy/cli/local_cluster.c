#include "cli/local_cluster.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/paths.h"
#include "process/spawn.h"

struct announcement {
    struct kf_buffer text;
    bool ended;
};

static void on_output(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct announcement *announcement = context;
    char chunk[512];
    ssize_t count = read(fd, chunk, sizeof chunk);
    kf_buffer_add(&announcement->text, chunk, count > 0 ? (size_t)count : 0);
    announcement->ended = count <= 0 || chunk[count - 1] == '\n';
}

static bool await_addresses(struct event_base *base, int fd, struct kf_options *options,
                            struct kf_error *error)
{
    struct announcement announcement = {0};
    struct event *readable =
        kf_must(event_new(base, fd, EV_READ | EV_PERSIST, on_output, &announcement));
    event_add(readable, NULL);
    while (!announcement.ended && event_base_loop(base, EVLOOP_ONCE) == 0)
        announcement.ended |= event_base_got_break(base);
    event_free(readable);
    error->message[0] = '\0';
    bool ready = announcement.text.size &&
                 kf_options_add_bootstrap(options, kf_buffer_text(&announcement.text), error);
    kf_buffer_free(&announcement.text);
    return ready;
}

static bool private_pipe(int ends[2])
{
    return pipe(ends) == 0 && evutil_make_socket_closeonexec(ends[0]) == 0 &&
           evutil_make_socket_closeonexec(ends[1]) == 0;
}

bool kf_local_cluster_start(struct kf_local_cluster *cluster, struct event_base *base,
                            struct kf_options *options, struct kf_error *error)
{
    int input[2];
    int output[2];
    if (!private_pipe(input) || !private_pipe(output))
        return KF_FAIL(error, "cannot make a pipe: %s", strerror(errno));
    char *launcher = kf_data_path(options->program, "launcher/launch.py");
    char *size = kf_format("%" PRId64, options->local_brokers);
    char *arguments[] = {"python3", "-B", launcher, size, NULL};
    pid_t pid =
        kf_spawn(&(struct kf_spawn){arguments, input[0], output[1], .detached = true}, error);
    *cluster = (struct kf_local_cluster){KF_MAX(pid, 0), input[1]};
    free(launcher);
    free(size);
    close(input[0]);
    close(output[1]);
    bool ready = pid > 0 ? await_addresses(base, output[0], options, error)
                         : KF_FAIL(error, "--local-cluster needs Python 3: %s", error->message);
    close(output[0]);
    return ready;
}

void kf_local_cluster_stop(struct kf_local_cluster *cluster)
{
    if (cluster->lifeline)
        close(cluster->lifeline);
    if (cluster->launcher)
        waitpid(cluster->launcher, NULL, 0);
    *cluster = (struct kf_local_cluster){0};
}
