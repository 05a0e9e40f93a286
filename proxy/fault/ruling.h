/* What the rules say should happen to one request or response. */
#ifndef KF_FAULT_RULING_H
#define KF_FAULT_RULING_H

#include "fault/faults.h"
#include "fault/subject.h"

struct kf_hit {
    struct kf_fault *fault;
    int64_t delay_ms;
    int64_t releases; /* the fault's, at the time */
};

/* Zeroed means that no rule fired. */
struct kf_ruling {
    struct kf_hit *hits;
    size_t count;
    struct kf_fault *decider; /* the first with an error or a drop */
    bool edits;               /* some rule sets or edits fields */
    bool closes;              /* the decider ends the connection, whatever its rule says */
};

/* Fires every matching rule, in id order. The ruling's memory is the arena's. */
struct kf_ruling kf_faults_judge(struct kf_faults *faults, const struct kf_subject *subject,
                                 struct kf_arena *arena);

/* These two follow the faults, which may be released or removed while the call waits. */
bool kf_ruling_holds(const struct kf_ruling *ruling);
int64_t kf_ruling_delay_ms(const struct kf_ruling *ruling);

/* `message` is the subject's, as it is to leave the proxy. */
void kf_ruling_edit(const struct kf_ruling *ruling, const struct kf_subject *subject,
                    struct kf_message *message);
/* Whether the fault's `group`, `state` and `member` match. */
bool kf_fault_is_for_sender(struct kf_faults *faults, struct kf_fault *fault,
                            const struct kf_subject *subject, const struct kf_sender *sender);
/* The part of a message that the fault's error or emptiness is for. */
struct kf_scope kf_fault_scope(const struct kf_fault *fault, const struct kf_catalog *catalog);

#endif
