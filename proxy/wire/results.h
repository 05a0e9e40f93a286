/* Responses that are a list of results for things other than groups, topics and partitions. */
#ifndef KF_WIRE_RESULTS_H
#define KF_WIRE_RESULTS_H

#include "wire/message.h"

/* `asked` is the part of the request that the result answers, or NULL if that is not known. */
typedef void kf_result_visitor(struct kf_value *result, const struct kf_value *asked,
                               void *context);

/*
 * Leaves the response with one result for each thing asked, which holds only what names that thing,
 * and visits each. Returns false, and does nothing, for a response of another kind.
 */
bool kf_results_rebuild(struct kf_message *response, const struct kf_message *request,
                        kf_result_visitor *visit, void *context);

#endif
