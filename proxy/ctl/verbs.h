/* What can be said to "kafault ctl", and the request that each verb becomes. */
#ifndef KF_CTL_VERBS_H
#define KF_CTL_VERBS_H

#include "ctl/table.h"

/* How a verb differs from asking every proxy and printing the answers. */
enum kf_verb_kind {
    KF_TO_ALL,
    KF_TO_ONE,           /* its argument is an id, which means nothing to another proxy */
    KF_TO_ALL_THAT_KNOW, /* it is enough that some proxy knows the group or member */
    KF_TO_MEMBERS_PROXY, /* of the member */
    KF_AWAITS_GROUP,
    KF_AWAITS_SCRIPT,
    KF_STARTS_SCRIPT,
    KF_CLOSES_SCOPE,
    KF_REPORTS,
    KF_STREAMS,
    KF_WATCHES,
    KF_DUMPS,
};

struct kf_verb {
    const char *name;
    /* Each is in the path, or else the field of that name. [X] is optional, and X... a list. */
    const char *operands;
    const char *method, *path;
    enum kf_table_kind table;
    enum kf_verb_kind kind;
    const char *summary;
};

extern const struct kf_verb KF_VERBS[];
extern const size_t KF_VERB_COUNT;

struct kf_ctl_call {
    const struct kf_verb *verb;
    const char *subject; /* its first operand, or NULL */
    struct kf_buffer path;
    json_t *fields;
};

/* Reads VERB [OPERAND...] [KEY=VALUE...]. Free it even if this fails. */
KF_MUST_USE bool kf_ctl_call_read(struct kf_ctl_call *call, char *const *words, size_t count,
                                  struct kf_error *error);
/* Call it once: it moves the fields into the path where the method has no body. */
struct kf_ctl_request kf_ctl_call_request(struct kf_ctl_call *call);
void kf_ctl_call_free(struct kf_ctl_call *call);
void kf_verbs_describe(FILE *out);

#endif
