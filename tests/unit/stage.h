/* Plays a classic group's calls into an analysis, on a clock that the test moves. */
#ifndef KF_TESTS_STAGE_H
#define KF_TESTS_STAGE_H

#include "check/analysis.h"
#include "event/bus.h"

#define STAGE_SESSION_MS 6000

struct stage {
    struct kf_event_bus bus;
    struct kf_analysis analysis;
    struct kf_buffer recording;
};

extern int64_t stage_now_ms;

/* cmocka fixtures; the state is a struct stage. */
int stage_set_up(void **state);
int stage_tear_down(void **state);

/* Fields are JSON with ' for ". */
struct kf_message *stage_message(struct kf_arena *arena, enum kf_api_key key, int version,
                                 bool is_response, const char *fields);
/* Whole frames, from the client "c". Free them with kf_buffer_free. */
struct kf_buffer stage_request_frame(enum kf_api_key key, int version, int32_t id,
                                     const char *fields);
struct kf_buffer stage_response_frame(enum kf_api_key key, int version, int32_t id,
                                      const char *fields);
void stage_connect(struct stage *stage, int64_t connection, const char *client_id, int64_t pid);
void stage_close(struct stage *stage, int64_t connection);
/* A whole call at one instant, at the API's newest version. */
void stage_call(struct stage *stage, int64_t connection, enum kf_api_key key, const char *request,
                const char *response);
void stage_call_at(struct stage *stage, int64_t connection, enum kf_api_key key, int version,
                   const char *request, const char *response);
/* The two halves of one. */
void stage_request(struct stage *stage, int64_t connection, enum kf_api_key key,
                   const char *request);
void stage_answer(struct stage *stage, int64_t connection, enum kf_api_key key, const char *request,
                  const char *response, int64_t asked_ms);
/* The request of a JoinGroup to the group "g". */
void stage_join(struct stage *stage, int64_t connection, const char *member_id);
/* Its response. `members` is NULL for a follower, and else member ids of one letter each. */
void stage_joined(struct stage *stage, int64_t connection, const char *member_id, int generation,
                  const char *members);
/* A whole SyncGroup. `partitions` are of the topic "t", one digit each. */
void stage_sync(struct stage *stage, int64_t connection, const char *member_id, int generation,
                const char *partitions);
void stage_heartbeat(struct stage *stage, int64_t connection, const char *member_id, int error);
void stage_tick(struct stage *stage);
const struct kf_group *stage_group(const struct stage *stage);

#endif
