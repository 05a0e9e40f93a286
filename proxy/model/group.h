/* What the model knows of a group now. Only this folder changes any of it. */
#ifndef KF_MODEL_GROUP_H
#define KF_MODEL_GROUP_H

#include "base/map.h"
#include "model/history.h"

/* Lives as long as a group or a connection has it. */
struct kf_known_topic {
    char *name;
    int64_t partitions; /* KF_UNKNOWN until Metadata tells */
    int64_t partitions_before, resized_ms;
    uint64_t replicas; /* a hash */
    int64_t replicas_moved_ms;
    int64_t told_ms; /* by its last event */
    char *id;        /* as text; NULL if it is not known, or the topic is deleted */
};

typedef KF_VEC(struct kf_partition *) kf_partitions;

/* One source address, client id and process. */
struct kf_client {
    char *key, *address, *client_id, *software;
    int64_t pid;
    size_t connections;
    int64_t disconnected_ms; /* when it last had no connection left */
    bool has_ended;          /* its process */
    int64_t fault, fault_ms; /* the latest to hit one of its connections, or 0 */
    int64_t out_of_range_ms; /* when a broker last refused the offset of one of its fetches */
    int64_t records_ms;      /* when it was last sent any */
    char *group_id;          /* under which it commits or asks for offsets as no member; or NULL */
    int64_t first_fetch_ms;  /* while it had no member */
    KF_VEC(struct kf_member *) members;
    KF_VEC(struct kf_group *) groups;
    size_t set_aside; /* how many more members it has; see kf_client_set_idle_aside */
};

/* registration.c draws the transitions. */
enum kf_registration_state {
    KF_REGISTRATION_PENDING,          /* the id exists, and the coordinator has not let it in */
    KF_REGISTRATION_JOINED,           /* in the group, and without its current assignment */
    KF_REGISTRATION_ASSIGNED,         /* in the group, and its assignment was delivered */
    KF_REGISTRATION_PRESUMED_EXPIRED, /* out, on no evidence but silence */
    KF_REGISTRATION_REMOVED,
};

/* The broker's side of a member: one member id, which is all that the coordinator knows it by. */
struct kf_registration {
    char *id;
    struct kf_member *member;
    enum kf_registration_state state;
    int64_t generation;
    int64_t seen_ms; /* when the coordinator last restarted its session timer */
    int64_t removed_ms;
    int64_t stable_ms;       /* when a heartbeat last showed that no rebalance was being prepared */
    bool epoch_rose;         /* its epoch rose with its last assignment, so the rest is released */
    struct kf_cause leaving; /* of a leave on its way; at_ms is 0 without one */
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

/* client_state.c draws the transitions. */
enum kf_client_phase {
    KF_CLIENT_ACTIVE,
    KF_CLIENT_JOINING, /* from its JoinGroup to its assignment */
    KF_CLIENT_LEFT,    /* by its own choice, and it has not joined since */
    /* The same three, once told that its id or generation is invalid, until a new assignment. */
    KF_CLIENT_FENCED,
    KF_CLIENT_FENCED_JOINING,
    KF_CLIENT_FENCED_LEFT,
};

/* The client's side of a member: what it has sent and been told. Only client_state.c changes it. */
struct kf_client_state {
    enum kf_client_phase phase;
    bool id_is_invalid; /* it left, or was told that its id is unknown, and has not joined since */
    bool joined_without_id; /* the last time */
    bool joined_earlier;    /* than the proxy started, so it may have had partitions unseen */
    bool assignment_unseen; /* it joined earlier, and has had none since */
    bool has_claimed;       /* partitions in a JoinGroup, as only a cooperative member does */
    bool timed_out;         /* it started over by itself, after a long wait for an answer */
    bool was_redirected;    /* an error told it of the move at coordinator_moved_ms */
    struct kf_event_ref rejoin_request; /* what told it to rejoin, until it does */
    int64_t rejoin_request_kill;        /* the kill that it was under then, or 0 */
    struct kf_event_ref fencing;        /* what last told it that its id or generation is invalid */
    struct kf_event_ref last_request;   /* its last heartbeat, join or sync */
    struct kf_event_ref last_fetch;     /* its last fetch of a partition that it believes its own */
    int64_t joined_ms, answered_ms, assigned_ms;
    int64_t
        late_answer_ms;    /* of a heartbeat, when its own session timer may have run out already */
    int64_t accepted_ms;   /* when a classic heartbeat of its was last answered with no error */
    int64_t committed_ms;  /* when one of its commits last moved an offset on */
    int64_t backlog_ms;    /* when it last did so in a partition that it had stopped fetching */
    int16_t refusal;       /* the error that keeps it out of the group, or 0 */
    int64_t stalled_ms;    /* how long it had stood still when it left, if about a poll interval */
    int64_t fetch_wait_ms; /* the longest that its fetches ask to wait */
    int64_t coordinator;   /* the broker that it last took for that, or KF_UNKNOWN */
    /* When it last found that the coordinator had moved; 0 once the new one has answered. */
    int64_t coordinator_moved_ms;
};

/* What only a Kafka Connect worker has. */
struct kf_worker {
    int64_t config_offset; /* in its last JoinGroup */
    int64_t joins_behind;  /* in a row, to which the answer had a later config offset or an error */
    struct kf_event_ref first_behind;
};

struct kf_member_kill {
    int64_t fault, since_ms;
    bool has_hit;
};

/* The faults that have touched a member, by their ids. 0 is none. */
struct kf_member_faults {
    KF_VEC(struct kf_member_kill) kills; /* in force now, the oldest first */
    int64_t freeze;                      /* that has its process stopped now */
    int64_t last, last_ms;               /* the latest to touch it */
    int64_t faked_error;                 /* that gave it an error since its last assignment */
    int64_t removal;                     /* that was behind its removal, until it is back */
    bool is_told_to_end;                 /* by a TERM or a KILL */
};

/* The times that a member was put out of its group with no fault or outage behind that. */
struct kf_member_losses {
    int64_t count, first_ms;
    struct kf_event_ref last;
    enum kf_cause_kind kind; /* of the last */
};

/* How near a member has come to its timeouts while no fault touched it. Each is 0 at first. */
struct kf_margins {
    int64_t silence_ms;     /* the longest between two heartbeats */
    int64_t inactivity_ms;  /* the longest with neither a fetch nor a commit */
    int64_t uncommitted_ms; /* the longest for which fetched records waited for a commit */
    int64_t absence_ms;     /* the longest from a leave to its next join */

    int64_t left_ms, uncommitted_since_ms;
};

/* One consumer, across all its member ids. */
struct kf_member {
    struct kf_group *group;
    size_t references;
    char *name, *instance_id, *rack;
    struct kf_client *client; /* NULL for one that bypasses the proxy */
    int64_t connection;       /* that it talks to the coordinator on; 0 once that has closed */
    bool is_tracked;          /* it is in the group's list of that name */
    bool is_set_aside;        /* it is not in its client's list */

    enum kf_protocol protocol;
    int64_t session_timeout_ms, rebalance_timeout_ms;
    KF_VEC(const struct kf_known_topic *) topics;
    uint64_t subscription, pattern; /* hashes of its topics, and of one that the broker matches */

    KF_VEC(struct kf_registration *) registrations; /* the last is in use */
    size_t active_registrations;
    int awaiting_calls; /* JoinGroups and SyncGroups that the coordinator holds */
    struct kf_client_state client_state;
    struct kf_member_faults faults;
    struct kf_member_losses losses;
    struct kf_margins margins;
    bool was_lost_in_outage; /* until it is back */
    int64_t admitted_ms;     /* for the first time, or 0 */
    int64_t subscribed_ms;   /* to the topics that it has now */
    char *assignors;         /* that it offers, as in "range,cooperative-sticky"; or NULL */

    kf_partitions owned;
    kf_partitions claimed; /* in its last JoinGroup, or its last assignment */
    kf_partitions lost;    /* by its removal, which it does not know of yet */
    bool revoking;         /* it must give up partitions before the group is stable */
    struct kf_streams_member *streams;
    struct kf_worker worker;

    int64_t waited_for_ms;        /* how long one rebalance has waited for it */
    int64_t waited_for_rebalance; /* the number of the event that began that rebalance */
    int64_t idle_ms;
    int64_t idle_since_ms; /* 0 unless it is idle now */
};

/* Fetches in a row that went to one broker, though their sender knew that another leads. */
struct kf_wrong_broker {
    int32_t leader, epoch;
    int64_t named_in; /* the number of the event whose answer last named those */
    int64_t count, first_ms;
    struct kf_event_ref last;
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
    int64_t known_commit;    /* the committed one that it was given, or that held at its grant */
    int64_t broker;          /* that it last fetched from, or KF_UNKNOWN */
    bool takes_over;         /* from another member, or from no one */
    bool was_told_offset;    /* an OffsetFetch has been answered since its grant */
    bool was_refused_offset; /* one has failed */
    int64_t progress_ms;     /* when it last read on, or had nothing to read */
    int64_t highest_commit, rewound_to; /* each KF_UNKNOWN without one */
    struct kf_wrong_broker wrong_broker;
};

/* Owners that one after another began a partition at one offset, and were lost. */
struct kf_restarts {
    int64_t count, offset;
    const struct kf_member *member; /* the latest to begin it */
    struct kf_event_ref first, last;
};

enum kf_served { KF_SERVED_UNKNOWN, KF_SERVED_LOCALLY, KF_SERVED_REMOTELY };

struct kf_partition {
    const struct kf_known_topic *known;
    const char *topic; /* its name */
    int32_t index;
    size_t serial;   /* unique in its group */
    bool is_unnamed; /* `topic` is an id, until Metadata tells the name */
    bool was_owned;
    KF_VEC(struct kf_ownership) ownerships;
    size_t owner_count;                   /* more than one only in a share group */
    struct kf_member *owner, *last_owner; /* owner is any one holder */
    int64_t paused_since_ms;              /* 0 while it is not paused */
    struct kf_event_ref pause_began;
    int64_t wanted_ms;              /* until when someone was there who should have read it */
    bool is_stalled;                /* its pause is inferred from its owner's doing nothing */
    struct kf_rebalance *rebalance; /* with its latest reassignment, at the index `reassignment` */
    size_t reassignment;

    /* The broker's side, whatever was delivered. */
    const struct kf_member *assigned_to;
    int64_t assigned_round;
    struct kf_event_ref assigned;
    int64_t committed; /* or KF_UNKNOWN */
    struct kf_event_ref commit;

    int64_t commits_in_a_row; /* that moved the offset on, with no rebalance between them */
    int64_t longest_gap_ms;   /* between those commits */
    int64_t position;         /* that its last reader has reached, or KF_UNKNOWN */
    int64_t end;              /* after its last record, when it was last fetched; or KF_UNKNOWN */
    bool has_advanced;        /* an owner has read some record of it */
    bool was_deleted;         /* with its topic, and no reader has started over since */
    int64_t config_offset;    /* for a connector or its task: when a worker last had it */
    struct kf_restarts restarts;
    enum kf_served served;
};

struct kf_coordinator {
    int64_t broker, from_ms;
};

struct kf_subtopology {
    KF_VEC(const struct kf_known_topic *) sources;
};

/* rebalance.h draws the transitions. A new cause only ever moves a group further down this list. */
enum kf_group_state {
    KF_GROUP_STABLE, /* or empty */
    KF_GROUP_MAYBE_REBALANCING,
    KF_GROUP_COMPLETING_REBALANCE,
    KF_GROUP_PREPARING_REBALANCE,
};

struct kf_group {
    struct kf_model *model;
    size_t references;
    bool is_in_use; /* it is in the model's list of that name */
    bool was_idle;  /* at the last tick */
    char *id, *assignor, *protocol_type;
    enum kf_protocol protocol;
    bool broker_assigns; /* it has epochs, and no leader; classic members may still be in it */
    int64_t generation;
    int64_t round; /* counts generations, and never starts again */
    enum kf_group_state state;
    bool member_list_seen;     /* for this generation */
    bool any_member_list_seen; /* for any */
    bool warms_up;             /* a Streams leader has asked for a probing rebalance */
    struct kf_member *leader;
    struct kf_event_ref leader_sync; /* the leader's last SyncGroup */
    int awaiting_calls;
    size_t owned_partitions;
    int64_t stable_since_ms;
    int64_t disturbed_ms;    /* by the last fault or change of members */
    int64_t fault, fault_ms; /* the latest to touch a member, or 0 */
    /* The longest wait and the largest step between two commits, once they come regularly; else 0.
     */
    int64_t commit_gap_ms, commit_step;
    int64_t reread; /* records fetched again by an owner that went back */
    bool has_read;  /* any record */
    /* Offsets in transactions that named no member, and so cannot be fenced. */
    int64_t unfenced_commits;
    struct kf_event_ref unfenced_commit; /* the first */
    int64_t leader_moved_ms; /* when a broker last refused a member's Fetch for that reason */
    /* For Kafka Connect: the leader's config offset, and until when it waits for a lost worker. */
    bool is_connect;
    int64_t config_offset, delayed_until_ms;

    bool has_no_id; /* of readers that commit nothing, whose client id stands for one */

    /* Where the broker assigns. */

    int64_t heartbeat_interval_ms, last_change_ms, last_epoch_ms;

    /* What could not be seen. */
    int64_t first_seen_ms;
    bool formed_earlier, leader_bypasses, has_unseen_owners, topology_unseen;

    struct kf_map registrations_by_id, members_by_name, members_by_instance, name_counts,
        partitions_by_key;
    struct kf_map subtopologies;
    KF_VEC(struct kf_member *) members;
    KF_VEC(struct kf_member *) tracked; /* those in the group, or that a check may yet be about */
    KF_VEC(struct kf_registration *) active; /* those that the coordinator has in the group */
    kf_partitions partitions;
    size_t partitions_made;
    KF_VEC(struct kf_coordinator) coordinators;
    int64_t local_bytes, remote_bytes; /* fetched from the member's rack, and from others */
    int64_t fetched_bytes;             /* on connections that read its partitions */

    KF_VEC(struct kf_ownership_span) spans;
    KF_VEC(struct kf_stall) stalls; /* that have ended, in that order */
    KF_VEC(struct kf_task) tasks;   /* that have ended */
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
/* Something has happened to it, so it is looked at again as time passes. */
void kf_group_use(struct kf_group *group);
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

/* A copy that lives as long as the group uses it, and is shared by equal texts. NULL gives NULL. */
const char *kf_group_keep_text(struct kf_group *group, const char *text);

/* Every member has its assignment, and no revocation or cooperative round is pending. */
bool kf_group_is_stable(const struct kf_group *group);
/* Whether some member is killed, and the coordinator has yet to notice. */
bool kf_group_awaits_removal(const struct kf_group *group);
/* The partitions that have a new owner who has not fetched them yet. */
size_t kf_group_unfetched(const struct kf_group *group);
bool kf_partition_is_unfetched(const struct kf_partition *partition);
/* Whether the proxy has cause to think that members bypass it. */
bool kf_group_has_unseen_members(const struct kf_group *group);
/* When a fault last touched the member's group or client, or a script started an instance; or 0. */
int64_t kf_member_faulted_ms(const struct kf_member *member);
/* The latest, ended or not; NULL before the first. */
struct kf_rebalance *kf_group_last_rebalance(const struct kf_group *group);
struct kf_registration *kf_group_registration(const struct kf_group *group, const char *member_id);

/* NULL before it has a member id. */
struct kf_registration *kf_member_registration(const struct kf_member *member);
bool kf_member_is_in_group(const struct kf_member *member);
/* Whether it uses JoinGroup, which it may in a group where the broker assigns. */
bool kf_member_is_classic(const struct kf_member *member);

/* Whether its assignments are of a protocol type that the model cannot read. */
static inline bool kf_group_is_opaque(const struct kf_group *group)
{
    return group->protocol == KF_PROTOCOL_OTHER && !group->is_connect;
}

static inline bool kf_registration_is_active(const struct kf_registration *registration)
{
    return registration->state == KF_REGISTRATION_JOINED ||
           registration->state == KF_REGISTRATION_ASSIGNED;
}

static inline bool kf_member_has_left(const struct kf_member *member)
{
    return member->client_state.phase == KF_CLIENT_LEFT ||
           member->client_state.phase == KF_CLIENT_FENCED_LEFT;
}

static inline bool kf_member_is_joining(const struct kf_member *member)
{
    return member->client_state.phase == KF_CLIENT_JOINING ||
           member->client_state.phase == KF_CLIENT_FENCED_JOINING;
}

static inline bool kf_member_is_fenced(const struct kf_member *member)
{
    return member->client_state.phase >= KF_CLIENT_FENCED;
}

/* The id of the oldest kill that is in force against it, or 0. */
static inline int64_t kf_member_kill(const struct kf_member *member)
{
    return member->faults.kills.count ? member->faults.kills.items[0].fault : 0;
}

/* Whether a kill has begun to keep it from the brokers. */
static inline bool kf_member_is_cut_off(const struct kf_member *member)
{
    for (size_t i = 0; i < member->faults.kills.count; i++)
        if (member->faults.kills.items[i].has_hit)
            return true;
    return false;
}

#endif
