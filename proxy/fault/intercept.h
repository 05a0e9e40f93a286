/* What rules and racks do to the messages of one call. When those leave is up to the relay. */
#ifndef KF_FAULT_INTERCEPT_H
#define KF_FAULT_INTERCEPT_H

#include "fault/match.h"
#include "wire/endpoints.h"

/* Zeroed is untouched. */
struct kf_intercept {
    struct kf_match match;    /* on the request, and then on the response */
    struct kf_fault *overlay; /* hit the request; its error or emptiness goes into the response */
    bool is_answered;         /* the delivered message is set, and the broker is not to be asked */
    int64_t not_before_ms;    /* when a fetch that was emptied would have been answered */
};

/* `body` is the request's, undecoded. */
void kf_intercept_request(struct kf_faults *faults, const struct kf_decoder *decoder,
                          struct kf_call *call, struct kf_bytes body,
                          struct kf_intercept *intercept);
/*
 * Keeps the partitions that a ShareFetch's fault is for out of the broker's session, and puts them
 * back afterwards. `*is_reduced` is whether this connection's session lacks some.
 */
void kf_intercept_share_session(const struct kf_decoder *decoder, struct kf_call *call,
                                const struct kf_intercept *intercept, bool *is_reduced);
/* Applies the request's overlay, and unless `only_overlay`, the rules on responses. */
void kf_intercept_response(struct kf_faults *faults, const struct kf_decoder *decoder,
                           struct kf_call *call, bool only_overlay, struct kf_intercept *intercept);
/* Gives a broker in a response the rack that a fault chose for it. */
void kf_intercept_rack(struct kf_faults *faults, const struct kf_decoder *decoder,
                       struct kf_call *call, const struct kf_endpoint *endpoint);
/* Makes a fetching client ask for Metadata, if racks have changed since `*changes_seen`. */
void kf_intercept_prompt_refresh(const struct kf_faults *faults, const struct kf_decoder *decoder,
                                 struct kf_call *call, int64_t *changes_seen);
void kf_intercept_release(struct kf_intercept *intercept);

#endif
