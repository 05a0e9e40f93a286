#include "model/classic.h"

#include "model/rebalance.h"

struct kf_open_call *kf_turn_open_call(const struct kf_turn *turn)
{
    for (size_t i = 0; i < turn->connection->open_calls.count; i++) {
        struct kf_open_call *call = &turn->connection->open_calls.items[i];
        if (call->correlation_id == turn->call->correlation_id &&
            call->member->group == turn->group)
            return call;
    }
    return NULL;
}

void kf_open_call_park(struct kf_open_call *call, bool parked)
{
    call->member->parked_calls += parked - call->parked;
    call->member->group->parked_calls += parked - call->parked;
    call->parked = parked;
}

struct kf_member *kf_classic_on_event(struct kf_group *group,
                                      struct kf_known_connection *connection,
                                      const struct kf_call_event *call)
{
    struct kf_turn turn = {connection, group, call,
                           kf_caller_of(connection, call->messages[KF_RECEIVED])};
    turn.registration = kf_group_registration(group, turn.caller.member_id);
    if (kf_call_shows(call, KF_RECEIVED))
        kf_classic_received(&turn);
    if (kf_call_shows(call, KF_FORWARDED))
        kf_classic_forwarded(&turn);
    if (kf_call_shows(call, KF_ANSWERED))
        kf_classic_answered(&turn);
    const struct kf_open_call *open = kf_turn_open_call(&turn);
    struct kf_member *member = open ? open->member : NULL;
    if (kf_call_shows(call, KF_DELIVERED))
        kf_classic_delivered(&turn);
    return turn.registration ? turn.registration->member : member;
}

void kf_classic_abandon_calls(struct kf_known_connection *connection, int64_t at_ms)
{
    for (size_t i = 0; i < connection->open_calls.count; i++) {
        struct kf_open_call *call = &connection->open_calls.items[i];
        kf_open_call_park(call, false);
        kf_rebalance_settle(call->member->group, at_ms);
    }
}
