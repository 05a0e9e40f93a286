/* One check: what it is given, and how it reports. checks.c has the list. */
#ifndef KF_CHECK_CHECK_H
#define KF_CHECK_CHECK_H

#include "base/duration.h"
#include "model/model.h"

enum kf_severity {
    KF_ALWAYS, /* no correct client trips it, so it fails the run */
    KF_STRICT, /* a correct application can, so it warns unless asked for */
    KF_BUDGET, /* it has a limit, and is there only if that is given */
};

#define KF_IN(protocol) (1U << KF_PROTOCOL_##protocol)
enum {
    KF_IN_EXCLUSIVE_GROUPS = KF_IN(EAGER) | KF_IN(COOPERATIVE) | KF_IN(CONSUMER) | KF_IN(STREAMS),
    KF_IN_READING_GROUPS = KF_IN_EXCLUSIVE_GROUPS | KF_IN(SHARE),
    KF_IN_ALL_GROUPS = KF_IN_READING_GROUPS | KF_IN(OTHER),
};

struct kf_check;

/* Any of the functions may be NULL. The two that inspect are called a few times a second. */
struct kf_check_kind {
    const char *name;
    enum kf_severity severity;
    unsigned protocols;
    bool reads_fetches; /* so it cannot judge members that share a client */
    void (*on_observation)(struct kf_check *check, const struct kf_observation *observation);
    void (*inspect_group)(struct kf_check *check, const struct kf_group *group);
    void (*inspect_member)(struct kf_check *check, const struct kf_member *member);
    const char *limit_key; /* of a budget, among the options */
};

enum { KF_MOST_EVIDENCE = 5 };

struct kf_finding {
    const struct kf_group *group;
    const struct kf_member *member; /* or NULL */
    const char *topic;              /* or NULL */
    int32_t partition;
    int64_t at_ms;                                /* 0 stands for now */
    struct kf_event_ref events[KF_MOST_EVIDENCE]; /* those with a number count */
    char *message;
};

struct kf_check {
    const struct kf_check_kind *kind;
    int64_t settle_ms, limit;
    bool is_on, fails, is_required;
    int64_t since_ms; /* what began earlier is not counted against a budget */
    bool is_final;    /* the run is ending */
    bool has_applied;
    KF_VEC(struct kf_finding) findings;
    bool has_more_findings;
    struct kf_map found, pending;
    char *skip_reason;
};

/* Findings about the same things and the same first event are one. */
KF_PRINTF(3)
void kf_check_find(struct kf_check *check, struct kf_finding finding, const char *format, ...);
void kf_check_retract(struct kf_check *check, size_t index);
/* A finding about the observation's member and partition, shown by its earlier event and the
 * present one.
 */
struct kf_finding kf_finding_of(const struct kf_observation *observation);
/* The check cannot judge something. The first reason is kept. */
KF_PRINTF(2) void kf_check_skip(struct kf_check *check, const char *format, ...);

enum kf_deadline_kind {
    KF_DUE_ONCE,       /* the run is undecided if it ends before this is done */
    KF_DUE_REPEATEDLY, /* the next time is always still to come */
};

/*
 * Whether something that fell due at `since_ms` has been left undone for longer than --settle.
 * `subject` is the member or group being inspected; until then, the check may be in doubt about it.
 */
bool kf_check_is_overdue(struct kf_check *check, const struct kf_group *group, const void *subject,
                         int64_t since_ms, enum kf_deadline_kind kind);
/* As kf_check_is_overdue, not counting from before the member was last hindered. */
bool kf_check_member_is_overdue(struct kf_check *check, const struct kf_member *member,
                                int64_t since_ms, enum kf_deadline_kind kind);
/* Forgets any doubt about the subject, before it is inspected again. */
void kf_check_clear_pending(struct kf_check *check, const void *subject);
void kf_check_free(struct kf_check *check);

static inline struct kf_duration_text kf_time_since(const struct kf_group *group, int64_t since_ms)
{
    return kf_duration_show(KF_MAX(group->model->now.at_ms - since_ms, 0));
}

#endif
