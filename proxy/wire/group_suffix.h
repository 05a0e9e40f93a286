/* Gives the groups that a client names other ids on the broker's side. */
#ifndef KF_WIRE_GROUP_SUFFIX_H
#define KF_WIRE_GROUP_SUFFIX_H

#include "wire/message.h"

/* A copy with the suffix on each group id, or the request itself if it names none. */
const struct kf_message *kf_with_group_suffix(const struct kf_message *request, const char *suffix);
/* Returns whether there was any to take off. */
bool kf_strip_group_suffix(struct kf_message *response, const struct kf_message *request,
                           const char *suffix);

#endif
