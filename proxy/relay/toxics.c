#include "relay/toxics.h"

#include "base/random.h"
#include "relay/clock.h"

/* A limited bandwidth passes this much time's bytes at once. */
enum { BANDWIDTH_STEP_MS = 20 };

static enum kf_direction side_of(const struct kf_fault *fault)
{
    return fault->rule.stream == KF_UPSTREAM ? KF_UPSTREAM : KF_DOWNSTREAM;
}

/* `chance` picks connections, and a connection's draw never changes. */
static bool applies_to(struct kf_connection *connection, struct kf_fault *fault,
                       const struct kf_call *call)
{
    struct kf_faults *faults = connection->proxy->faults;
    uint64_t draw =
        faults->seed ^ (uint64_t)fault->id << 40 ^ (uint64_t)connection->decoder.connection;
    if (!fault->rule.toxic || !kf_fault_is_active(fault) ||
        kf_random_fraction(&draw) >= fault->rule.chance)
        return false;
    struct kf_call_context call_context = kf_call_context_of(&connection->decoder, call, false);
    struct kf_sender sender = kf_context_sender(&call_context, faults->model);
    return kf_fault_is_for_sender(faults, fault, &call_context, &sender);
}

static void hit(struct kf_connection *connection, struct kf_fault *fault, struct kf_call *call)
{
    struct kf_faults *faults = connection->proxy->faults;
    struct kf_call_context call_context = kf_call_context_of(&connection->decoder, call, false);
    kf_faults_hit(faults, fault, connection->decoder.connection,
                  kf_context_member(&call_context, faults->model));
    if (call && !faults->dry_run)
        kf_call_add_fault(call, fault->id);
}

static void hang_up(struct kf_connection *connection, struct kf_fault *fault)
{
    kf_socket_cork(&connection->client, false);
    kf_socket_close(&connection->client, fault->rule.toxic == KF_TOXIC_RESET_PEER);
    kf_connection_block(connection, KF_BLOCKED_FOR_GOOD, fault);
    kf_connection_cut(connection, fault);
}

/* What the toxics of one direction make of one frame. */
struct effect {
    int64_t not_before_us, pause_us;
    size_t most_bytes;
    int64_t rate;            /* in bytes a millisecond, or 0 for any */
    struct kf_fault *closer; /* that ends the connection once `most_bytes` are written */
};

static int64_t spread(struct kf_fault *fault, int64_t middle, int64_t variation)
{
    if (variation <= 0)
        return middle;
    return middle - variation +
           (int64_t)(kf_random_next(&fault->random) % (uint64_t)(2 * variation + 1));
}

static void allow_only(struct effect *effect, int64_t bytes, struct kf_fault *closer)
{
    if ((size_t)bytes > effect->most_bytes || (!closer && (size_t)bytes == effect->most_bytes))
        return;
    effect->most_bytes = (size_t)bytes;
    effect->closer = closer;
}

static void add_effect(struct kf_flow *flow, struct kf_fault *fault, struct kf_inflight *inflight,
                       struct effect *effect)
{
    const struct kf_rule *rule = &fault->rule;
    int64_t delay_us = KF_MAX(rule->delay_ms, 0) * 1000;
    if (rule->toxic == KF_TOXIC_LATENCY) {
        int64_t drawn_us =
            inflight->has_met_toxics ? 0 : spread(fault, delay_us, rule->jitter_ms * 1000);
        inflight->latency_us += KF_MAX(drawn_us, 0);
        effect->not_before_us =
            KF_MAX(effect->not_before_us, inflight->arrived_us + inflight->latency_us);
    } else if (rule->toxic == KF_TOXIC_BANDWIDTH && !rule->rate) {
        effect->not_before_us = INT64_MAX;
        allow_only(effect, 0, fault);
    } else if (rule->toxic == KF_TOXIC_BANDWIDTH) {
        effect->rate = effect->rate ? KF_MIN(effect->rate, rule->rate) : rule->rate;
        allow_only(effect, rule->rate * BANDWIDTH_STEP_MS, NULL);
    } else if (rule->toxic == KF_TOXIC_SLICER && rule->bytes > 0) {
        int64_t size = spread(fault, rule->bytes, rule->variation);
        allow_only(effect, KF_MAX(size, 1), NULL);
        effect->pause_us += KF_MAX(rule->pause_us, 0);
    } else if (rule->toxic == KF_TOXIC_RESET_PEER) {
        effect->not_before_us = KF_MAX(effect->not_before_us, inflight->arrived_us + delay_us);
        allow_only(effect, 0, fault);
    } else if (rule->toxic == KF_TOXIC_LIMIT_DATA) {
        if (flow->limited_by != fault->id)
            flow->passed = 0;
        flow->limited_by = fault->id;
        allow_only(effect, KF_MAX(rule->bytes - flow->passed, 0), fault);
    }
}

static struct effect effect_on(struct kf_connection *connection, struct kf_inflight *inflight,
                               enum kf_direction side)
{
    const struct kf_faults *faults = connection->proxy->faults;
    struct effect effect = {.most_bytes = kf_outgoing_unsent(&inflight->frame)};
    for (size_t i = 0; i < faults->live.count; i++) {
        struct kf_fault *fault = faults->live.items[i];
        int toxic = fault->rule.toxic;
        if (side_of(fault) != side || toxic == KF_TOXIC_SLOW_CLOSE || toxic == KF_TOXIC_TIMEOUT ||
            !applies_to(connection, fault, &inflight->call))
            continue;
        if (!inflight->has_met_toxics)
            hit(connection, fault, &inflight->call);
        if (!faults->dry_run)
            add_effect(&connection->flows[side - 1], fault, inflight, &effect);
    }
    inflight->has_met_toxics = true;
    return effect;
}

bool kf_toxics_let_pass(struct kf_connection *connection, struct kf_inflight *inflight,
                        enum kf_direction side, int64_t *wake_us)
{
    struct kf_flow *flow = &connection->flows[side - 1];
    struct kf_socket *socket = side == KF_UPSTREAM ? &connection->broker : &connection->client;
    if (flow->stopped_by) {
        if (!inflight->has_met_toxics)
            hit(connection, flow->stopped_by, &inflight->call);
        inflight->has_met_toxics = true;
        return false;
    }
    if (!connection->proxy->faults->live_toxics)
        return true;
    struct effect effect = effect_on(connection, inflight, side);
    int64_t now_us = kf_now_us();
    if (effect.rate || effect.pause_us)
        effect.not_before_us = KF_MAX(effect.not_before_us, flow->free_at_us);
    /* What a cut connection holds is lost with it once either side goes. */
    if (effect.closer && effect.not_before_us == INT64_MAX &&
        (kf_client_is_gone(connection) || kf_broker_is_gone(connection)))
        hang_up(connection, effect.closer);
    if (now_us < effect.not_before_us) {
        *wake_us = KF_MIN(*wake_us, effect.not_before_us);
        return false;
    }
    /* Timers fire late, so time that was lost a moment ago is made up for. */
    flow->free_at_us = KF_MAX(flow->free_at_us, now_us - BANDWIDTH_STEP_MS * 1000) +
                       effect.pause_us +
                       (effect.rate ? (int64_t)effect.most_bytes * 1000 / effect.rate : 0);
    flow->passed += (int64_t)effect.most_bytes;
    if (!effect.closer && effect.most_bytes == kf_outgoing_unsent(&inflight->frame))
        return true;
    kf_socket_cork(socket, false);
    kf_outgoing_send(&inflight->frame, socket, effect.most_bytes);
    if (effect.closer)
        hang_up(connection, effect.closer);
    *wake_us = KF_MIN(*wake_us, KF_MAX(flow->free_at_us, now_us));
    return false;
}

static struct kf_fault *find_toxic(struct kf_connection *connection, int toxic,
                                   enum kf_direction side)
{
    const struct kf_faults *faults = connection->proxy->faults;
    for (size_t i = 0; faults->live_toxics && i < faults->live.count; i++) {
        struct kf_fault *fault = faults->live.items[i];
        if (fault->rule.toxic == toxic && side_of(fault) == side &&
            applies_to(connection, fault, NULL))
            return fault;
    }
    return NULL;
}

int64_t kf_toxics_review(struct kf_connection *connection)
{
    int64_t wake_us = INT64_MAX;
    for (enum kf_direction side = KF_DOWNSTREAM; side <= KF_UPSTREAM; side++) {
        struct kf_flow *flow = &connection->flows[side - 1];
        struct kf_fault *found =
            flow->stopped_since_us ? NULL : find_toxic(connection, KF_TOXIC_TIMEOUT, side);
        if (found) {
            hit(connection, found, NULL);
            flow->stopped_since_us = kf_now_us();
            kf_fault_hold(&flow->stopped_by, connection->proxy->faults->dry_run ? NULL : found);
        }
        struct kf_fault *fault = flow->stopped_by;
        if (!fault)
            continue;
        int64_t end_us = fault->rule.delay_ms > 0
                             ? flow->stopped_since_us + fault->rule.delay_ms * 1000
                             : INT64_MAX;
        if (fault->ended || kf_client_is_gone(connection) || kf_broker_is_gone(connection) ||
            kf_now_us() >= end_us)
            hang_up(connection, fault);
        else
            wake_us = KF_MIN(wake_us, end_us);
    }
    return wake_us;
}

int64_t kf_toxics_close_us(struct kf_connection *connection)
{
    if (kf_client_is_gone(connection) == kf_broker_is_gone(connection))
        return 0;
    struct kf_fault *fault =
        find_toxic(connection, KF_TOXIC_SLOW_CLOSE,
                   kf_client_is_gone(connection) ? KF_UPSTREAM : KF_DOWNSTREAM);
    if (fault && !connection->close_delayed_us) {
        connection->close_delayed_us = kf_now_us();
        hit(connection, fault, NULL);
    }
    if (!fault || connection->proxy->faults->dry_run)
        return 0;
    int64_t end_us = connection->close_delayed_us + KF_MAX(fault->rule.delay_ms, 0) * 1000;
    return end_us > kf_now_us() ? end_us : 0;
}
