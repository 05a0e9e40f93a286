#include "process/local_cluster.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"
#include "process/paths.h"
#include "process/pipe.h"
#include "process/process_tree.h"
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

static char *await_addresses(struct event_base *base, int fd)
{
    struct announcement announcement = {0};
    struct event *readable =
        kf_must(event_new(base, fd, EV_READ | EV_PERSIST, on_output, &announcement));
    event_add(readable, NULL);
    while (!announcement.ended && event_base_loop(base, EVLOOP_ONCE) == 0)
        announcement.ended |= event_base_got_break(base);
    event_free(readable);
    return announcement.text.size ? kf_buffer_text(&announcement.text) : NULL;
}

char *kf_local_cluster_start(struct kf_local_cluster *cluster, struct event_base *base,
                             int64_t brokers, struct kf_error *error)
{
    int input[2];
    int output[2];
    if (!kf_pipe(input, error) || !kf_pipe(output, error))
        return NULL;
    char *launcher = kf_data_path("launcher/launch.py");
    char *size = kf_format("%" PRId64, brokers);
    char *arguments[] = {"python3", "-B", launcher, size, NULL};
    pid_t pid =
        kf_spawn(&(struct kf_spawn){arguments, input[0], output[1], .detached = true}, error);
    *cluster = (struct kf_local_cluster){KF_MAX(pid, 0), input[1]};
    if (pid > 0)
        kf_process_set_helper(pid, true);
    free(launcher);
    free(size);
    close(input[0]);
    close(output[1]);
    if (pid < 0)
        kf_error_set(error, "--local-cluster needs Python 3: %s", error->message);
    else
        kf_error_set(error, "the local cluster did not start");
    error->was_explained = pid > 0;
    char *addresses = pid > 0 ? await_addresses(base, output[0]) : NULL;
    close(output[0]);
    char *path = addresses ? strchr(addresses, ' ') : NULL;
    if (path) {
        *path++ = '\0';
        cluster->control_path = kf_strdup(kf_text_trim(path));
    }
    return addresses;
}

void kf_local_cluster_stop(struct kf_local_cluster *cluster)
{
    if (cluster->input_fd)
        close(cluster->input_fd);
    if (cluster->launcher)
        waitpid(cluster->launcher, NULL, 0);
    free(cluster->control_path);
    *cluster = (struct kf_local_cluster){0};
}
