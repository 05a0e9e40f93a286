/* What the model knows of a group. Only this folder changes any of it. */
#ifndef KF_GROUP_GROUP_H
#define KF_GROUP_GROUP_H

#include "base/map.h"
#include "event/event.h"

#define KF_PROTOCOLS(X)                   \
    X(EAGER, "classic-eager")             \
    X(COOPERATIVE, "classic-cooperative") \
    X(CONSUMER, "consumer")               \
    X(SHARE, "share")                     \
    X(STREAMS, "streams")                 \
    X(OTHER, "other")

/* Each with its name in JSON, and how it reads after the name of the member behind it. */
#define KF_CAUSES(X)                                                          \
    X(UNKNOWN, "unknown", "is gone, for a reason not seen here")              \
    X(JOINED, "joined", "joined")                                             \
    X(LEFT, "left", "left")                                                   \
    X(EVICTED, "evicted", "was evicted")                                      \
    X(SESSION_EXPIRED, "session-expired", "was lost: its session expired")    \
    X(POLL_INTERVAL, "poll-interval", "was lost: it left over a missed poll") \
    X(SUBSCRIPTION, "subscription", "changed its subscription")               \
    X(METADATA, "metadata", "rejoined because the topics' metadata changed")  \
    X(REQUESTED, "requested", "asked to rejoin")

#define KF_PROTOCOL_CONSTANT(constant, name) KF_PROTOCOL_##constant,
enum kf_protocol { KF_PROTOCOLS(KF_PROTOCOL_CONSTANT) };
#define KF_CAUSE_CONSTANT(constant, name, phrase) KF_CAUSE_##constant,
enum kf_cause_kind { KF_CAUSES(KF_CAUSE_CONSTANT) };

/* One source address, client id and process. */
struct kf_client {
    char *key, *client_id, *software;
    int64_t pid;
    size_t connections;
    KF_VEC(struct kf_member *) members;
};

struct kf_cause {
    enum kf_cause_kind kind;
    const struct kf_member *member;
    int64_t at_ms;
    bool inferred;
    int64_t fault;      /* or KF_UNKNOWN */
    const char *reason; /* in the client's own words, or NULL */
};

/* One member id, which is all that the coordinator knows a member by. */
struct kf_seat {
    char *id;
    struct kf_member *member;
    int64_t generation;
    int64_t heard_ms; /* when the coordinator last restarted its session timer */
    int64_t removed_ms;
    bool counted;            /* by the coordinator */
    bool synced;             /* its assignment for `generation` was delivered */
    bool presumed_gone;      /* on no evidence but silence */
    struct kf_cause leaving; /* of a LeaveGroup on its way; at_ms is 0 without one */
};

/* One consumer, across all its member ids. */
struct kf_member {
    struct kf_group *group;
    char *name, *instance_id;
    struct kf_client *client;       /* NULL for one that bypasses the proxy */
    KF_VEC(struct kf_seat *) seats; /* the last is in use */
    int64_t connection; /* that it talks to the coordinator on; 0 once that has closed */
    bool disowned;      /* it left, or was told that its id is dead */
    bool joins_without_id;
    bool has_rack;
    bool revoking;    /* it must give up partitions and join again */
    int parked_calls; /* JoinGroups and SyncGroups that the coordinator holds */
    int64_t session_timeout_ms;
    uint64_t subscription; /* a hash of its topics */
    KF_VEC(struct kf_partition *) owned;
    KF_VEC(struct kf_partition *)
    claimed;      /* in its last JoinGroup, or its last KIP-848 assignment */
    int64_t kill; /* the fault that has it killed now, or 0 */
    bool kill_landed;
    int64_t last_fault, last_fault_ms; /* the latest to touch it; 0 if none has */
    int64_t faked_error_fault;         /* that gave it an error since its last assignment, or 0 */
};

struct kf_partition {
    char *topic;
    int32_t index;
    bool marked; /* scratch, for comparing two lists of partitions; false between uses */
    struct kf_member *owner, *last_owner;
    size_t tenure;                /* the latest, as an index into the group's */
    int64_t paused_since_ms;      /* 0 while it is not paused */
    struct kf_handover *handover; /* the latest */
};

/* One member's time with one partition. */
struct kf_tenure {
    struct kf_partition *partition;
    const struct kf_member *member;
    int64_t from_ms, to_ms; /* to_ms is KF_UNKNOWN while it lasts */
};

/* What one rebalance did to one partition. */
struct kf_handover {
    const struct kf_rebalance *rebalance;
    struct kf_partition *partition;
    const struct kf_member *from, *to; /* from is NULL in a first assignment */
    bool paused;
    bool awaits_fetch;
    bool pause_inferred; /* its end is a fetch that another member of the client may have sent */
    int64_t pause_ms;
};

struct kf_rebalance {
    int64_t start_ms, end_ms; /* end_ms is KF_UNKNOWN while it lasts */
    struct kf_cause cause;
    bool confirmed; /* a JoinGroup alone may come to nothing */
    bool reached_generation;
    size_t members; /* at its end */
    KF_VEC(struct kf_handover *) handovers;
};

struct kf_group {
    char *id, *assignor;
    enum kf_protocol protocol;
    int64_t generation;
    bool needs_generation; /* the coordinator is known to be preparing the next */
    bool roster_known;     /* for this generation */
    struct kf_member *leader;
    int64_t calm_since_ms;
    /* For KIP-848 groups. */
    bool awaits_owners;
    int64_t heartbeat_interval_ms, last_change_ms, last_epoch_ms;

    struct kf_map seats_by_id, members_by_name, partitions_by_key;
    KF_VEC(struct kf_member *) members;
    KF_VEC(struct kf_seat *) counted;
    KF_VEC(struct kf_partition *) partitions;
    KF_VEC(struct kf_tenure) tenures;
    KF_VEC(struct kf_rebalance *) rebalances;
    struct kf_rebalance *rebalance; /* the one under way, which is also the last; or NULL */
    struct kf_arena texts;          /* the reasons in causes */
};

struct kf_group *kf_group_new(const char *id);
void kf_group_free(struct kf_group *group);
void kf_rebalance_free(struct kf_rebalance *rebalance);

const char *kf_protocol_name(enum kf_protocol protocol);
const char *kf_cause_name(enum kf_cause_kind kind);
const char *kf_cause_phrase(enum kf_cause_kind kind);

/* Whether the model follows the members of this group's protocol. */
bool kf_group_is_followed(const struct kf_group *group);
/* Every counted member has its assignment, and no revocation or cooperative round is pending. */
bool kf_group_is_stable(const struct kf_group *group);
/* Whether some member is killed, and the coordinator has yet to notice. */
bool kf_group_awaits_removal(const struct kf_group *group);
/* The partitions that have a new owner who has not fetched them yet. */
size_t kf_group_unfetched(const struct kf_group *group);
/* NULL if it was never assigned. */
struct kf_partition *kf_group_partition(const struct kf_group *group, const char *topic,
                                        int32_t index);
/* As kf_group_partition, added if need be. */
struct kf_partition *kf_group_add_partition(struct kf_group *group, const char *topic,
                                            int32_t index);
/* Partitions that were assigned before their topic had a name go by its id until this. */
void kf_group_name_topic(struct kf_group *group, const char *id, const char *name);
struct kf_seat *kf_group_seat(const struct kf_group *group, const char *member_id);

/* NULL before it has a member id. */
struct kf_seat *kf_member_seat(const struct kf_member *member);
bool kf_member_is_counted(const struct kf_member *member);

#endif
