/* Input: frames, a request and its response in turn. Each gets all that the proxy may do to it. */
#include "fuzz.h"

#include "decode/activity_summary.h"
#include "wire/codec.h"
#include "wire/endpoints.h"
#include "wire/failure.h"
#include "wire/frame.h"
#include "wire/versions.h"

static int64_t now_ms(void)
{
    return 1;
}

static bool rewrite(const struct kf_endpoint *endpoint, void *response)
{
    kf_set_text(response, endpoint->host, "proxy");
    kf_set_text(response, endpoint->rack, "rack");
    return true;
}

static void require_decodable(const struct kf_message *response)
{
    struct kf_buffer frame = {0};
    kf_response_write(&frame, 1, response);
    REQUIRE(kf_response_parse(response->arena, kf_buffer_bytes(&frame), response->api,
                              response->version)
                .message);
    kf_buffer_free(&frame);
}

static void take_request(const struct kf_message *request, const struct kf_place_filter *scope,
                         struct kf_activity_summaries *summaries,
                         struct kf_activity_summary *summary)
{
    kf_request_group(request, 0);
    kf_request_member_id(request);
    kf_request_instance_id(request);
    kf_places_remove(kf_message_copy(request), scope);
    if (kf_api_can_fail(request->api))
        require_decodable(kf_failed_response(request, KF_ERR_NOT_COORDINATOR));
    if (request->api->key == KF_API_FETCH) {
        kf_summary_fetch_request(summaries, summary, request, now_ms());
        kf_summary_fetcher(summaries, summary, request, request, 1);
    }
}

static void take_response(struct kf_message *response, const struct kf_message *request,
                          const struct kf_place_filter *scope,
                          struct kf_activity_summaries *summaries)
{
    kf_endpoints_visit(response, rewrite, response);
    if (response->api->key == KF_API_METADATA)
        kf_topic_table_learn(&summaries->topic_table, response, false, summaries->bus);
    if (response->api->key == KF_API_API_VERSIONS) {
        kf_versions_cap(response);
        REQUIRE(!kf_versions_need_cap(response));
        return;
    }
    if (kf_api_is(response->api, KF_FETCHES) && kf_record_bytes(response))
        kf_remove_records(response, scope);
    if (request && kf_api_can_fail(request->api))
        kf_fail_response(response, request, KF_ERR_NOT_COORDINATOR, scope);
    require_decodable(response);
}

static bool next_frame(struct kf_bytes *input, struct kf_bytes *frame)
{
    frame->data = input->data;
    if (kf_frame_peek(*input, KF_DEFAULT_LARGEST_FRAME, &frame->size) != KF_FRAME_WHOLE)
        return false;
    *input = (struct kf_bytes){input->data + frame->size, input->size - frame->size};
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct kf_event_bus bus = {now_ms};
    struct kf_activity_summaries summaries = {&bus};
    struct kf_activity_summary summary = {0};
    struct kf_arena arena = {0};
    struct kf_bytes input = {data, size};
    struct kf_bytes frame;
    struct kf_request header;
    while (next_frame(&input, &frame) && kf_request_parse(frame, &header)) {
        struct kf_place_filter scope = {.topic = header.correlation_id & 1 ? "" : NULL,
                                        .partition =
                                            header.correlation_id & 2 ? 0 : KF_WHOLE_TOPIC};
        const struct kf_message *request =
            kf_decode(&arena, header.api, header.version, false, header.body);
        if (request)
            take_request(request, &scope, &summaries, &summary);
        if (!next_frame(&input, &frame))
            break;
        struct kf_message *response =
            kf_response_parse(&arena, frame, header.api, header.version).message;
        if (response)
            take_response(response, request, &scope, &summaries);
    }
    kf_summary_close(&summaries, &summary);
    kf_summaries_free(&summaries);
    kf_arena_free(&arena);
    return 0;
}
