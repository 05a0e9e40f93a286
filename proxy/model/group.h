/* What the model knows of a group now. Only this folder changes any of it. */
#ifndef KF_MODEL_GROUP_H
#define KF_MODEL_GROUP_H

#include "base/set.h"
#include "model/history.h"

/* Lives as long as the model. */
struct kf_known_topic {
    char *name;
    int64_t partitions; /* KF_UNKNOWN until Metadata tells */
    int64_t partitions_before, resized_ms;
    uint64_t replicas; /* a hash */
    int64_t replicas_moved_ms;
};

typedef KF_VEC(struct kf_partition *) kf_partitions;

/* A call that a fault keeps from going on. */
struct kf_withheld {
    int64_t connection, correlation_id, since_ms;
};

/* One source address, client id and process. */
struct kf_client {
    char *key, *address, *client_id, *software;
    int64_t pid;
    size_t connections;
    bool has_ended; /* its process */
    KF_VEC(struct kf_member *) members;
    KF_VEC(struct kf_group *) groups;
    KF_VEC(struct kf_withheld) withheld;
    int64_t grace_until_ms;
    int64_t first_cut_ms, last_cut_ms; /* of the latest run of connections lost through others */
};

/* One member id, which is all that the coordinator knows a member by. */
struct kf_registration {
    char *id;
    struct kf_member *member;
    int64_t generation;
    int64_t seen_ms; /* when the coordinator last restarted its session timer */
    int64_t removed_ms;
    bool counted;            /* by the coordinator */
    bool synced;             /* its assignment for `generation` was delivered */
    bool presumed_gone;      /* on no evidence but silence */
    bool epoch_rose;         /* its epoch rose with its last assignment, so the rest is released */
    struct kf_cause leaving; /* of a leave on its way; at_ms is 0 without one */
    /* A partition that the broker gave away while this registration had it, which implied its
     * removal. */
    struct kf_partition *displaced_from;
};

struct kf_task_offset {
    const char *subtopology;
    int32_t partition;
    int64_t offset, end_offset; /* summed over the task's changelogs, or KF_UNKNOWN */
};

/* What only a Kafka Streams member has. */
struct kf_streams_member {
    char *application_server;
    KF_VEC(struct kf_task) tasks;          /* that it has now */
    KF_VEC(struct kf_task_offset) offsets; /* as the broker last got them */
};

/* The client's side of a member: what it has said and been told, and so what it owes. */
struct kf_client_state {
    bool left;      /* by its own choice, and has not joined since */
    bool dismissed; /* it was told that its id or generation is dead, and has no new assignment */
    bool rejoining; /* from its JoinGroup to its assignment */
    bool has_claimed;
    bool timed_out;      /* it started over by itself, after a long wait for an answer */
    bool was_redirected; /* the move at coordinator_moved_ms was put to it as an error */
    bool asked_during_kill;
    struct kf_event_ref rejoin_request; /* what told it to rejoin, until it does */
    struct kf_event_ref last_request;   /* its last heartbeat, join or sync */
    struct kf_event_ref last_fetch;     /* its last fetch of a partition that it believes its own */
    int64_t joined_ms, answered_ms, assigned_ms;
    int64_t committed_ms;               /* when one of its commits last moved an offset on */
    int64_t strayed_ms, strayed_for_ms; /* its last fetch of one given up, and how long after */
    int64_t stalled_ms;    /* how long it had stood still when it left, if about a poll interval */
    int64_t fetch_wait_ms; /* the longest that its fetches ask to wait */
    int64_t
        coordinator_moved_ms; /* when it last found that the coordinator had moved; 0 once heard */
    int64_t coordinator;      /* the broker that it last took for that, or KF_UNKNOWN */
};

/* One consumer, across all its member ids. */
struct kf_member {
    struct kf_group *group;
    size_t references;
    char *name, *instance_id, *rack;
    struct kf_client *client;                       /* NULL for one that bypasses the proxy */
    KF_VEC(struct kf_registration *) registrations; /* the last is in use */
    size_t counted_registrations;
    enum kf_protocol protocol;
    int64_t connection; /* that it talks to the coordinator on; 0 once that has closed */
    bool disowned;      /* it left, or was told that its id is dead */
    bool joins_without_id;
    bool revoking;          /* it must give up partitions before the group is stable */
    bool assignment_unseen; /* it joined before the proxy started, and has had none since */
    bool is_tracked;        /* in the group's list of that name */
    int awaiting_calls;     /* JoinGroups and SyncGroups that the coordinator holds */
    int64_t session_timeout_ms, rebalance_timeout_ms;
    KF_VEC(const struct kf_known_topic *) topics;
    uint64_t subscription, pattern; /* hashes of its topics, and of one that the broker matches */
    kf_partitions owned;
    kf_partitions claimed; /* in its last JoinGroup, or its last assignment */
    kf_partitions lost;    /* by its removal, of which it has yet to hear */
    struct kf_streams_member *streams;
    struct kf_client_state client_state;

    int64_t kill, killed_ms; /* the fault that has it killed now, or 0 */
    bool kill_landed;
    int64_t stopped_by;                /* the fault that has its process frozen now, or 0 */
    int64_t last_fault, last_fault_ms; /* the latest to touch it; 0 if none has */
    int64_t faked_error_fault;         /* that gave it an error since its last assignment, or 0 */
    int64_t removal_fault;             /* that was behind its removal, until it is back; or 0 */

    int64_t waited_for_ms, waited_for_in; /* the second is the event that began that rebalance */
    int64_t idle_ms, idle_since_ms;       /* the second is 0 unless it is idle now */
    int64_t tally;                        /* scratch, for counting; 0 between uses */
};

/* What one member has, or lately had, to do with one partition. */
struct kf_ownership {
    struct kf_member *member;
    bool owned;
    bool is_aware;                      /* that it no longer holds it */
    bool acknowledged;                  /* the member has listed it as its own */
    size_t span;                        /* the latest, as an index into the group's */
    struct kf_event_ref since;          /* its grant or release */
    int64_t first_fetch_ms, fetched_ms; /* 0 before the first fetch since its grant */
    int64_t first_offset, offset;       /* of its fetches, or KF_UNKNOWN */
    int64_t known_commit; /* the committed one that it was given, or that held at its grant */
    bool takes_over;      /* from another member, or from no one */
};

enum kf_served { KF_SERVED_UNKNOWN, KF_SERVED_LOCALLY, KF_SERVED_REMOTELY };

struct kf_partition {
    const struct kf_known_topic *known;
    const char *topic; /* its name */
    int32_t index;
    bool marked;     /* scratch, for comparing two lists of partitions; false between uses */
    bool is_unnamed; /* `topic` is an id, until Metadata tells the name */
    bool was_owned;
    KF_VEC(struct kf_ownership) ownerships;
    size_t owner_count;                   /* more than one only in a share group */
    struct kf_member *owner, *last_owner; /* owner is any one holder */
    int64_t paused_since_ms;              /* 0 while it is not paused */
    struct kf_event_ref pause_began;
    struct kf_rebalance *rebalance; /* with its latest reassignment, at the index `reassignment` */
    size_t reassignment;

    /* The broker's side, whatever was delivered. */
    const struct kf_member *assigned_to;
    int64_t assigned_round;
    struct kf_event_ref assigned;
    int64_t committed; /* or KF_UNKNOWN */
    struct kf_event_ref commit;

    int64_t position; /* that its last reader has reached, or KF_UNKNOWN */
    enum kf_served served;
};

struct kf_coordinator {
    int64_t broker, from_ms;
};

struct kf_subtopology {
    KF_VEC(const struct kf_known_topic *) sources;
};

struct kf_group {
    struct kf_model *model;
    size_t references;
    char *id, *assignor, *protocol_type;
    enum kf_protocol protocol;
    bool broker_assigns; /* it has epochs, and no leader; classic members may still be in it */
    int64_t generation;
    int64_t round;             /* counts generations, and never starts again */
    bool needs_generation;     /* the coordinator is known to be preparing the next */
    bool member_list_seen;     /* for this generation */
    bool any_member_list_seen; /* for any */
    bool warms_up;             /* a Streams leader has asked for a probing rebalance */
    struct kf_member *leader;
    struct kf_event_ref leader_sync; /* the leader's last SyncGroup */
    int awaiting_calls;
    size_t owned_partitions;
    int64_t stable_since_ms;
    int64_t disturbed_ms;    /* by the last fault or change of members */
    int64_t leader_moved_ms; /* when a broker last refused a member's Fetch for that reason */
    /* Where the broker assigns. */
    bool awaits_owners;
    int64_t heartbeat_interval_ms, last_change_ms, last_epoch_ms;

    /* What could not be seen. */
    int64_t first_seen_ms;
    bool formed_earlier, leader_bypasses, has_unseen_owners, topology_unseen;

    struct kf_map registrations_by_id, members_by_name, members_by_instance, name_counts,
        partitions_by_key;
    struct kf_map subtopologies;
    KF_VEC(struct kf_member *) members;
    KF_VEC(struct kf_member *)
    tracked; /* those that are in the group, or may yet owe it anything */
    KF_VEC(struct kf_registration *) active;
    kf_partitions partitions;
    KF_VEC(struct kf_coordinator) coordinators;
    int64_t local_bytes, remote_bytes; /* fetched from the member's rack, and from others */

    KF_VEC(struct kf_ownership_span) spans;
    KF_VEC(struct kf_task) tasks; /* that have ended */
    KF_VEC(struct kf_rebalance *) rebalances;
    size_t forgotten;               /* rebalances before the first of those */
    size_t rebalance_bytes;         /* of those that have ended */
    struct kf_rebalance *rebalance; /* the one under way, which is also the last; or NULL */
    /* A static member's return, which counts as a rebalance if it turns out to fence another. */
    struct kf_rebalance *takeover;
    struct kf_map texts;
    size_t names_kept; /* members, ids and texts, when some were last forgotten */
};

struct kf_group *kf_group_new(struct kf_model *model, const char *id);
void kf_group_free(struct kf_group *group);
void kf_member_free(struct kf_member *member);
/*
 * A long-running proxy forgets old members and groups, but none that has a reference. Whoever keeps
 * a pointer beyond the current event takes one. A member's also keeps its group. All take NULL.
 */
const struct kf_member *kf_member_ref(const struct kf_member *member);
void kf_member_unref(const struct kf_member *member);
const struct kf_group *kf_group_ref(const struct kf_group *group);
void kf_group_unref(const struct kf_group *group);
void kf_member_note_used(const struct kf_member *member, struct kf_set *used);
/* A copy that lives as long as the group uses it, and is shared by equal texts. NULL gives NULL. */
const char *kf_group_keep_text(struct kf_group *group, const char *text);

/* Every counted member has its assignment, and no revocation or cooperative round is pending. */
bool kf_group_is_stable(const struct kf_group *group);
/* Whether some member is killed, and the coordinator has yet to notice. */
bool kf_group_awaits_removal(const struct kf_group *group);
/* The partitions that have a new owner who has not fetched them yet. */
size_t kf_group_unfetched(const struct kf_group *group);
/* The latest, ended or not; NULL before the first. */
struct kf_rebalance *kf_group_last_rebalance(const struct kf_group *group);
/* NULL if the group has had nothing to do with it. */
struct kf_partition *kf_group_partition(const struct kf_group *group, const char *topic,
                                        int32_t index);
/* As kf_group_partition, added if need be. */
struct kf_partition *kf_group_add_partition(struct kf_group *group, const char *topic,
                                            int32_t index);
/* Partitions that were assigned before their topic had a name go by its id until this. */
void kf_group_name_topic(struct kf_group *group, const char *id, const char *name);
struct kf_registration *kf_group_registration(const struct kf_group *group, const char *member_id);

/* These two give NULL if there is none, and else a pointer that the next event may spoil. */
struct kf_ownership *kf_partition_ownership(const struct kf_partition *partition,
                                            const struct kf_member *member);
struct kf_reassignment *kf_partition_reassignment(const struct kf_partition *partition);

/* NULL before it has a member id. */
struct kf_registration *kf_member_registration(const struct kf_member *member);
bool kf_member_is_in_group(const struct kf_member *member);
/* Whether it uses JoinGroup, which it may in a group where the broker assigns. */
bool kf_member_is_classic(const struct kf_member *member);

void kf_partitions_mark(const kf_partitions *partitions, bool marked);

#endif
