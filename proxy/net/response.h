/* What happens to a response between its arrival and its turn to be delivered. */
#ifndef KF_NET_RESPONSE_H
#define KF_NET_RESPONSE_H

#include "net/link.h"

void kf_response_take(struct kf_link *link, struct kf_bytes frame);
/* The socket handler of that name, whose context is the link. */
size_t kf_response_records_ahead(void *context, struct kf_bytes start);

#endif
