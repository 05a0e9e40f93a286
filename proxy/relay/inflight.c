#include "relay/inflight.h"

#include <stdlib.h>

#include "relay/clock.h"
#include "relay/toxics.h"

static size_t *held_bytes(struct kf_inflight_queue *queue, const struct kf_inflight *inflight)
{
    bool is_request = inflight->call.state == KF_CALL_RECEIVED && !inflight->intercept.is_answered;
    return is_request ? &queue->held_requests : &queue->held_responses;
}

static void hold_frame(struct kf_inflight_queue *queue, struct kf_inflight *inflight)
{
    *held_bytes(queue, inflight) += inflight->frame.size;
    queue->decoded += inflight->call.arena.total - inflight->counted_size;
    inflight->counted_size = inflight->call.arena.total;
    queue->newest = inflight;
}

void kf_inflight_add(struct kf_inflight_queue *queue, struct kf_inflight *inflight)
{
    *(queue->tail ? &queue->tail->next : &queue->head) = inflight;
    queue->tail = inflight;
    queue->count++;
    if (!queue->unsent)
        queue->unsent = inflight;
    hold_frame(queue, inflight);
}

void kf_inflight_add_sent(struct kf_inflight_queue *queue, struct kf_inflight *inflight)
{
    queue->head = queue->tail = inflight;
    queue->count++;
}

void kf_inflight_answer(struct kf_inflight_queue *queue, struct kf_inflight *inflight)
{
    hold_frame(queue, inflight);
}

static void send_frame(struct kf_inflight_queue *queue, struct kf_inflight *inflight,
                       struct kf_socket *to)
{
    kf_outgoing_send(&inflight->frame, to, kf_outgoing_unsent(&inflight->frame));
    *held_bytes(queue, inflight) -= inflight->frame.size;
    kf_outgoing_free(&inflight->frame);
    inflight->has_met_toxics = false;
    inflight->latency_us = 0;
    if (queue->newest == inflight)
        queue->newest = NULL;
}

/* INT64_MAX while it is held, and 0 if nothing makes it wait. */
static int64_t due_us(const struct kf_inflight *inflight)
{
    const struct kf_intercept *intercept = &inflight->intercept;
    if (kf_match_holds(&intercept->match))
        return INT64_MAX;
    int64_t delay_ms = kf_match_delay_ms(&intercept->match);
    return KF_MAX(delay_ms ? inflight->arrived_us + delay_ms * 1000 : 0,
                  intercept->not_before_ms * 1000);
}

/* Whether the call may go on now. If it must wait for a time, `wake_us` is lowered to that. */
static bool is_released(struct kf_connection *connection, const struct kf_inflight *inflight,
                        int64_t *wake_us)
{
    int64_t due = due_us(inflight);
    if (due && due > kf_now_us()) {
        *wake_us = KF_MIN(*wake_us, due);
        return false;
    }
    const struct kf_match *match = &inflight->intercept.match;
    int drop = match->closes ? KF_DROP_CLOSE : match->decider ? match->decider->rule.drop : 0;
    if (drop != KF_DROP_STALL && drop != KF_DROP_CLOSE)
        return true;
    bool cuts = drop == KF_DROP_CLOSE || match->decider->ended;
    kf_connection_block(connection, cuts ? KF_BLOCKED_FOR_GOOD : KF_BLOCKED_BY_STALL,
                        match->decider);
    if (cuts)
        kf_connection_cut(connection, match->decider);
    return false;
}

static bool may_forward(struct kf_connection *connection, struct kf_inflight *inflight,
                        int64_t *wake_us)
{
    return is_released(connection, inflight, wake_us) &&
           (inflight->intercept.is_answered ||
            kf_toxics_let_pass(connection, inflight, KF_UPSTREAM, wake_us));
}

/* A client that has hung up during an outage never gets what was kept from it. */
static bool may_deliver(struct kf_connection *connection, struct kf_inflight *inflight,
                        int64_t *wake_us)
{
    if (!connection->outages.responses)
        return is_released(connection, inflight, wake_us) &&
               kf_toxics_let_pass(connection, inflight, KF_DOWNSTREAM, wake_us);
    if (kf_client_is_gone(connection))
        kf_socket_close(&connection->client, true);
    return kf_client_is_gone(connection);
}

static void forward(struct kf_connection *connection, struct kf_inflight *inflight)
{
    struct kf_inflight_queue *queue = &connection->calls;
    struct kf_call *call = &inflight->call;
    queue->unsent = inflight->next;
    kf_match_release(&inflight->intercept.match);
    if (inflight->intercept.is_answered) {
        call->state = KF_CALL_ANSWERED;
        return;
    }
    /* A call that a fault changed must not seem to have left before that fault's hit. */
    bool is_prompt = queue->newest == inflight && !call->faults.count;
    int64_t at_ms = is_prompt ? call->stage_ms[KF_RECEIVED] : kf_now_ms();
    send_frame(queue, inflight, &connection->broker);
    kf_decoder_forward(&connection->decoder, call, at_ms);
}

static void deliver(struct kf_connection *connection, struct kf_inflight *inflight)
{
    int64_t at_ms = connection->client.open ? kf_now_ms() : 0;
    send_frame(&connection->calls, inflight, &connection->client);
    kf_decoder_finish(&connection->decoder, &inflight->call, at_ms);
}

void kf_inflight_free(struct kf_inflight *inflight)
{
    kf_intercept_release(&inflight->intercept);
    kf_outgoing_free(&inflight->frame);
    kf_call_clear(&inflight->call);
    free(inflight);
}

static void pop(struct kf_inflight_queue *queue)
{
    struct kf_inflight *inflight = queue->head;
    queue->head = inflight->next;
    queue->count--;
    queue->decoded -= inflight->counted_size;
    if (!queue->head)
        queue->tail = NULL;
    kf_inflight_free(inflight);
}

int64_t kf_inflight_advance(struct kf_connection *connection)
{
    struct kf_inflight_queue *queue = &connection->calls;
    int64_t wake_us = INT64_MAX;
    while (queue->unsent && !connection->block && !connection->outages.requests &&
           kf_socket_is_ready(&connection->broker) &&
           may_forward(connection, queue->unsent, &wake_us))
        forward(connection, queue->unsent);

    while (queue->head && !connection->block) {
        struct kf_inflight *inflight = queue->head;
        if (inflight->call.state == KF_CALL_ANSWERED &&
            (!connection->client.open || may_deliver(connection, inflight, &wake_us)))
            deliver(connection, inflight);
        if (inflight->call.state != KF_CALL_DONE)
            break;
        pop(queue);
    }

    /* A frame that has to wait is copied, and is an event: someone is being kept waiting. */
    if (queue->newest) {
        kf_outgoing_keep(&queue->newest->frame);
        kf_decoder_emit(&connection->decoder, &queue->newest->call);
        queue->newest = NULL;
    }
    return wake_us;
}

void kf_inflight_queue_free(struct kf_inflight_queue *queue)
{
    while (queue->head)
        pop(queue);
}
