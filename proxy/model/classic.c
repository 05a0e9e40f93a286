#include "model/classic.h"

#include "model/classic_call.h"
#include "model/settle.h"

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
        kf_group_settle(call->member->group, at_ms);
    }
}
