/* Prometheus metrics. No label takes more values than a fixed number, whatever clients send. */
#ifndef KF_HTTP_METRICS_H
#define KF_HTTP_METRICS_H

#include <event2/buffer.h>

#include "relay/proxy.h"

enum { KF_NAMED_GROUPS = 100, KF_PAUSE_BUCKETS = 9, KF_CAUSE_KINDS = KF_CAUSE_REQUESTED + 1 };

struct kf_group_counts {
    char *label;
    size_t members, paused, partly_seen; /* as of the last scrape */
    int64_t rebalances[KF_CAUSE_KINDS];
    int64_t rebalancing_ms;
    int64_t pauses[KF_PAUSE_BUCKETS + 1]; /* the last is of those longer than any bucket */
    int64_t pause_ms;
};

/* Zeroed is empty. */
struct kf_metrics {
    KF_VEC(struct kf_group_counts) groups; /* in the order first seen; an empty label is of many */
    struct kf_map slots;                   /* an index into those, by group id */
    int64_t hits[KF_ACTION_KINDS];
    int64_t aborts;
    int64_t
        broker_errors[KF_ERROR_COUNT]; /* by code; the first counts those that the table lacks */
};

void kf_metrics_on_event(struct kf_metrics *metrics, const struct kf_faults *faults,
                         const struct kf_event *event);
void kf_metrics_on_observation(struct kf_metrics *metrics,
                               const struct kf_observation *observation);
void kf_metrics_write(struct kf_metrics *metrics, const struct kf_proxy *proxy,
                      bool is_recorder_failing, struct evbuffer *out);
void kf_metrics_free(struct kf_metrics *metrics);

#endif
