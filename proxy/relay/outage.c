#include "relay/outage.h"

bool kf_connection_survives_outages(struct kf_connection *connection, struct kf_call *call)
{
    struct kf_outages *under = &connection->outages;
    if (kf_client_is_gone(connection))
        return true;
    struct kf_call_context call_context = kf_call_context_of(&connection->decoder, call, false);
    kf_outages_judge(connection->proxy->faults, &call_context, under);
    if (call && under->requests)
        kf_call_add_fault(call, under->requests->id);
    if (call && under->responses)
        kf_call_add_fault(call, under->responses->id);
    if ((under->reset || under->requests || under->responses) &&
        connection->decoder.broker != KF_UNKNOWN)
        kf_connection_avoid_bootstrap(connection);
    if (under->reset)
        kf_connection_cut(connection, under->reset);
    return !under->reset;
}
