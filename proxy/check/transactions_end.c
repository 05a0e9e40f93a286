/* A transactional producer gets in, and its commits are taken. Fencing a zombie is no finding. */
#include <inttypes.h>

#include "base/text.h"
#include "check/kinds.h"

static const char *name_of(const struct kf_producer *producer)
{
    return producer->client_id ? producer->client_id : "a client with no id";
}

static const char *error_name(int16_t code)
{
    return kf_error_name(code) ? kf_error_name(code) : "an unknown error";
}

static void on_event(struct kf_check *check, const struct kf_event *event)
{
    const struct kf_producers *producers = &check->model->producers;
    struct kf_refused_commit refusal = producers->refusal;
    if (event->type != KF_EVENT_CALL || producers->refusal_event != check->model->now.number ||
        !refusal.producer || refusal.has_successor)
        return;
    const struct kf_group *group = kf_producer_group(check->model, refusal.producer);
    /* A successor may bypass the proxy. But Flink has checkpointed past the input, and cannot redo
     * it. */
    if (refusal.is_fencing &&
        (refusal.had_offsets || !group || group->protocol != KF_PROTOCOL_ASSIGN))
        return;
    struct kf_finding finding = {group ? group->id : NULL, .client = refusal.producer->client_id,
                                 .events = {check->model->now}};
    if (refusal.had_offsets)
        finding.doubt =
            "its offsets were in the transaction, so the application may read that input again";
    kf_check_find(check, finding,
                  "the broker refused for good the commit of %s's transaction %s, with %s, so its "
                  "records were not written",
                  name_of(refusal.producer), refusal.producer->transactional_id,
                  error_name(kf_message_error(event->call.messages[KF_ANSWERED])));
}

static void inspect_run(struct kf_check *check)
{
    const struct kf_producers *producers = &check->model->producers;
    for (size_t i = 0; (check->is_final || !check->has_applied) && i < producers->all.count; i++) {
        const struct kf_producer *producer = producers->all.items[i];
        /* A scope judges only the producers in its groups' processes. */
        const struct kf_group *group = kf_producer_group(check->model, producer);
        if (producer->last_ms < check->since_ms ||
            kf_check_ignores(check, group ? group->id : NULL, NULL))
            continue;
        check->has_applied = true;
        struct kf_event_ref last = producer->last_rejection;
        bool has_persisted = last.at_ms - producer->first_rejection.at_ms > check->settle_ms;
        bool was_fenced =
            last.error == KF_ERR_PRODUCER_FENCED || last.error == KF_ERR_INVALID_PRODUCER_EPOCH;
        if (check->is_final && producer->rejections && !was_fenced &&
            (has_persisted || !kf_transaction_may_retry(last.error)))
            kf_check_find(check,
                          (struct kf_finding){group ? group->id : NULL,
                                              .client = producer->client_id,
                                              last.at_ms,
                                              {producer->first_rejection, last}},
                          "%s was refused the transactional id %s %" PRId64
                          " time%s with %s, and had not got in at the end",
                          name_of(producer), producer->transactional_id, producer->rejections,
                          kf_plural(producer->rejections), error_name(last.error));
    }
}

const struct kf_check_kind kf_check_transactions_end = {
    "transactions-end", .inspect_run = inspect_run, .on_event = on_event};
