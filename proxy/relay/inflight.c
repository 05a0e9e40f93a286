#include "relay/inflight.h"

#include "relay/clock.h"
#include "relay/splice.h"
#include "relay/toxics.h"
#include "wire/frame.h"

static size_t *held_bytes(struct kf_call_queue *queue, const struct kf_call *call)
{
    bool is_request = call->state == KF_CALL_WAITING && call->reply != KF_REPLY_FROM_US;
    return is_request ? &queue->held_requests : &queue->held_responses;
}

static void hold_frame(struct kf_call_queue *queue, struct kf_call *call)
{
    *held_bytes(queue, call) += call->frame.size;
    queue->decoded += call->arena.total - call->counted_size;
    call->counted_size = call->arena.total;
    queue->borrower = call;
}

static void drop_frame(struct kf_call_queue *queue, struct kf_call *call)
{
    *held_bytes(queue, call) -= call->frame.size;
    call->frame = (struct kf_bytes){0};
    call->is_shaped = false;
    call->written = 0;
    call->latency_us = 0;
    kf_buffer_free(&call->owned);
    if (queue->borrower == call)
        queue->borrower = NULL;
}

void kf_inflight_add(struct kf_call_queue *queue, struct kf_call *call)
{
    *(queue->tail ? &queue->tail->next : &queue->head) = call;
    queue->tail = call;
    queue->count++;
    if (!queue->unsent)
        queue->unsent = call;
    if (!queue->unanswered)
        queue->unanswered = call;
    hold_frame(queue, call);
}

void kf_inflight_answer(struct kf_call_queue *queue, struct kf_call *call)
{
    call->state = KF_CALL_ANSWERED;
    hold_frame(queue, call);
}

static void tell(struct kf_connection *connection, struct kf_call *call)
{
    kf_call_emit(call, connection->proxy->bus, connection->id);
}

static bool assigns(const struct kf_message *response)
{
    if (!response)
        return false;
    bool has_tasks = response->api->key == KF_API_STREAMS_GROUP_HEARTBEAT;
    const struct kf_value *assignment =
        kf_get(&response->root, has_tasks ? "ActiveTasks" : "Assignment");
    return assignment && !assignment->is_null;
}

static void finish(struct kf_connection *connection, struct kf_call *call)
{
    struct kf_activity_summaries *summaries = &connection->proxy->summaries;
    bool remarkable = kf_call_is_remarkable(call);
    call->state = KF_CALL_DONE;
    if (kf_api_is(call->api, KF_BEATS))
        remarkable =
            !kf_summary_heartbeat(summaries, &connection->summary,
                                  remarkable ? 0 : call->fingerprint, call->stage_ms[KF_FORWARDED]);
    else if (!remarkable && !kf_api_is(call->api, KF_FETCHES))
        kf_summary_other_call(summaries, &connection->summary);
    if (remarkable)
        tell(connection, call);
    if (remarkable && assigns(call->messages[KF_DELIVERED]))
        kf_summary_assigned(summaries, &connection->summary);
}

static bool answers_later_call(const struct kf_call *call, int32_t correlation_id)
{
    const struct kf_call *later = call->next;
    return later && later->state == KF_CALL_SENT && later->reply != KF_REPLY_TOKEN &&
           later->correlation_id == correlation_id;
}

struct kf_call *kf_inflight_match(struct kf_connection *connection, struct kf_bytes frame)
{
    struct kf_call_queue *queue = &connection->calls;
    int32_t id = 0;
    bool has_id = kf_response_correlation_id(frame, &id);
    for (; queue->unanswered != queue->unsent; queue->unanswered = queue->unanswered->next) {
        struct kf_call *call = queue->unanswered;
        if (call->state != KF_CALL_SENT)
            continue;
        /* The last token of some SASL mechanisms gets no reply. */
        if (call->reply == KF_REPLY_TOKEN ? !(has_id && answers_later_call(call, id))
                                          : has_id && call->correlation_id == id)
            return call;
        if (call->reply != KF_REPLY_PERHAPS && call->reply != KF_REPLY_TOKEN)
            return NULL;
        finish(connection, call);
    }
    return NULL;
}

/* INT64_MAX while it is held, and 0 if nothing makes it wait. */
static int64_t due_us(const struct kf_call *call)
{
    if (kf_match_holds(&call->match))
        return INT64_MAX;
    int64_t delay_ms = kf_match_delay_ms(&call->match);
    return KF_MAX(delay_ms ? call->arrived_us + delay_ms * 1000 : 0, call->not_before_us);
}

/* Whether the call may go on now. If it must wait for a time, `wake_us` is lowered to that. */
static bool is_released(struct kf_connection *connection, struct kf_call *call, int64_t *wake_us)
{
    int64_t due = due_us(call);
    if (due && due > kf_now_us()) {
        *wake_us = KF_MIN(*wake_us, due);
        return false;
    }
    struct kf_fault *decider = call->match.decider;
    int drop = call->match.closes ? KF_DROP_CLOSE : decider ? decider->rule.drop : 0;
    if (drop != KF_DROP_STALL && drop != KF_DROP_CLOSE)
        return true;
    /* Nothing from here on may pass, so the connection is frozen even when it is cut. */
    connection->frozen_by = decider;
    if (drop == KF_DROP_CLOSE || decider->ended)
        kf_connection_cut(connection, decider);
    return false;
}

/* A client that has hung up during a cut never gets what was kept from it. */
static bool may_deliver(struct kf_connection *connection, struct kf_call *call, int64_t *wake_us)
{
    if (!connection->outages.responses)
        return is_released(connection, call, wake_us) &&
               kf_toxics_let_pass(connection, call, KF_DOWNSTREAM, wake_us);
    if (connection->client_done)
        kf_socket_close(&connection->client, true);
    return connection->client_done;
}

static bool may_forward(struct kf_connection *connection, struct kf_call *call, int64_t *wake_us)
{
    return is_released(connection, call, wake_us) &&
           (call->reply == KF_REPLY_FROM_US ||
            kf_toxics_let_pass(connection, call, KF_UPSTREAM, wake_us));
}

static struct kf_bytes unwritten(const struct kf_call *call)
{
    return (struct kf_bytes){call->frame.data + call->written, call->frame.size - call->written};
}

static void forward(struct kf_connection *connection, struct kf_call *call)
{
    struct kf_call_queue *queue = &connection->calls;
    queue->unsent = call->next;
    call->match = (struct kf_match){0};
    if (call->reply == KF_REPLY_FROM_US) {
        call->state = KF_CALL_ANSWERED;
        return;
    }
    call->stage_ms[KF_FORWARDED] =
        queue->borrower == call ? call->stage_ms[KF_RECEIVED] : kf_now_ms();
    kf_splice_write(&connection->broker, unwritten(call), &connection->client);
    drop_frame(queue, call);
    call->state = KF_CALL_SENT;
    if (call->reply == KF_REPLY_NONE)
        finish(connection, call);
    else if (call->stages_told || call->faults.count || call->stirs_group)
        tell(connection, call);
}

static void deliver(struct kf_connection *connection, struct kf_call *call)
{
    if (connection->client.open)
        call->stage_ms[KF_DELIVERED] = kf_now_ms();
    kf_splice_write(&connection->client, unwritten(call), &connection->broker);
    drop_frame(&connection->calls, call);
    finish(connection, call);
}

static void pop(struct kf_call_queue *queue)
{
    struct kf_call *call = queue->head;
    queue->head = call->next;
    queue->count--;
    queue->decoded -= call->counted_size;
    if (!queue->head)
        queue->tail = NULL;
    if (queue->unanswered == call)
        queue->unanswered = call->next;
    kf_call_free(call);
}

/* A frame that has to wait is copied, and is an event: someone is being kept waiting. */
static void keep_borrowed_frame(struct kf_connection *connection)
{
    struct kf_call *call = connection->calls.borrower;
    if (!call)
        return;
    if (call->frame.data != call->owned.data) {
        kf_splice_fill(call->state == KF_CALL_WAITING ? &connection->client : &connection->broker);
        kf_buffer_add(&call->owned, call->frame.data, call->frame.size);
        call->frame = kf_buffer_bytes(&call->owned);
    }
    connection->calls.borrower = NULL;
    tell(connection, call);
}

int64_t kf_inflight_advance(struct kf_connection *connection)
{
    struct kf_call_queue *queue = &connection->calls;
    int64_t wake_us = INT64_MAX;
    while (queue->unsent && !connection->frozen_by && !connection->outages.requests &&
           kf_socket_is_ready(&connection->broker) &&
           may_forward(connection, queue->unsent, &wake_us))
        forward(connection, queue->unsent);
    while (queue->head && !connection->frozen_by) {
        struct kf_call *call = queue->head;
        if (call->state == KF_CALL_ANSWERED &&
            (!connection->client.open || may_deliver(connection, call, &wake_us)))
            deliver(connection, call);
        if (call->state != KF_CALL_DONE)
            break;
        pop(queue);
    }
    keep_borrowed_frame(connection);
    return wake_us;
}

void kf_inflight_emit_unfinished(struct kf_connection *connection)
{
    for (struct kf_call *call = connection->calls.head; call; call = call->next)
        if (call->state != KF_CALL_DONE &&
            (!kf_api_is(call->api, KF_FETCHES) || call->faults.count))
            tell(connection, call);
}

void kf_inflight_free(struct kf_call_queue *queue)
{
    while (queue->head)
        pop(queue);
}
