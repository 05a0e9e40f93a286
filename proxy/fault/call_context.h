/* A call, as faults see it. */
#ifndef KF_FAULT_CALL_CONTEXT_H
#define KF_FAULT_CALL_CONTEXT_H

#include "decode/decoder.h"
#include "model/model.h"

struct kf_call_context {
    const struct kf_api *api;         /* NULL if the table lacks it */
    const struct kf_message *request; /* NULL if it did not decode */
    const struct kf_message *message; /* the request, or its response; NULL likewise */
    bool is_response;
    int64_t connection;
    int32_t broker;
    const char *client_id;
    bool consumes, produces; /* the connection has, at some time */
    const struct kf_fetch_session *session;
    const struct kf_topic_table *topic_table;
};

/* Without `call`, it stands for the connection alone. */
struct kf_call_context kf_call_context_of(const struct kf_decoder *decoder,
                                          const struct kf_call *call, bool is_response);

/* What rules compare themselves with, looked up once for all of them. Any may be NULL. */
struct kf_sender {
    const struct kf_member *member;
    const struct kf_group *group;
    const struct kf_client *client;
    const char *named_group, *member_id, *instance_id; /* in the request itself */
    bool names_more_groups;
};
struct kf_sender kf_context_sender(const struct kf_call_context *call_context,
                                   const struct kf_model *model);

/* The member that certainly sent it, or NULL. A guess never aims a fault. */
const struct kf_member *kf_context_member(const struct kf_call_context *call_context,
                                          const struct kf_model *model);
/* The group that it names, or else that all its client's members are in. NULL if not known. */
const struct kf_group *kf_context_group(const struct kf_call_context *call_context,
                                        const struct kf_model *model);
/* Its topics and partitions; for a Fetch, the whole session's. */
void kf_context_visit_places(const struct kf_call_context *call_context, kf_place_visitor *visit,
                             void *context);
/* Whether it is a JoinGroup or SyncGroup whose bytes are in the consumers' own format. */
bool kf_context_has_consumer_protocol(const struct kf_call_context *call_context,
                                      const struct kf_model *model);

#endif
