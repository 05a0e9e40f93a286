/* What the rules say should happen to one request or response. */
#ifndef KF_FAULT_MATCH_H
#define KF_FAULT_MATCH_H

#include "fault/call_context.h"
#include "fault/faults.h"

struct kf_hit {
    struct kf_fault *fault;
    int64_t delay_ms;
    int64_t releases; /* the fault's, at the time */
};

/* Zeroed means that no rule fired. */
struct kf_match {
    struct kf_hit *hits;
    size_t count;
    struct kf_fault *decider; /* the first with an error or a drop */
    bool edits;               /* some rule sets or edits fields */
    bool closes;              /* the decider ends the connection, whatever its rule says */
};

/* Fires every matching rule, in id order. The match must be released. */
struct kf_match kf_faults_match(struct kf_faults *faults,
                                const struct kf_call_context *call_context);
/* Drops its references to the faults that it hit, and leaves it zeroed. */
void kf_match_release(struct kf_match *match);

/* These two follow the faults, which may be released or removed while the call waits. */
bool kf_match_holds(const struct kf_match *match);
int64_t kf_match_delay_ms(const struct kf_match *match);

/* `message` is the call's, as it is to leave the proxy. */
void kf_match_edit(const struct kf_match *match, const struct kf_call_context *call_context,
                   struct kf_message *message);
/* Whether the fault's `group`, `state` and `member` match. */
bool kf_fault_is_for_sender(struct kf_faults *faults, struct kf_fault *fault,
                            const struct kf_call_context *call_context,
                            const struct kf_sender *sender);
/* The part of a message that the fault's error or emptiness is for. */
struct kf_place_filter kf_fault_place_filter(const struct kf_fault *fault,
                                             const struct kf_topic_table *topic_table);

#endif
