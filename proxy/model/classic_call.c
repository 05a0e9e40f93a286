#include "model/classic_call.h"

struct kf_open_call *kf_classic_open_call(const struct kf_classic_call *classic)
{
    for (size_t i = 0; i < classic->connection->open_calls.count; i++) {
        struct kf_open_call *call = &classic->connection->open_calls.items[i];
        if (call->correlation_id == classic->call->correlation_id &&
            call->member->group == classic->group)
            return call;
    }
    return NULL;
}

void kf_open_call_set_awaiting(struct kf_open_call *call, bool is_awaiting)
{
    call->member->awaiting_calls += is_awaiting - call->is_awaiting;
    call->member->group->awaiting_calls += is_awaiting - call->is_awaiting;
    call->is_awaiting = is_awaiting;
}
