/* Connects to the first of several addresses that answers, trying every IP address of each. */
#ifndef KF_RELAY_DIAL_H
#define KF_RELAY_DIAL_H

#include <event2/event.h>

#include "relay/address.h"
#include "relay/resolver.h"

/* Reach `actual` in place of `advertised`. Without ports, it stands for every port of the host. */
struct kf_address_override {
    struct kf_address advertised, actual;
};

struct kf_dialer {
    struct event_base *base;
    const struct kf_address_override *address_overrides;
    size_t address_override_count;
    struct kf_resolver resolver;
};

/*
 * `fd` is -1 on failure, and `failure` then says why. Otherwise `reached` is the index of the
 * address. The dial is freed by then. Never called from inside kf_dial_start.
 */
typedef void kf_dial_done(void *context, int fd, size_t reached, const char *failure);

/* Tries them in turn, starting with `first`. */
struct kf_dial *kf_dial_start(struct kf_dialer *dialer, const struct kf_address *addresses,
                              size_t count, size_t first, kf_dial_done *done, void *context);
void kf_dial_cancel(struct kf_dial *dial);

#endif
