/* A scope's own topics, input and sinks. */
#ifndef KF_HTTP_SCOPE_RECORDS_H
#define KF_HTTP_SCOPE_RECORDS_H

#include "http/scope_list.h"

/* Reads the fields for them. `*spec` stays NULL if there are none; the caller frees it. */
KF_MUST_USE bool kf_input_workload(const struct kf_control *control, struct kf_exchange *exchange,
                                   json_t **spec);
/* Refuses the request if it fails. */
KF_MUST_USE bool kf_scope_start_workload(const struct kf_control *control,
                                         struct kf_exchange *exchange, struct kf_scope *scope,
                                         const json_t *spec);
/* Stops the input. Returns whether the groups have caught up, or have stopped making progress. */
bool kf_scope_is_drained(const struct kf_scope *scope);
/* Has the sinks read to their ends. Returns whether that is done. */
bool kf_scope_has_read_sinks(const struct kf_scope *scope);

#endif
