#include "model/producers.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/group.h"
#include "model/identity.h"
#include "model/model.h"

enum { MOST_PRODUCERS = 1000, MOST_IDS = 10000, TRANSACTION_COORDINATOR = 1 };

struct transaction {
    struct kf_producer *holder; /* that last got the id */
    struct kf_producer *writer; /* whose transaction is open, or NULL */
    bool has_offsets;
    int64_t last_event;
    int64_t end_sent_ms; /* of the newest EndTxn that was accepted */
};

static void free_producer(struct kf_producer *producer)
{
    free(producer->key);
    free(producer->client_id);
    free(producer->transactional_id);
    free(producer);
}

static bool keep_unless_of(void *producer, struct kf_bytes id, void *value)
{
    (void)id;
    struct transaction *transaction = value;
    bool is_kept = transaction->holder != producer && transaction->writer != producer;
    if (!is_kept)
        free(transaction);
    return is_kept;
}

static struct kf_producer *producer_of(struct kf_producers *producers,
                                       const struct kf_client *client, int64_t at_ms)
{
    struct kf_producer *producer = kf_map_get(&producers->by_client, kf_text_key(client->key));
    if (producer)
        return producer;
    if (producers->all.count == MOST_PRODUCERS) {
        struct kf_producer *oldest = producers->all.items[0];
        kf_map_remove(&producers->by_client, kf_text_key(oldest->key));
        kf_map_filter(&producers->transactions, keep_unless_of, oldest);
        KF_DROP_FIRST(&producers->all, 1);
        free_producer(oldest);
    }
    producer = kf_alloc(sizeof *producer);
    *producer = (struct kf_producer){kf_strdup(client->key), kf_strdup(client->client_id), NULL,
                                     client->pid, at_ms};
    kf_map_put(&producers->by_client, kf_text_key(client->key), producer);
    KF_PUSH(&producers->all, producer);
    return producer;
}

static const char *id_in(const struct kf_message *request)
{
    if (request->api->key != KF_API_FIND_COORDINATOR)
        return kf_nonempty(kf_get_text(&request->root, "TransactionalId"));
    const struct kf_value *key = kf_get(&request->root, "Key");
    bool is_transactional = kf_get_number(&request->root, "KeyType") == TRANSACTION_COORDINATOR;
    return is_transactional
               ? kf_text(key ? key : kf_first(kf_get(&request->root, "CoordinatorKeys")))
               : NULL;
}

bool kf_transaction_may_retry(int16_t code)
{
    return code == KF_ERR_COORDINATOR_NOT_AVAILABLE || code == KF_ERR_NOT_COORDINATOR ||
           code == KF_ERR_COORDINATOR_LOAD_IN_PROGRESS || code == KF_ERR_CONCURRENT_TRANSACTIONS ||
           code == KF_ERR_REQUEST_TIMED_OUT;
}

static bool is_fencing(int16_t code)
{
    return code == KF_ERR_PRODUCER_FENCED || code == KF_ERR_INVALID_PRODUCER_EPOCH;
}

static void set_writer(struct transaction *transaction, struct kf_producer *writer)
{
    if (transaction->writer)
        transaction->writer->open--;
    if (writer)
        writer->open++;
    transaction->has_offsets &= writer == transaction->writer;
    transaction->writer = writer;
}

static void note_end(struct kf_producers *producers, struct kf_producer *producer,
                     struct transaction *transaction, const struct kf_call_event *call)
{
    int16_t code = kf_message_error(call->messages[KF_ANSWERED]);
    bool commits = kf_get_number(&call->messages[KF_RECEIVED]->root, "Committed");
    bool has_successor = transaction->holder && transaction->holder != producer;
    if (kf_transaction_may_retry(code))
        return;
    if (!code)
        ++*(commits ? &producer->committed : &producer->aborted);
    /* A successor's start has ended and counted the transaction already. */
    else if (!has_successor)
        ++*(is_fencing(code) ? &producer->fenced : &producer->refused);
    if (code && commits)
        producers->refusal = (struct kf_refused_commit){producer, transaction->has_offsets,
                                                        is_fencing(code), has_successor};
    if (!code || !has_successor)
        set_writer(transaction, NULL);
}

static void note_order_of_end(struct kf_producer *producer, struct transaction *transaction,
                              int64_t sent_ms, struct kf_event_ref now)
{
    if (sent_ms < transaction->end_sent_ms && transaction->writer)
        producer->late_end = now;
    transaction->end_sent_ms = KF_MAX(transaction->end_sent_ms, sent_ms);
}

static void note_start(struct kf_producer *producer, struct transaction *transaction)
{
    if (transaction->writer)
        ++*(transaction->writer == producer ? &producer->aborted : &transaction->writer->fenced);
    set_writer(transaction, NULL);
    transaction->holder = producer;
}

static bool keep_if_recent(void *since, struct kf_bytes id, void *value)
{
    (void)id;
    struct transaction *transaction = value;
    bool is_kept = transaction->last_event >= *(const int64_t *)since;
    if (!is_kept)
        free(transaction);
    return is_kept;
}

void kf_producers_on_call(struct kf_producers *producers, const struct kf_client *client,
                          const struct kf_call_event *call, struct kf_event_ref now)
{
    const struct kf_message *answer = call->messages[KF_ANSWERED];
    const char *id = kf_call_shows(call, KF_ANSWERED) ? id_in(call->messages[KF_RECEIVED]) : NULL;
    producers->refusal = (struct kf_refused_commit){0};
    producers->refusal_event = now.number;
    if (!id || (call->key == KF_API_FIND_COORDINATOR && !kf_message_error(answer)))
        return;
    if (producers->transactions.count >= 2 * (size_t)MOST_IDS)
        kf_map_filter(&producers->transactions, keep_if_recent, &(int64_t){now.number - MOST_IDS});
    struct kf_producer *producer = producer_of(producers, client, now.at_ms);
    struct transaction *transaction =
        kf_map_get_or_add(&producers->transactions, kf_text_key(id), sizeof *transaction);
    bool asks_in = call->key == KF_API_INIT_PRODUCER_ID || call->key == KF_API_FIND_COORDINATOR;
    kf_replace(&producer->transactional_id, id);
    producer->last_ms = now.at_ms;
    transaction->last_event = now.number;
    now.error = kf_message_error(answer);
    if (asks_in && now.error) {
        producer->first_rejection = producer->rejections++ ? producer->first_rejection : now;
        producer->last_rejection = now;
    } else if (!now.error) {
        producer->rejections = 0;
    }
    if (call->key == KF_API_END_TXN && !now.error)
        note_order_of_end(producer, transaction, call->stage_ms[KF_RECEIVED], now);
    if (call->key == KF_API_END_TXN)
        note_end(producers, producer, transaction, call);
    else if (!now.error && asks_in)
        note_start(producer, transaction);
    else if (!now.error)
        set_writer(transaction, producer);
    transaction->has_offsets |= call->key == KF_API_TXN_OFFSET_COMMIT;
}

const struct kf_group *kf_producer_group(const struct kf_model *model,
                                         const struct kf_producer *producer)
{
    const struct kf_client *client = kf_map_get(&model->clients, kf_text_key(producer->key));
    const struct kf_group *group;
    for (size_t g = 0; (group = kf_group_or_readers(model, g)); g++)
        for (size_t i = 0; !group->has_no_id && i < group->members.count; i++)
            if (kf_clients_share_process(group->members.items[i]->client, client))
                return group;
    return NULL;
}

void kf_producers_free(struct kf_producers *producers)
{
    for (size_t i = 0; i < producers->all.count; i++)
        free_producer(producers->all.items[i]);
    free(producers->all.items);
    kf_map_free(&producers->by_client, NULL);
    kf_map_free(&producers->transactions, free);
}
