/* What an ApiVersions response offers a client. */
#ifndef KF_WIRE_VERSIONS_H
#define KF_WIRE_VERSIONS_H

#include "wire/message.h"

/* Whether it offers a version that kafault would have to read, and cannot. */
bool kf_versions_need_cap(const struct kf_message *response);
void kf_versions_cap(struct kf_message *response);
/* The newest version of the API that both the broker and the table know, or -1. */
int kf_versions_newest(const struct kf_message *response, const struct kf_api *api);

#endif
