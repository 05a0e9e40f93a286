/*
 * Consumers that use assign(), as Flink's, Spark's and MirrorMaker's do. Those that commit under
 * one id are kept as the members of a group that never rebalances, and each owns what it fetches.
 */
#ifndef KF_MODEL_READERS_H
#define KF_MODEL_READERS_H

#include "model/model.h"

/* Learns the id that a client commits under, and drops a reader that turns out to be a member. */
void kf_readers_on_call(struct kf_model *model, struct kf_known_connection *connection,
                        const struct kf_call_event *call);
/* Call it before the fetch of that place is counted. */
void kf_readers_on_fetch(struct kf_model *model, const struct kf_known_connection *connection,
                         const struct kf_fetch_position *place, int64_t at_ms);
/* The client is closing this connection itself. */
void kf_readers_on_close(const struct kf_known_connection *connection, int64_t at_ms);
void kf_readers_tick(struct kf_group *readers, int64_t at_ms);
/* The client as a reader, or NULL. */
struct kf_member *kf_reader_of(const struct kf_client *client);

#endif
