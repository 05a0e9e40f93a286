/* A few requests of kafault's own to one broker, one at a time. It runs the event loop as it waits.
 */
#ifndef KF_RELAY_ADMIN_H
#define KF_RELAY_ADMIN_H

#include "relay/proxy.h"

struct kf_admin {
    struct kf_proxy *proxy;
    const struct kf_address *address;
    struct kf_dial *dial;
    struct kf_socket socket;
    const struct kf_message *request;
    struct kf_message *response;
    bool has_failed;
};

/* `address` is borrowed. A failure to connect shows in the first call. */
void kf_admin_open(struct kf_admin *admin, struct kf_proxy *proxy,
                   const struct kf_address *address);
/* The response, in the request's arena. NULL if none came within a few seconds. */
const struct kf_message *kf_admin_call(struct kf_admin *admin, const struct kf_message *request);
void kf_admin_close(struct kf_admin *admin);

#endif
