#include "relay/outage.h"

/* A client that tries the bootstrap port again should meet a broker that is still there. */
static void prefer_next_bootstrap(const struct kf_connection *connection)
{
    struct kf_proxy *proxy = connection->proxy;
    if (!connection->route->broker && connection->broker_id != KF_UNKNOWN &&
        connection->bootstrap_index == proxy->preferred_bootstrap)
        proxy->preferred_bootstrap =
            (connection->bootstrap_index + 1) % proxy->options->bootstrap.count;
}

bool kf_connection_survives_outages(struct kf_connection *connection, struct kf_call *call)
{
    struct kf_outages *under = &connection->outages;
    if (connection->client_done)
        return true;
    struct kf_call_context call_context = kf_connection_call_context(connection, call, false);
    kf_outages_judge(connection->proxy->faults, &call_context, under);
    if (call && under->requests)
        kf_call_add_fault(call, under->requests->id);
    if (call && under->responses)
        kf_call_add_fault(call, under->responses->id);
    if (under->reset || under->requests || under->responses)
        prefer_next_bootstrap(connection);
    if (under->reset)
        kf_connection_cut(connection, under->reset);
    return !under->reset;
}
