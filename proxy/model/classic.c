#include "model/classic.h"

#include "model/rebalance.h"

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

struct kf_member *kf_classic_on_event(struct kf_group *group,
                                      struct kf_known_connection *connection,
                                      const struct kf_call_event *call)
{
    struct kf_classic_call classic = {connection, group, call,
                                      kf_caller_of(connection, call->messages[KF_RECEIVED])};
    classic.registration = kf_group_registration(group, classic.caller.member_id);
    if (kf_call_shows(call, KF_RECEIVED))
        kf_classic_received(&classic);
    if (kf_call_shows(call, KF_FORWARDED))
        kf_classic_forwarded(&classic);
    if (kf_call_shows(call, KF_ANSWERED))
        kf_classic_answered(&classic);
    const struct kf_open_call *open = kf_classic_open_call(&classic);
    struct kf_member *member = open ? open->member : NULL;
    if (kf_call_shows(call, KF_DELIVERED))
        kf_classic_delivered(&classic);
    return classic.registration ? classic.registration->member : member;
}

void kf_classic_abandon_calls(struct kf_known_connection *connection, int64_t at_ms)
{
    for (size_t i = 0; i < connection->open_calls.count; i++) {
        struct kf_open_call *call = &connection->open_calls.items[i];
        kf_open_call_set_awaiting(call, false);
        kf_rebalance_settle(call->member->group, at_ms);
    }
}
