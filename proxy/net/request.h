/* What happens to a request between its arrival and its place in the queue. */
#ifndef KF_NET_REQUEST_H
#define KF_NET_REQUEST_H

#include "net/link.h"

void kf_request_take(struct kf_link *link, struct kf_bytes frame);
/* The socket handler of that name, whose context is the link. */
size_t kf_request_records_ahead(void *context, struct kf_bytes start);

#endif
