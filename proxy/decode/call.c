#include "decode/call.h"

#include <stdlib.h>

void kf_call_clear(struct kf_call *call)
{
    kf_arena_free(&call->arena);
    free(call->faults.items);
}

void kf_call_add_fault(struct kf_call *call, int64_t id)
{
    for (size_t i = 0; i < call->faults.count; i++)
        if (call->faults.items[i] == id)
            return;
    KF_PUSH(&call->faults, id);
}

struct kf_message *kf_call_change(struct kf_call *call, enum kf_stage stage)
{
    if (call->messages[stage] == call->messages[stage - 1])
        call->messages[stage] = kf_message_copy(call->messages[stage - 1]);
    return call->messages[stage];
}

static int16_t error_of(const struct kf_call *call, enum kf_stage stage)
{
    return (int16_t)(call->messages[stage] ? kf_message_error(call->messages[stage]) : 0);
}

void kf_call_emit(struct kf_call *call, const struct kf_event_bus *bus, int64_t connection)
{
    struct kf_event event = {
        KF_EVENT_CALL,
        .connection = connection,
        .call = {call->key, call->version, call->correlation_id,
                 .first_new_stage = call->stages_emitted, .error = error_of(call, KF_DELIVERED),
                 .undecodable = call->undecodable,
                 .faults = {call->faults.items, call->faults.count}},
    };
    for (int stage = 0; stage < KF_STAGES; stage++) {
        if (!call->stage_ms[stage])
            continue;
        event.call.stage_ms[stage] = call->stage_ms[stage];
        if (kf_api_is(call->api, KF_RECORDABLE))
            event.call.messages[stage] = call->messages[stage];
        call->stages_emitted = stage + 1;
    }
    if (call->stages_emitted > event.call.first_new_stage && call->reply != KF_REPLY_TOKEN)
        kf_bus_emit(bus, &event);
    call->undecodable = 0;
}

bool kf_call_is_notable(const struct kf_call *call)
{
    const struct kf_message *request = call->messages[KF_RECEIVED];
    if (call->stages_emitted || call->faults.count || call->undecodable ||
        kf_api_is(call->api, KF_NOTABLE) || error_of(call, KF_ANSWERED))
        return true;
    int64_t waited_ms = call->stage_ms[KF_ANSWERED] - call->stage_ms[KF_FORWARDED];
    if (waited_ms <= KF_SLOW_CALL_MS)
        return false;
    return !request ||
           waited_ms > KF_SLOW_CALL_MS + kf_number(kf_get(&request->root, "MaxWaitMs"), 0);
}
