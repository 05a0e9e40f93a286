/* What has happened in a group: rebalances, their causes, and who had what when. */
#ifndef KF_MODEL_HISTORY_H
#define KF_MODEL_HISTORY_H

#include "event/event.h"

#define KF_PROTOCOLS(X)                   \
    X(EAGER, "classic-eager")             \
    X(COOPERATIVE, "classic-cooperative") \
    X(CONSUMER, "consumer")               \
    X(SHARE, "share")                     \
    X(STREAMS, "streams")                 \
    X(ASSIGN, "assign")                   \
    X(OTHER, "other")

/* Each with its name in JSON, and how it reads with and without a member's name before it. */
#define KF_CAUSES(X)                                                                            \
    X(UNKNOWN, "unknown", "is gone, for a reason not seen here", "the cause was not seen here") \
    X(JOINED, "joined", "joined", NULL)                                                         \
    X(LEFT, "left", "left", NULL)                                                               \
    X(EVICTED, "evicted", "was evicted", NULL)                                                  \
    X(SESSION_EXPIRED, "session-expired", "was lost: its session expired", NULL)                \
    X(POLL_INTERVAL, "poll-interval", "was lost: it did not poll in time", NULL)                \
    X(FENCED, "fenced", "was fenced", NULL)                                                     \
    X(SUBSCRIPTION, "subscription", "changed its subscription", NULL)                           \
    X(METADATA, "metadata", "rejoined because the topics' metadata changed",                    \
      "the topics' metadata changed")                                                           \
    X(COORDINATOR_MOVED, "coordinator-moved", "started over because the coordinator moved",     \
      "the coordinator moved")                                                                  \
    X(REQUESTED, "requested", "asked to rejoin", NULL)

#define KF_PROTOCOL_CONSTANT(constant, name) KF_PROTOCOL_##constant,
enum kf_protocol { KF_PROTOCOLS(KF_PROTOCOL_CONSTANT) };
#define KF_CAUSE_CONSTANT(constant, name, phrase, sentence) KF_CAUSE_##constant,
enum kf_cause_kind { KF_CAUSES(KF_CAUSE_CONSTANT) };

struct kf_group;
struct kf_member;
struct kf_model;
struct kf_partition;

/* An event, as evidence. Zeroed is none. */
struct kf_event_ref {
    int64_t number; /* counted from the start event, so also its line in the recording */
    int64_t at_ms, connection;
    const char *what; /* an API's name, or a type of event; static */
    int16_t error;
};

struct kf_cause {
    enum kf_cause_kind kind;
    const struct kf_member *member;
    int64_t at_ms;
    bool inferred;
    int64_t fault;      /* or KF_UNKNOWN */
    const char *reason; /* in the client's own words, or NULL */
    bool in_outage;     /* the member could not reach its coordinator */
};

/* One member's time with one partition. */
struct kf_ownership_span {
    struct kf_partition *partition;
    const struct kf_member *member;
    int64_t from_ms, to_ms; /* to_ms is KF_UNKNOWN while it lasts */
};

/* A pause that no rebalance ended. */
struct kf_stall {
    struct kf_partition *partition;
    const struct kf_member *member; /* who had it, or NULL */
    int64_t from_ms, to_ms;
    int64_t fault;          /* or KF_UNKNOWN */
    bool inferred, is_open; /* an open one was last known to go on at to_ms */
};

enum kf_task_role { KF_TASK_ACTIVE, KF_TASK_STANDBY, KF_TASK_WARM_UP };

/* One member's time with one Kafka Streams task. */
struct kf_task {
    const char *subtopology; /* lives as long as the group; equal texts are one pointer */
    int32_t partition;
    enum kf_task_role role;
    bool inferred; /* the role */
    const struct kf_member *member;
    int64_t from_ms, to_ms; /* to_ms is KF_UNKNOWN while it lasts */
};

/* What one rebalance did to one partition. */
struct kf_reassignment {
    struct kf_partition *partition;
    struct kf_member *from, *to;  /* from is NULL if no one is known to have given it up */
    int64_t pause_ms, resumed_ms; /* the pause ended at resumed_ms */
    int64_t reread;               /* offsets fetched before and again, or KF_UNKNOWN */
    int32_t overlap_ms;           /* for which an earlier owner fetched beside the new one */
    bool is_first;                /* no one is known to have had it before */
    bool paused;
    bool awaits_fetch;
    bool inferred; /* from a fetch that another member of the client may have sent */
};

/* One call in a rebalance. */
struct kf_rebalance_call {
    const struct kf_member *member;
    int64_t asked_ms, delivered_ms; /* delivered_ms is 0 if the member never got an answer */
    uint32_t call;                  /* a hash that finds the step again while the call is open */
    int32_t generation;             /* or epoch, in the answer or else the request; or KF_UNKNOWN */
    int32_t fault;                  /* or KF_UNKNOWN */
    int16_t key, error;
};

struct kf_rebalance {
    int64_t start_ms, end_ms; /* end_ms is KF_UNKNOWN while it lasts */
    struct kf_event_ref began;
    struct kf_cause cause;
    KF_VEC(struct kf_cause) also; /* members that came or went while it lasted */
    bool confirmed;               /* a JoinGroup alone may come to nothing */
    bool reached_generation;
    int64_t stable_before_ms; /* when the one before it ended */
    int64_t last_progress_ms; /* whoever takes the next step has been waited for since */
    int64_t join_wait_ms;     /* from the last JoinGroup to the generation */
    const struct kf_member *slowest;
    int64_t slowest_ms;
    KF_VEC(struct kf_reassignment) reassignments;
    KF_VEC(struct kf_rebalance_call) calls;
    size_t calls_left_out;

    /* At its end. */
    enum kf_protocol protocol;
    int64_t generation;
    size_t members, idle_members;
    int64_t fewest_moves; /* that could have given as even a share; KF_UNKNOWN if not known */
};

const char *kf_protocol_name(enum kf_protocol protocol);
const char *kf_cause_name(enum kf_cause_kind kind);
/* As in "c2 joined". The caller frees it. */
char *kf_cause_words(const struct kf_cause *cause);
const char *kf_task_role_name(enum kf_task_role role);

static inline bool kf_cause_is_unknown(const struct kf_cause *cause)
{
    return cause->kind == KF_CAUSE_UNKNOWN && !cause->member;
}

static inline bool kf_reassignment_moves(const struct kf_reassignment *reassignment)
{
    return reassignment->from && reassignment->from != reassignment->to;
}

static inline size_t kf_rebalance_bytes(const struct kf_rebalance *rebalance)
{
    return sizeof *rebalance + rebalance->reassignments.count * sizeof(struct kf_reassignment) +
           rebalance->calls.count * sizeof(struct kf_rebalance_call) +
           rebalance->also.count * sizeof(struct kf_cause);
}

/* Takes NULL. */
void kf_rebalance_free(struct kf_rebalance *rebalance);
/* Adds the call to the rebalance under way, or brings its step up to date. */
void kf_history_add_call(const struct kf_member *member, const struct kf_event *event);
/* Forgets the spans and tasks that ended before that time, and every span of `partition`. */
void kf_history_forget_spans(struct kf_group *group, int64_t before_ms,
                             const struct kf_partition *partition);
/* Forgets the oldest rebalances, but never all, and the ownership spans that ended with them. */
void kf_history_forget(struct kf_group *group, size_t count);
/* Does that once the histories of all groups take too much memory. */
void kf_history_bound(struct kf_model *model);

#endif
