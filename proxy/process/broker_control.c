#include "process/broker_control.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

struct request {
    struct kf_broker_control *control;
    struct bufferevent *stream;
    int64_t fault;
    bool has_ended;
};

static void free_request(void *memory)
{
    bufferevent_free(((struct request *)memory)->stream);
    free(memory);
}

static void on_written(struct bufferevent *stream, void *context)
{
    if (((const struct request *)context)->has_ended &&
        !evbuffer_get_length(bufferevent_get_output(stream)))
        shutdown(bufferevent_getfd(stream), SHUT_WR);
}

static void on_event(struct bufferevent *stream, short what, void *context)
{
    struct request *request = context;
    struct kf_broker_control *control = request->control;
    int64_t fault = request->fault;
    if (what & BEV_EVENT_CONNECTED)
        return;
    char *answer = evbuffer_readln(bufferevent_get_input(stream), NULL, EVBUFFER_EOL_LF);
    kf_map_remove(&control->requests, kf_number_key(&fault));
    free_request(request);
    control->brokers.unfinished--;
    const char *failure = answer ? answer : "the local cluster's launcher does not answer";
    kf_real_brokers_on_done(control->faults, fault, strcmp(failure, "ok") == 0 ? NULL : failure);
    free(answer);
}

static void begin(struct kf_real_brokers *self, const struct kf_fault *fault)
{
    struct kf_broker_control *control = (struct kf_broker_control *)self;
    const struct kf_rule *rule = &fault->rule;
    struct request *request = kf_alloc(sizeof *request);
    struct bufferevent *stream = kf_must(
        bufferevent_socket_new(control->base, -1, BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS));
    *request = (struct request){control, stream, fault->id};
    kf_map_put(&control->requests, kf_number_key(&fault->id), request);
    self->unfinished++;

    struct evbuffer *line = bufferevent_get_output(stream);
    if (rule->add_partition)
        evbuffer_add_printf(line, "grow %s\n", rule->add_partition);
    else if (!rule->move_leader)
        evbuffer_add_printf(line, "%s %" PRId64 "\n", rule->kill_broker >= 0 ? "kill" : "stop",
                            KF_MAX(rule->kill_broker, rule->stop_broker));
    else if (rule->partition >= 0)
        evbuffer_add_printf(line, "move %s %" PRId64 "\n", rule->move_leader, rule->partition);
    else
        evbuffer_add_printf(line, "move %s\n", rule->move_leader);

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", control->path);
    bufferevent_setcb(stream, NULL, on_written, on_event, request);
    bufferevent_enable(stream, EV_READ);
    if (bufferevent_socket_connect(stream, (struct sockaddr *)&address, sizeof address) == 0)
        evutil_make_socket_closeonexec(bufferevent_getfd(stream));
    else
        bufferevent_trigger_event(stream, BEV_EVENT_ERROR, BEV_TRIG_DEFER_CALLBACKS);
}

static void end(struct kf_real_brokers *self, int64_t fault)
{
    struct request *request =
        kf_map_get(&((struct kf_broker_control *)self)->requests, kf_number_key(&fault));
    if (!request)
        return;
    request->has_ended = true;
    on_written(request->stream, request);
}

void kf_broker_control_open(struct kf_broker_control *control, struct event_base *base,
                            struct kf_faults *faults, int64_t count)
{
    *control = (struct kf_broker_control){{count, begin, end}, base, faults};
    faults->real_brokers = &control->brokers;
}

void kf_broker_control_free(struct kf_broker_control *control)
{
    kf_map_free(&control->requests, free_request);
}
