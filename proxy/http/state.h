/* What the files of this folder share. */
#ifndef KF_HTTP_STATE_H
#define KF_HTTP_STATE_H

#include "http/control.h"
#include "http/input.h"
#include "http/metrics.h"
#include "http/server.h"

enum { KF_DEFAULT_WAIT_MS = 60 * 1000 };

/* A toxic by the name that Toxiproxy's clients know it by. */
struct kf_named_toxic {
    char *name;
    struct kf_fault *fault;
    json_t *attributes;
};

/* The last attempt to reach the cluster for /readyz. */
struct kf_readiness {
    struct kf_dial *dial; /* NULL unless one is under way */
    int64_t checked_ms;
    bool reaches_cluster;
};

struct kf_control {
    struct kf_control_setup setup;
    struct kf_faults *faults;
    const struct kf_model *model;
    struct kf_server server;
    char *token;
    struct event *sweeper;
    bool is_draining;

    KF_VEC(struct kf_scope *) scopes; /* that are open */
    KF_VEC(struct kf_scope *)
    closed_scopes; /* for a minute, so that each format of report can be had */
    int64_t last_scope, last_script;
    KF_VEC(struct kf_remote_script *) scripts; /* in the order of their ids */
    KF_VEC(struct kf_named_toxic) toxics;
    struct kf_fault *disabling; /* the outage that stands for a disabled proxy, if any ever did */
    bool is_deleted;            /* for as long as that outage lasts */
    struct kf_metrics metrics;
    struct kf_readiness readiness;
};

/* Answers the request, or leaves it to wait. */
typedef void kf_handler(struct kf_control *control, struct kf_exchange *exchange);

#endif
