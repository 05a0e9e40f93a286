/* The scopes that are open, for every resource that may belong to one. */
#ifndef KF_HTTP_SCOPE_LIST_H
#define KF_HTTP_SCOPE_LIST_H

#include "http/state.h"
#include "workload/spec.h"
#include "workload/workload.h"

struct kf_scope {
    struct kf_map groups; /* that it has seen, which are kept for its report */
    int64_t id, expires_ms;
    char *name;
    json_t *patterns;

    struct kf_workload *workload; /* NULL without one */
    char token[KF_TOKEN_SIZE];
    struct kf_outcome outcome; /* of its own faults, scripts and groups */
};

/* Reads `scope`, and leaves `*scope` alone without one. */
KF_MUST_USE bool kf_input_scope(const struct kf_control *control, struct kf_exchange *exchange,
                                struct kf_scope **scope);
/* The open one that holds the group, or NULL. */
struct kf_scope *kf_scope_of_group(const struct kf_control *control, const char *group);
/* NULL unless it is open. */
struct kf_scope *kf_scope_with_id(const struct kf_control *control, int64_t id);

#endif
