/* Errors and empty fetches, in the shape that a broker gives them. */
#ifndef KF_WIRE_FAILURE_H
#define KF_WIRE_FAILURE_H

#include "wire/places.h"

/* Whether its response has an error code anywhere. */
bool kf_api_can_fail(const struct kf_api *api);
/* Whether the scope is narrow, and the API's response has error codes for topics or partitions. */
bool kf_fails_in_part(const struct kf_api *api, const struct kf_place_filter *scope);
/* Whether brokers give it to topics or partitions, though the API has a code above them. */
bool kf_error_is_for_places(const struct kf_api *api, int16_t code);
/* Whether it is an OffsetFetch that a broker could answer with UNSTABLE_OFFSET_COMMIT. */
bool kf_request_requires_stable(const struct kf_message *request);

/*
 * Puts the error into a response, be it the broker's or a new one. A narrow scope fails its
 * partitions and leaves the rest. Otherwise the error goes to the group or the top level where
 * the version has such a field and a broker would use it, and else to every partition or whatever
 * else was asked for. A share partition that holds records is left as it is.
 */
void kf_fail_response(struct kf_message *response, const struct kf_message *request, int16_t code,
                      const struct kf_place_filter *scope);
/* Fails one partition, which an incremental Fetch response may not have listed. */
void kf_fail_partition(struct kf_message *response, const struct kf_place *place, int16_t code);
/* A response, in the request's arena, that fails the whole request. */
struct kf_message *kf_failed_response(const struct kf_message *request, int16_t code);

/* Takes the records in scope out of a fetch response, but for those of a share group. */
void kf_remove_records(struct kf_message *response, const struct kf_place_filter *scope);
int64_t kf_record_bytes(const struct kf_message *response);

#endif
