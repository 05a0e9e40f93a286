/* Bytes and times in, events out. */
#include "stage.h"

#include "unit.h"
#include <stdlib.h>

#include "decode/stream.h"

struct watched {
    struct stage *stage;
    struct kf_activity_summaries shared;
    struct kf_stream stream;
    struct kf_stream_owner owner;
    int losses;
};

static void on_loss(struct kf_stream *stream, const struct kf_call *call, bool is_response,
                    int64_t since_ms)
{
    (void)call;
    (void)is_response;
    (void)since_ms;
    ((struct watched *)stream->context)->losses++;
}

static int set_up(void **state)
{
    struct watched *watched = kf_alloc(sizeof *watched);
    stage_set_up((void **)&watched->stage);
    watched->shared.bus = &watched->stage->bus;
    watched->owner.on_loss = on_loss;
    watched->stream =
        (struct kf_stream){{&watched->shared, 1, "127.0.0.1", 1}, &watched->owner, watched};
    *state = watched;
    return 0;
}

static int tear_down(void **state)
{
    struct watched *watched = *state;
    kf_stream_close(&watched->stream);
    kf_summaries_free(&watched->shared);
    stage_tear_down((void **)&watched->stage);
    free(watched);
    return 0;
}

/* Returns whether nothing was lost. */
static bool feed(struct watched *watched, bool from_broker, struct kf_bytes bytes)
{
    int before = watched->losses;
    kf_stream_feed(&watched->stream, from_broker, bytes, stage_now_ms);
    return watched->losses == before;
}

/* Takes the frame, and feeds it a byte at a time. */
static bool trickle(struct watched *watched, bool from_broker, struct kf_buffer frame)
{
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < frame.size; i++)
        is_sound = feed(watched, from_broker, (struct kf_bytes){frame.data + i, 1});
    kf_buffer_free(&frame);
    return is_sound;
}

static void ask(struct watched *watched, enum kf_api_key key, int version, int32_t id,
                const char *fields)
{
    assert_true(trickle(watched, false, stage_request_frame(key, version, id, fields)));
}

static bool answer(struct watched *watched, enum kf_api_key key, int version, int32_t id,
                   const char *fields)
{
    return trickle(watched, true, stage_response_frame(key, version, id, fields));
}

static size_t times_recorded(struct watched *watched, const char *text)
{
    size_t count = 0;
    for (const char *at = kf_buffer_text(&watched->stage->recording); (at = strstr(at, text)); at++)
        count++;
    return count;
}

TEST(a_call_has_the_times_of_its_last_bytes)
{
    ask(*state, KF_API_FIND_COORDINATOR, 1, 7, "{'Key':'g'}");
    stage_now_ms += 25;
    assert_true(answer(*state, KF_API_FIND_COORDINATOR, 1, 7, "{'NodeId':2}"));
    assert_int_equal(times_recorded(*state, "\"api\":\"FindCoordinator\""), 1);
    assert_int_equal(times_recorded(*state, "\"received\":25,\"forwarded\":25,\"answered\":0"), 1);
}

TEST(a_client_is_identified_once)
{
    ask(*state, KF_API_API_VERSIONS, 3, 1,
        "{'ClientSoftwareName':'n','ClientSoftwareVersion':'1'}");
    ask(*state, KF_API_METADATA, 1, 2, "{}");
    assert_int_equal(times_recorded(*state, "\"client_id\":\"c\",\"software\":\"n 1\""), 1);
    assert_int_equal(times_recorded(*state, "\"type\":\"client\""), 1);
}

TEST(a_response_out_of_order_shows_that_one_was_lost)
{
    ask(*state, KF_API_METADATA, 1, 1, "{}");
    ask(*state, KF_API_METADATA, 1, 2, "{}");
    assert_false(answer(*state, KF_API_METADATA, 1, 2, "{}"));
    assert_int_equal(((struct watched *)*state)->losses, 1);
}

TEST(a_produce_without_acks_awaits_no_response)
{
    ask(*state, KF_API_PRODUCE, 3, 1, "{'Acks':0}");
    ask(*state, KF_API_METADATA, 1, 2, "{}");
    assert_true(
        answer(*state, KF_API_METADATA, 1, 2, "{'Topics':[{'Name':'t','Partitions':[{}]}]}"));
    assert_int_equal(times_recorded(*state, "\"type\":\"topic\""), 1);
}

TEST(bare_sasl_tokens_pass_and_are_never_recorded)
{
    ask(*state, KF_API_SASL_HANDSHAKE, 0, 1, "{'Mechanism':'PLAIN'}");
    assert_true(answer(*state, KF_API_SASL_HANDSHAKE, 0, 1, "{}"));
    assert_true(feed(*state, false, BYTES("\0\0\0\x10\0alice\0swordfish")));
    assert_true(feed(*state, true, BYTES("\0\0\0\0")));
    /* This one gets no reply. */
    assert_true(feed(*state, false,
                     BYTES("\0\0\0\x03"
                           "end")));
    ask(*state, KF_API_FIND_COORDINATOR, 1, 2, "{'Key':'g'}");
    assert_true(answer(*state, KF_API_FIND_COORDINATOR, 1, 2, "{}"));
    assert_int_equal(times_recorded(*state, "\"api\":\"FindCoordinator\""), 1);
    assert_int_equal(times_recorded(*state, "swordfish"), 0);
}

TEST(heartbeats_that_repeat_are_only_counted)
{
    struct watched *watched = *state;
    for (int32_t id = 1; id <= 5; id++) {
        ask(watched, KF_API_HEARTBEAT, 1, id, "{'GroupId':'g','MemberId':'m'}");
        assert_true(answer(watched, KF_API_HEARTBEAT, 1, id, id < 5 ? "{}" : "{'ErrorCode':27}"));
    }
    assert_int_equal(times_recorded(watched, "\"api\":\"Heartbeat\""), 2);
    assert_int_equal(times_recorded(watched, "\"heartbeats\":3"), 1);
}

TEST(a_fetch_is_an_event_only_when_its_partition_is_new)
{
    static const char *const fetches[] = {
        "{'Topics':[{'Topic':'t','Partitions':[{'Partition':3,'FetchOffset':10}]}]}",
        "{'Topics':[{'Topic':'t','Partitions':[{'Partition':3,'FetchOffset':20}]}]}"};
    struct watched *watched = *state;
    for (int32_t id = 0; id < 2; id++) {
        ask(watched, KF_API_FETCH, 11, id, fetches[id]);
        assert_true(answer(watched, KF_API_FETCH, 11, id, "{}"));
    }
    kf_summaries_flush(&watched->shared);
    assert_int_equal(times_recorded(watched, "\"type\":\"fetch\""), 1);
    assert_int_equal(times_recorded(watched, "\"fetches\":2"), 1);
    assert_int_equal(times_recorded(watched, "\"offset\":20"), 1);
}

TEST(a_frame_that_is_too_short_is_refused)
{
    ask(*state, KF_API_METADATA, 1, 1, "{}");
    assert_false(feed(*state, false, BYTES("\0\0\0\x02hi")));
}

TEST(a_frame_that_is_too_large_is_refused_by_its_size_alone)
{
    ask(*state, KF_API_METADATA, 1, 1, "{}");
    assert_false(feed(*state, false, BYTES("\x10\0\0\0")));
}

/* Feeds the frame without the four bytes that begin at `lacking`. */
static bool answer_with_hole(struct watched *watched, struct kf_buffer frame,
                             const uint8_t *lacking)
{
    size_t at = (size_t)(lacking - frame.data);
    bool is_sound = feed(watched, true, (struct kf_bytes){frame.data, at}) &&
                    feed(watched, true, (struct kf_bytes){NULL, 4}) &&
                    feed(watched, true, (struct kf_bytes){lacking + 4, frame.size - at - 4});
    kf_buffer_free(&frame);
    return is_sound;
}

TEST(a_hole_among_fields_loses_that_message_and_no_other)
{
    ask(*state, KF_API_FIND_COORDINATOR, 1, 1, "{'Key':'g'}");
    struct kf_buffer frame =
        stage_response_frame(KF_API_FIND_COORDINATOR, 1, 1, "{'Host':'first'}");
    assert_false(answer_with_hole(*state, frame, frame.data + 8));
    ask(*state, KF_API_FIND_COORDINATOR, 1, 2, "{'Key':'g'}");
    assert_true(answer(*state, KF_API_FIND_COORDINATOR, 1, 2, "{'Host':'second'}"));
    assert_int_equal(times_recorded(*state, "first"), 0);
    assert_int_equal(times_recorded(*state, "second"), 1);
}

#define WATCHED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WATCHED(a_call_has_the_times_of_its_last_bytes),
        WATCHED(a_client_is_identified_once),
        WATCHED(a_response_out_of_order_shows_that_one_was_lost),
        WATCHED(a_produce_without_acks_awaits_no_response),
        WATCHED(bare_sasl_tokens_pass_and_are_never_recorded),
        WATCHED(heartbeats_that_repeat_are_only_counted),
        WATCHED(a_fetch_is_an_event_only_when_its_partition_is_new),
        WATCHED(a_frame_that_is_too_short_is_refused),
        WATCHED(a_frame_that_is_too_large_is_refused_by_its_size_alone),
        WATCHED(a_hole_among_fields_loses_that_message_and_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
