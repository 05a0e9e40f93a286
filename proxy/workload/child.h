/*
 * The process kafault-workload, and the listener of its own through which it reaches the cluster.
 * That is a second proxy, with the same way to the brokers, whose events go nowhere.
 */
#ifndef KF_WORKLOAD_CHILD_H
#define KF_WORKLOAD_CHILD_H

#include <event2/buffer.h>

#include "relay/proxy.h"
#include "workload/message.h"

/* `text` is "" if the message has none. The process's end comes as KF_WORKLOAD_FAILED. */
typedef void kf_child_handler(void *context, const struct kf_workload_message *message,
                              const char *text);

/* Zeroed is none. It must not move once it is started. */
struct kf_workload_child {
    struct kf_net_options options;
    struct kf_frontend frontend;
    struct kf_event_bus bus;
    struct kf_model model;
    struct kf_faults faults;
    struct kf_proxy proxy;
    pid_t pid;
    int socket;
    struct event *readable; /* NULL once the process has closed its end */
    struct evbuffer *input;
    kf_child_handler *handler;
    void *context;
};

/* Sends it the spec, with the listener's address as "bootstrap". Free it even if this fails. */
KF_MUST_USE bool kf_child_start(struct kf_workload_child *child, const struct kf_proxy *like,
                                json_t *spec, kf_child_handler *handler, void *context,
                                struct kf_error *error);
/* `text` may be NULL. `fd` is passed along, unless it is -1. */
void kf_child_send(const struct kf_workload_child *child, struct kf_workload_message message,
                   const char *text, int fd);
void kf_child_free(struct kf_workload_child *child);

#endif
