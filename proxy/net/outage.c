#include "net/outage.h"

/* A client that tries the bootstrap port again should meet a broker that is still there. */
static void prefer_next_bootstrap(const struct kf_link *link)
{
    struct kf_proxy *proxy = link->proxy;
    if (!link->route->broker && link->broker_id != KF_UNKNOWN &&
        link->bootstrap_index == proxy->preferred_bootstrap)
        proxy->preferred_bootstrap = (link->bootstrap_index + 1) % proxy->options->bootstrap.count;
}

bool kf_link_survives_outages(struct kf_link *link, struct kf_call *call)
{
    struct kf_outages *under = &link->outages;
    if (link->client_done)
        return true;
    struct kf_subject subject = kf_link_subject(link, call, false);
    kf_outages_judge(link->proxy->faults, &subject, under);
    if (call && under->requests)
        kf_call_add_fault(call, under->requests->id);
    if (call && under->responses)
        kf_call_add_fault(call, under->responses->id);
    if (under->reset || under->requests || under->responses)
        prefer_next_bootstrap(link);
    if (under->reset)
        kf_link_cut(link, under->reset);
    return !under->reset;
}
