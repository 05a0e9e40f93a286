/* Transactional producers, and how their transactions ended. */
#ifndef KF_MODEL_PRODUCERS_H
#define KF_MODEL_PRODUCERS_H

#include "base/map.h"
#include "event/event.h"
#include "model/history.h"

struct kf_client;
struct kf_group;
struct kf_model;

/* One client. Flink gives it a new transactional id for each checkpoint. */
struct kf_producer {
    char *key, *client_id, *transactional_id; /* the latest */
    int64_t pid, first_ms, last_ms;
    int64_t committed, aborted, fenced, refused, open;
    /* Its calls for a producer id that failed since one last went well. */
    int64_t rejections;
    struct kf_event_ref first_rejection, last_rejection;
    /* The latest EndTxn that its own retry overtook, and that then ended the next transaction. */
    struct kf_event_ref late_end;
};

/* What the last call of a transaction was refused with. */
struct kf_refused_commit {
    const struct kf_producer *producer; /* NULL if the present event is no such call */
    bool had_offsets;                   /* so its input will be read again */
    bool is_fencing;
    bool has_successor; /* another client has taken the transactional id */
};

/* Zeroed is empty. It keeps the latest thousand producers. */
struct kf_producers {
    KF_VEC(struct kf_producer *) all;
    struct kf_map by_client, transactions; /* the second by transactional id */
    struct kf_refused_commit refusal;
    int64_t refusal_event;
};

void kf_producers_on_call(struct kf_producers *producers, const struct kf_client *client,
                          const struct kf_call_event *call, struct kf_event_ref now);
/* Whether trying again can help a transactional call that gets this error. */
bool kf_transaction_may_retry(int16_t code);
/* A group that has a member in the producer's process, or NULL. */
const struct kf_group *kf_producer_group(const struct kf_model *model,
                                         const struct kf_producer *producer);
void kf_producers_free(struct kf_producers *producers);

#endif
