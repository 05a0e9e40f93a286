#include "workload/child.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/paths.h"
#include "process/process_tree.h"
#include "process/spawn.h"

enum { CHUNK = 64 * 1024 };

static void take_messages(struct kf_workload_child *child)
{
    struct kf_workload_message message;
    while (evbuffer_copyout(child->input, &message, sizeof message) == sizeof message &&
           evbuffer_get_length(child->input) >= sizeof message + (size_t)message.text_size) {
        char *text = message.text_size ? kf_alloc((size_t)message.text_size + 1) : NULL;
        evbuffer_drain(child->input, sizeof message);
        evbuffer_remove(child->input, text, (size_t)message.text_size);
        child->handler(child->context, &message, text ? text : "");
        free(text);
    }
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct kf_workload_child *child = context;
    char chunk[CHUNK];
    ssize_t count = recv(fd, chunk, sizeof chunk, MSG_DONTWAIT);
    if (count > 0) {
        evbuffer_add(child->input, chunk, (size_t)count);
        take_messages(child);
    } else if (!count || (errno != EAGAIN && errno != EINTR)) {
        event_free(child->readable);
        child->readable = NULL;
        child->handler(child->context, &(struct kf_workload_message){KF_WORKLOAD_FAILED},
                       KF_WORKLOAD_PROGRAM " ended before its work was done");
    }
}

static bool listen_for_it(struct kf_workload_child *child, const struct kf_proxy *like,
                          struct kf_error *error)
{
    child->frontend.listen = kf_address_of("127.0.0.1", 0);
    child->options = *like->options;
    child->options.frontends.items = &child->frontend;
    child->options.frontends.count = 1;
    child->options.lowest_port = child->options.highest_port = 0;
    child->options.fresh_names = NULL;
    child->options.keeps_host_names = false;
    child->options.tls.clients = (struct kf_tls_files){0};
    child->options.allowed.count = 0;
    child->options.is_private = true;
    child->bus.now_ms = like->bus->now_ms;
    child->faults = (struct kf_faults){&child->bus, &child->model};
    if (!kf_proxy_open(&child->proxy, like->base, &child->options, &child->bus, &child->faults,
                       error))
        return false;
    child->proxy.preferred_bootstrap = like->preferred_bootstrap;
    kf_proxy_serve(&child->proxy);
    return true;
}

bool kf_child_start(struct kf_workload_child *child, const struct kf_proxy *like, json_t *spec,
                    kf_child_handler *handler, void *context, struct kf_error *error)
{
    int ends[2];
    if (!listen_for_it(child, like, error))
        return false;
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return KF_FAIL(error, "cannot make a socket: %s", strerror(errno));
    evutil_make_socket_closeonexec(child->socket = ends[0]);
    evutil_make_socket_closeonexec(ends[1]);
    char *arguments[] = {kf_program_beside(KF_WORKLOAD_PROGRAM), NULL};
    child->pid = kf_spawn(&(struct kf_spawn){arguments, ends[1], .detached = true}, error);
    close(ends[1]);
    free(arguments[0]);
    if (child->pid < 0)
        return false;
    kf_process_set_helper(child->pid, true);
    child->handler = handler;
    child->context = context;
    child->input = kf_must(evbuffer_new());
    child->readable =
        kf_must(event_new(like->base, child->socket, EV_READ | EV_PERSIST, on_readable, child));
    event_add(child->readable, NULL);
    struct kf_address address = kf_proxy_bootstrap(&child->proxy);
    json_object_set_new(spec, "bootstrap", json_string(kf_address_show(&address).text));
    char *text = kf_must(json_dumps(spec, 0));
    kf_child_send(child, (struct kf_workload_message){KF_WORKLOAD_OPEN}, text, -1);
    free(text);
    return true;
}

/* These messages are few and small, so the socket has room for them. */
void kf_child_send(const struct kf_workload_child *child, struct kf_workload_message message,
                   const char *text, int fd)
{
    message.text_size = text ? (int32_t)strlen(text) : 0;
    struct iovec parts[] = {{&message, sizeof message}, {(char *)text, (size_t)message.text_size}};
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct msghdr header = {.msg_iov = parts, .msg_iovlen = KF_COUNT(parts)};
    if (fd >= 0) {
        header.msg_control = control;
        header.msg_controllen = sizeof control;
        struct cmsghdr *rights = (struct cmsghdr *)control;
        *rights = (struct cmsghdr){
            .cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    }
    if (child->readable)
        sendmsg(child->socket, &header, 0);
}

void kf_child_free(struct kf_workload_child *child)
{
    if (child->readable) {
        event_free(child->readable);
        /* With it goes a command that it runs for a sink. */
        kill(-child->pid, SIGKILL);
    }
    if (child->pid > 0) {
        waitpid(child->pid, NULL, 0);
        kf_process_set_helper(child->pid, false);
        evbuffer_free(child->input);
    }
    if (child->socket)
        close(child->socket);
    kf_proxy_free(&child->proxy);
    kf_faults_free(&child->faults);
    kf_bus_free(&child->bus);
}
