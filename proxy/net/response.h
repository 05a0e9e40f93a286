/* What happens to a response between its arrival and its turn to be delivered. */
#ifndef KF_NET_RESPONSE_H
#define KF_NET_RESPONSE_H

#include "net/link.h"

void kf_response_take(struct kf_link *link, struct kf_bytes frame);

#endif
