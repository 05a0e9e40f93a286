#ifndef KF_CTL_DUMP_H
#define KF_CTL_DUMP_H

#include "ctl/client.h"

/* Fetches into the directory the pieces that the good answers list. False if any is lost. */
KF_MUST_USE bool kf_dump(const struct kf_ctl_client *client, const kf_answers *listings,
                         const char *directory);

#endif
