/* The connections, clients and groups seen so far. hearing.h feeds it. */
#ifndef KF_GROUP_MODEL_H
#define KF_GROUP_MODEL_H

#include "group/identity.h"

/* A JoinGroup or SyncGroup that has not been delivered yet. A first JoinGroup has no member id. */
struct kf_open_call {
    int64_t correlation_id;
    struct kf_member *member;
    struct kf_cause cause; /* that the JoinGroup would give a rebalance */
    bool parked;
};

struct kf_connection {
    int64_t id;
    char *address;
    struct kf_client *client; /* NULL before its first request */
    struct kf_seat *beating;  /* that sent its last heartbeat */
    bool hung_up;
    KF_VEC(struct kf_open_call) open_calls;
};

/* Zeroed is empty. */
struct kf_model {
    struct kf_map connections, clients, groups_by_id;
    struct kf_map topic_names;        /* by the topic's id, as text */
    KF_VEC(struct kf_group *) groups; /* in the order first seen */
    KF_VEC(int64_t) broker_ids;
    int64_t rack_fault, rack_fault_ms; /* the latest, and when a client was first told of it */
};

void kf_model_free(struct kf_model *model);

/* Each gives NULL for one that is not known. */
struct kf_group *kf_model_group(const struct kf_model *model, const char *id);
struct kf_connection *kf_model_connection(const struct kf_model *model, int64_t id);
struct kf_client *kf_model_client(const struct kf_model *model, int64_t connection);

struct kf_caller kf_caller_of(const struct kf_connection *connection,
                              const struct kf_message *request);
struct kf_group *kf_model_add_group(struct kf_model *model, const char *id);
/* These two take a connect event and a client event. */
void kf_model_connect(struct kf_model *model, const struct kf_event *event);
void kf_model_identify(struct kf_model *model, struct kf_connection *connection,
                       const struct kf_event *event);
void kf_connection_hang_up(struct kf_connection *connection);
/* Frees the connection. */
void kf_model_disconnect(struct kf_model *model, struct kf_connection *connection);

#endif
