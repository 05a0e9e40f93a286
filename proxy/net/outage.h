/* What an outage does to a link: it resets the client, or lets one direction pass nothing. */
#ifndef KF_NET_OUTAGE_H
#define KF_NET_OUTAGE_H

#include "net/link.h"

/* `call` is a request that has just come, or NULL. Returns false if the client has been reset. */
bool kf_link_survives_outages(struct kf_link *link, struct kf_call *call);

#endif
