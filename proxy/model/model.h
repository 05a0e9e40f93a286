/* The connections, clients, brokers, topics and groups seen so far. dispatch.h feeds it. */
#ifndef KF_MODEL_MODEL_H
#define KF_MODEL_MODEL_H

#include "model/identity.h"
#include "model/observation.h"
#include "model/partition.h"
#include "model/producers.h"
#include "model/trouble.h"

/* A JoinGroup or SyncGroup that has not been delivered yet. A first JoinGroup has no member id. */
struct kf_open_call {
    int64_t correlation_id;
    struct kf_member *member;
    struct kf_cause cause; /* that the JoinGroup would give a rebalance */
    bool is_awaiting;
};

/* One partition that a connection fetches, or did. */
struct kf_fetch_position {
    const struct kf_known_topic *topic;
    int32_t index;
    int64_t offset, end, reached; /* as in kf_position */
    bool active;
};

struct kf_known_connection {
    int64_t id, broker; /* broker is KF_UNKNOWN for a bootstrap connection */
    char *address;
    struct kf_client *client;               /* NULL before its first request */
    struct kf_registration *last_heartbeat; /* that sent its last heartbeat */
    bool hung_up;
    KF_VEC(struct kf_open_call) open_calls;

    char *rack; /* that its fetches name */
    int64_t fetch_wait_ms;
    struct kf_map positions_by_key;
    KF_VEC(struct kf_fetch_position *) positions;
};

/* A rack that clients are told in place of a broker's own. */
struct kf_rack_fault {
    int64_t id, broker;
    char *rack;
    bool has_hit;
};

struct kf_known_broker {
    int64_t id;
    char *rack;
};

typedef KF_VEC(struct kf_group *) kf_groups;

/* Zeroed is empty. */
struct kf_model {
    struct kf_event_ref now; /* the event being handled */
    kf_observer *observer;
    void *observer_context;

    struct kf_map connections, clients, groups_by_id;
    struct kf_map topics, topics_by_id; /* the second by the id as text */
    struct kf_map transactions;         /* their offsets, by transactional id */
    kf_groups groups;                   /* in the order first seen */
    /* Those that join no group, by the id that they commit under. readers.h explains them. */
    kf_groups readers;
    struct kf_map readers_by_id;
    kf_groups in_use; /* of both kinds: those that time can still change */
    size_t forgotten_groups;
    size_t topics_kept; /* when some were last forgotten */
    KF_VEC(struct kf_known_broker) brokers;
    KF_VEC(struct kf_rack_fault) rack_faults; /* that have not ended */
    int64_t rack_fault, rack_fault_ms; /* the latest, and when a client was first told of it */

    int64_t ungrouped_bytes; /* fetched by clients that are in no group */
    int64_t ticked_ms;
    int64_t launch_ms;     /* when a script last started an instance of the command */
    int64_t ending_signal; /* the latest fault to be armed that sends TERM or KILL */
    int64_t late_until_ms; /* when kafault itself last went on after standing still */
    int64_t stop_ms;       /* when kafault began to end the run, or 0 */
    bool runs_service;  /* the command is an application, and no test suite that drives kafault */
    struct kf_map gaps; /* see gaps.h */
    struct kf_trouble trouble;
    struct kf_producers producers;
};

/* Both are for a kf_map. */
void kf_client_free(void *memory);
void kf_known_connection_free(void *memory);

/* The event being handled, dated by one of the times in it. */
static inline struct kf_event_ref kf_event_ref_at(const struct kf_group *group, int64_t at_ms)
{
    struct kf_event_ref event_ref = group->model->now;
    event_ref.at_ms = at_ms;
    return event_ref;
}

/* The groups, and then the readers. NULL past the last. */
static inline struct kf_group *kf_group_or_readers(const struct kf_model *model, size_t index)
{
    if (index < model->groups.count)
        return model->groups.items[index];
    index -= model->groups.count;
    return index < model->readers.count ? model->readers.items[index] : NULL;
}

/* Each gives NULL for one that is not known. Where no group has the id, readers may. */
struct kf_group *kf_model_group(const struct kf_model *model, const char *id);
struct kf_known_connection *kf_model_connection(const struct kf_model *model, int64_t id);
struct kf_client *kf_model_client(const struct kf_model *model, int64_t connection);

struct kf_caller kf_caller_of(const struct kf_known_connection *connection,
                              const struct kf_message *request);
struct kf_group *kf_model_add_group(struct kf_model *model, const char *id);
struct kf_client *kf_model_add_client(struct kf_model *model, const char *address, int64_t pid,
                                      const char *client_id);
/* These two take a connect event and a client event. */
void kf_model_connect(struct kf_model *model, const struct kf_event *event);
void kf_model_identify(struct kf_model *model, struct kf_known_connection *connection,
                       const struct kf_event *event);
void kf_model_hang_up(struct kf_known_connection *connection);
/* Frees the connection. */
void kf_model_disconnect(struct kf_model *model, struct kf_known_connection *connection);

#endif
