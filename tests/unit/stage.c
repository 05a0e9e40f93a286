#include "stage.h"

#include "unit.h"

#include <stdlib.h>

#include "recording/line.h"
#include "recording/message_json.h"
#include "wire/cursor.h"
#include "wire/frame.h"

int64_t stage_now_ms;

static int64_t now_ms(void)
{
    return stage_now_ms;
}

static void record(void *recording, const struct kf_event *event)
{
    kf_line_write(event, recording);
}

int stage_set_up(void **state)
{
    struct stage *stage = *state = kf_alloc(sizeof *stage);
    stage_now_ms = 1000000;
    stage->bus.now_ms = now_ms;
    kf_bus_subscribe(&stage->bus, kf_analysis_on_event, &stage->analysis);
    kf_bus_subscribe(&stage->bus, record, &stage->recording);
    kf_bus_emit(&stage->bus, &(struct kf_event){KF_EVENT_START});
    return 0;
}

int stage_tear_down(void **state)
{
    struct stage *stage = *state;
    kf_bus_free(&stage->bus);
    kf_analysis_free(&stage->analysis);
    kf_buffer_free(&stage->recording);
    free(stage);
    return 0;
}

struct kf_message *stage_message(struct kf_arena *arena, enum kf_api_key key, int version,
                                 bool is_response, const char *fields)
{
    char *text = kf_arena_copy(arena, fields, strlen(fields));
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    struct kf_error error;
    struct kf_message *message = kf_message_new(arena, &kf_apis[key], version, is_response);
    const struct kf_json *json = kf_json_parse(text, strchr(text, '\0'), arena, &error);
    assert_true(json && kf_message_from_json(message, json, &error));
    return message;
}

struct kf_buffer stage_request_frame(enum kf_api_key key, int version, int32_t id,
                                     const char *fields)
{
    struct kf_arena arena = {0};
    struct kf_buffer frame = {0};
    kf_request_write(&frame, id, "c", stage_message(&arena, key, version, false, fields));
    kf_arena_free(&arena);
    return frame;
}

struct kf_buffer stage_response_frame(enum kf_api_key key, int version, int32_t id,
                                      const char *fields)
{
    struct kf_arena arena = {0};
    struct kf_buffer frame = {0};
    kf_response_write(&frame, id, stage_message(&arena, key, version, true, fields));
    kf_arena_free(&arena);
    return frame;
}

static struct kf_message *newest(struct kf_arena *arena, enum kf_api_key key, bool is_response,
                                 char *fields)
{
    struct kf_message *message =
        stage_message(arena, key, kf_apis[key].versions.last, is_response, fields);
    free(fields);
    return message;
}

void stage_connect(struct stage *stage, int64_t connection, const char *client_id, int64_t pid)
{
    kf_bus_emit(&stage->bus, &(struct kf_event){KF_EVENT_CONNECT, .connection = connection,
                                                .connect = {"10.0.0.1", 1, 1}});
    kf_bus_emit(&stage->bus, &(struct kf_event){KF_EVENT_CLIENT, .connection = connection,
                                                .client = {client_id, NULL, pid}});
}

void stage_close(struct stage *stage, int64_t connection)
{
    kf_bus_emit(&stage->bus, &(struct kf_event){KF_EVENT_CLOSE, .connection = connection});
}

static void emit_call(struct stage *stage, int64_t connection, const struct kf_message *request,
                      const struct kf_message *response, enum kf_stage first_new_stage,
                      int64_t asked_ms)
{
    int64_t answered_ms = response ? stage_now_ms : 0;
    struct kf_event event = {
        KF_EVENT_CALL,
        .connection = connection,
        .call = {request->api->key,
                 request->version,
                 request->api->key,
                 {asked_ms, asked_ms, answered_ms, answered_ms},
                 first_new_stage,
                 .messages = {request, request, response, response}},
    };
    kf_bus_emit(&stage->bus, &event);
}

void stage_call_at(struct stage *stage, int64_t connection, enum kf_api_key key, int version,
                   const char *request, const char *response)
{
    struct kf_arena arena = {0};
    emit_call(stage, connection, stage_message(&arena, key, version, false, request),
              stage_message(&arena, key, version, true, response), KF_RECEIVED, stage_now_ms);
    kf_arena_free(&arena);
}

void stage_call(struct stage *stage, int64_t connection, enum kf_api_key key, const char *request,
                const char *response)
{
    stage_call_at(stage, connection, key, kf_apis[key].versions.last, request, response);
}

void stage_request(struct stage *stage, int64_t connection, enum kf_api_key key,
                   const char *request)
{
    struct kf_arena arena = {0};
    emit_call(stage, connection, newest(&arena, key, false, kf_strdup(request)), NULL, KF_RECEIVED,
              stage_now_ms);
    kf_arena_free(&arena);
}

void stage_answer(struct stage *stage, int64_t connection, enum kf_api_key key, const char *request,
                  const char *response, int64_t asked_ms)
{
    struct kf_arena arena = {0};
    emit_call(stage, connection, newest(&arena, key, false, kf_strdup(request)),
              newest(&arena, key, true, kf_strdup(response)), KF_ANSWERED, asked_ms);
    kf_arena_free(&arena);
}

static struct kf_message *join_request(struct kf_arena *arena, const char *member_id)
{
    return newest(
        arena, KF_API_JOIN_GROUP, false,
        kf_format("{'GroupId':'g','MemberId':'%s','SessionTimeoutMs':%d,'ProtocolType':"
                  "'consumer','Protocols':[{'Name':'range','Metadata':'AAAAAAABAAF0/////w=='}]}",
                  member_id, STAGE_SESSION_MS));
}

void stage_join(struct stage *stage, int64_t connection, const char *member_id)
{
    struct kf_arena arena = {0};
    emit_call(stage, connection, join_request(&arena, member_id), NULL, KF_RECEIVED, stage_now_ms);
    kf_arena_free(&arena);
}

void stage_joined(struct stage *stage, int64_t connection, const char *member_id, int generation,
                  const char *members)
{
    struct kf_arena arena = {0};
    struct kf_message *response = newest(
        &arena, KF_API_JOIN_GROUP, true,
        kf_format("{'MemberId':'%s','GenerationId':%d,'Leader':'a'}", member_id, generation));
    for (; members && *members; members++) {
        struct kf_value *entry = kf_append(response, kf_get(&response->root, "Members"));
        kf_set_text(response, kf_get(entry, "MemberId"), (char[]){*members, 0});
    }
    emit_call(stage, connection, join_request(&arena, member_id), response, KF_ANSWERED,
              stage_now_ms);
    kf_arena_free(&arena);
}

void stage_sync(struct stage *stage, int64_t connection, const char *member_id, int generation,
                const char *partitions)
{
    struct kf_arena arena = {0};
    struct kf_buffer assignment = {0};
    kf_buffer_add(&assignment, "\0\0\0\0\0\1\0\1t", 9);
    kf_write_number(&assignment, 4, (int64_t)strlen(partitions));
    for (; *partitions; partitions++)
        kf_write_number(&assignment, 4, *partitions - '0');
    struct kf_message *response = newest(&arena, KF_API_SYNC_GROUP, true, kf_strdup("{}"));
    kf_set_bytes(response, kf_get(&response->root, "Assignment"), kf_buffer_bytes(&assignment));
    char *request =
        kf_format("{'GroupId':'g','MemberId':'%s','GenerationId':%d}", member_id, generation);
    emit_call(stage, connection, newest(&arena, KF_API_SYNC_GROUP, false, request), response,
              KF_RECEIVED, stage_now_ms);
    kf_buffer_free(&assignment);
    kf_arena_free(&arena);
}

void stage_heartbeat(struct stage *stage, int64_t connection, const char *member_id, int error)
{
    char *request = kf_format("{'GroupId':'g','MemberId':'%s','GenerationId':1}", member_id);
    char *response = kf_format("{'ErrorCode':%d}", error);
    stage_call(stage, connection, KF_API_HEARTBEAT, request, response);
    free(request);
    free(response);
}

void stage_tick(struct stage *stage)
{
    kf_bus_emit(&stage->bus, &(struct kf_event){KF_EVENT_PROGRESS});
}

const struct kf_group *stage_group(const struct stage *stage)
{
    return kf_must(kf_model_group(&stage->analysis.model, "g"));
}
