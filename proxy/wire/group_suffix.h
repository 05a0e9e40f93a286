/* Gives the groups that a client names other ids on the broker's side. */
#ifndef KF_WIRE_GROUP_SUFFIX_H
#define KF_WIRE_GROUP_SUFFIX_H

#include "wire/message.h"

struct kf_group_suffix {
    const char *text;
    bool (*applies)(const void *context, const char *group);
    const void *context;
};

/* A copy with the suffix on each group id that it applies to, or the request itself if there is
 * none. */
const struct kf_message *kf_with_group_suffix(const struct kf_message *request,
                                              const struct kf_group_suffix *suffix);
/* Returns whether there was any to take off. */
bool kf_strip_group_suffix(struct kf_message *response, const struct kf_message *request,
                           const struct kf_group_suffix *suffix);

#endif
