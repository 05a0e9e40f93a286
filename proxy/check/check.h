/* One check: what it is given, and how it reports. checks.c has the list. */
#ifndef KF_CHECK_CHECK_H
#define KF_CHECK_CHECK_H

#include "base/duration.h"
#include "check/grace.h"
#include "records/tracker.h"

#define KF_IN(protocol) (1U << KF_PROTOCOL_##protocol)
enum {
    KF_IN_EXCLUSIVE_GROUPS = KF_IN(EAGER) | KF_IN(COOPERATIVE) | KF_IN(CONSUMER) | KF_IN(STREAMS),
    KF_IN_READING_GROUPS = KF_IN_EXCLUSIVE_GROUPS | KF_IN(SHARE),
    /* These two are kinds within the protocols "other" and "assign". */
    KF_IN_CONNECT = KF_IN(OTHER) << 1,
    KF_IN_READERS_WITH_NO_ID = KF_IN(OTHER) << 2,
    KF_IN_ALL_GROUPS = KF_IN_READING_GROUPS | KF_IN(OTHER) | KF_IN_CONNECT,
};

struct kf_check;
struct kf_check_options;

/* Any of the functions may be NULL. Those that inspect are called a few times a second. */
struct kf_check_kind {
    const char *name;

    unsigned protocols; /* of the groups that it is about; 0 if it is about something else */
    bool reads_fetches; /* so members that share a client are not inspected */
    void (*on_observation)(struct kf_check *check, const struct kf_observation *observation);
    void (*inspect_group)(struct kf_check *check, const struct kf_group *group);
    void (*inspect_member)(struct kf_check *check, const struct kf_member *member);
    /* These are for a check about topics, producers or clients. It sets `has_applied` once it meets
     * one. */
    void (*inspect_run)(struct kf_check *check);
    void (*on_event)(struct kf_check *check, const struct kf_event *event);
    /* For a check of the records, which is there only with a sink. It is called once they are
     * tallied. */
    void (*judge_records)(struct kf_check *check);
    const char
        *limit_key; /* of a budget, in a recording's options; it is there only if that is given */
};

enum { KF_MOST_EVIDENCE = 5 };

/* It names what it is about, and so outlives that. Any name may be NULL. */
struct kf_finding {
    const char *group, *member, *topic;
    int32_t partition;
    const char *client;                           /* its id, for one that is no member */
    int64_t at_ms;                                /* 0 stands for now */
    struct kf_event_ref events[KF_MOST_EVIDENCE]; /* those with a number count */
    const char *message;
    /* How a correct application could have done the same, which makes it a warning; or NULL.
     * Static. */
    const char *doubt;
    const void *subject;           /* for kf_check_doubt; only ever compared */
    int64_t serial;                /* tells apart findings that have all else in common */
    int64_t skipped, skipped_from; /* records that were passed over, or 0 */
    bool was_reset;                /* they were, since there was no committed offset */
    bool follows_refusal;          /* the reader began there after its OffsetFetch had failed */
    bool is_of_library;            /* no application or setting can cause it */
};

struct kf_check {
    const struct kf_check_kind *kind;
    const struct kf_model *model;
    const struct kf_grace *grace;
    int64_t settle_ms, limit;
    const struct kf_check_options *options;
    const json_t *groups; /* patterns of those to judge, or NULL for all */
    const struct kf_tracker *tracker;
    bool is_on, is_strict, is_required;
    int64_t since_ms; /* what began earlier is not counted against a budget */
    bool is_final;    /* the run is ending */
    bool has_applied;
    bool is_waiting; /* its last inspection found something that more time would decide */

    struct kf_map states; /* see kf_check_state */
    KF_VEC(struct kf_finding) findings;
    bool has_more_findings;
    struct kf_map found;
    struct kf_map undoubted; /* the subjects of findings that have no doubt */
    struct kf_map pending;   /* the subjects that are late, and not yet overdue */
    struct kf_map excused;   /* those that would be overdue but for their grace */
    char *skip_reason;
};

/* The check's own memory of a member or another subject, zeroed at first. It goes with a member. */
void *kf_check_state(struct kf_check *check, const void *subject, size_t size);
void kf_check_forget(struct kf_check *check, const void *subject);

/* Copies the names. Findings about the same things and the same first event are one. */
KF_PRINTF(3)
void kf_check_find(struct kf_check *check, struct kf_finding finding, const char *format, ...);
/* Makes it a warning. `doubt` is static. */
void kf_finding_add_doubt(struct kf_finding *finding, const char *doubt);
/* Makes the findings about the subject warnings, as when it has recovered. */
void kf_check_doubt(struct kf_check *check, const void *subject, const char *doubt);
/* Whether it is beyond the scope, or exempt by --ignore-group or --ignore-topic. Either may be
 * NULL. */
bool kf_check_ignores(const struct kf_check *check, const char *group, const char *topic);
/* Whether any finding fails the run. */
bool kf_check_has_failed(const struct kf_check *check);
void kf_check_retract(struct kf_check *check, size_t index);
/* So that a later finding about the partition's present pause replaces the earlier. */
void kf_check_retract_pause(struct kf_check *check, const struct kf_partition *partition);
/* `member` and `partition` may be NULL. So may the events be zeroed. */
struct kf_finding kf_finding_about(const struct kf_group *group, const struct kf_member *member,
                                   const struct kf_partition *partition, struct kf_event_ref first,
                                   struct kf_event_ref second);
/* About the observation's member, shown by an earlier event and the observation's own. */
struct kf_finding kf_finding_of(const struct kf_observation *observation,
                                const struct kf_partition *partition, struct kf_event_ref earlier);
/* A guess never decides a check: this skips it if the member's fetches may be another's. */
bool kf_check_can_read_fetches(struct kf_check *check, const struct kf_member *member);
/* A count is found when it reaches the limit, and after that only if it began unwatched. */
static inline bool kf_check_count_is_due(const struct kf_check *check, int64_t count, int64_t limit,
                                         int64_t first_ms)
{
    return count == limit || (count > limit && first_ms < check->since_ms);
}

/* Skips the check if a capture lacks what it needs of the group, which may be NULL. */
bool kf_check_meets_gap(struct kf_check *check, const struct kf_group *group);
/* The check cannot judge something. The first reason is kept. */
KF_PRINTF(2) void kf_check_skip(struct kf_check *check, const char *format, ...);

enum kf_deadline_kind {
    KF_DUE_ONCE,       /* the run is undecided if it ends before this is done */
    KF_DUE_REPEATEDLY, /* the next time is always still to come */
};

/*
 * Whether something that fell due at `since_ms` has been left undone for longer than --settle,
 * not counting the time until `excused_ms`. Before that, the check may be pending on `subject`.
 */
bool kf_check_is_overdue(struct kf_check *check, const void *subject, int64_t since_ms,
                         int64_t excused_ms, enum kf_deadline_kind kind);
/* The same, with the member's grace. */
bool kf_check_member_is_overdue(struct kf_check *check, const struct kf_member *member,
                                int64_t since_ms, enum kf_deadline_kind kind);
/* Call it before the subject is inspected again. */
void kf_check_clear_pending(struct kf_check *check, const void *subject);

void kf_check_free(struct kf_check *check);

static inline struct kf_duration_text kf_time_since(const struct kf_check *check, int64_t since_ms)
{
    return kf_duration_show(KF_MAX(check->model->now.at_ms - since_ms, 0));
}

#endif
