/* A script's faults, armed on other proxies for a short time that is renewed while it lives. */
#ifndef KF_CTL_LEASES_H
#define KF_CTL_LEASES_H

#include "ctl/streams.h"
#include "fault/faults.h"

enum { KF_LEASE_MS = 10000, KF_RENEW_MS = 3000 };

/* One fault on one proxy. */
struct kf_lease {
    struct kf_fault *fault;
    size_t proxy;
    int64_t id;     /* there */
    bool has_ended; /* there; a delay may still be running */
};

struct kf_leases {
    struct kf_remote_faults remote; /* first, so that it can be converted back */
    const struct kf_streams *streams;
    struct kf_faults *faults;
    KF_VEC(struct kf_lease) all;
    bool has_failed; /* a proxy refused a fault; `failure` says why */
    struct kf_error failure;
};

/* From here on, what is armed in `faults` is armed on the proxies. */
void kf_leases_open(struct kf_leases *leases, const struct kf_streams *streams,
                    struct kf_faults *faults);

/* Takes events as a kf_stream_filter gets them. */
void kf_leases_on_event(struct kf_leases *leases, size_t proxy, const struct kf_event *event);

/* Each fault then lasts for this long more. Returns how many there are. */
size_t kf_leases_renew(struct kf_leases *leases, int64_t ttl_ms);

/* It undoes nothing. */
void kf_leases_free(struct kf_leases *leases);

#endif
