/* kafault proxy: serves until it is told to stop. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/commands.h"
#include "runner/lifecycle.h"
#include "runner/startup.h"

struct service {
    struct kf_runtime runtime;
    struct event *input; /* NULL without --stop-at-eof */
    bool is_stopped;
    bool must_hurry; /* only a first SIGTERM drains */
};

static void on_signal(void *context, int number, bool from_terminal)
{
    (void)from_terminal;
    struct service *service = context;
    if (number == SIGHUP && !service->is_stopped)
        kf_runtime_reload(&service->runtime);
    if (number != SIGTERM && number != SIGINT && number != SIGQUIT)
        return;
    service->must_hurry |= service->is_stopped || number != SIGTERM;
    service->is_stopped = true;
}

static void on_input(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    char ignored[BUFSIZ];
    if (read(fd, ignored, sizeof ignored) > 0)
        return;
    struct service *service = context;
    service->is_stopped = true;
    event_del(service->input);
}

static void watch_input(struct service *service)
{
    service->input = kf_must(
        event_new(service->runtime.base, STDIN_FILENO, EV_READ | EV_PERSIST, on_input, service));
    /* A file cannot be watched, and has an end. */
    service->is_stopped |= event_add(service->input, NULL) != 0;
}

static bool is_stopped(void *context)
{
    return ((const struct service *)context)->is_stopped;
}

enum kf_exit kf_command_proxy(struct kf_options *options)
{
    struct service service = {.runtime = {options, .on_signal = on_signal, .context = &service}};
    enum kf_exit status = KF_EXIT_ERROR;
    if (kf_runtime_start(&service.runtime)) {
        if (options->stops_at_eof)
            watch_input(&service);
        kf_runtime_wait(&service.runtime, is_stopped, 0);
        if (service.input)
            event_free(service.input);
        kf_runtime_drain(&service.runtime, &service.must_hurry);
        status = kf_runtime_finish(&service.runtime, NULL);
    }
    kf_runtime_free(&service.runtime);
    return status;
}
