/* What an edit did to a message, in the form that scripts/kafault/replay/patch.lua takes. */
#ifndef KF_REPLAY_PATCH_H
#define KF_REPLAY_PATCH_H

#include <jansson.h>

#include "wire/message.h"

/* A list of changes, each with its path as "kind". NULL if one of them cannot be written down. */
json_t *kf_patch_between(const struct kf_message *before, const struct kf_message *after,
                         struct kf_error *error);

#endif
