/* Keeps a large cluster's list of topics out of memory and out of recordings. */
#ifndef KF_DECODE_METADATA_H
#define KF_DECODE_METADATA_H

#include "decode/call.h"
#include "decode/topic_table.h"

bool kf_request_lists_all_topics(const struct kf_message *metadata_request);
/*
 * Leaves in the responses only the topics that clients have named, and the first few with errors.
 * The call gets a new arena, so this is for one whose frames are final.
 */
void kf_trim_metadata(struct kf_call *call, const struct kf_topic_table *topic_table);

#endif
