#include "unit.h"

#include "wire/codec.h"
#include "wire/failure.h"
#include "wire/frame.h"
#include "wire/uuid.h"

static void check_blank_message(const struct kf_api *api, int version, bool is_response)
{
    struct kf_arena arena = {0};
    struct kf_buffer bytes = {0};
    kf_encode(kf_message_new(&arena, api, version, is_response), &bytes);
    assert_non_null(kf_decode(&arena, api, version, is_response, kf_buffer_bytes(&bytes)));
    for (size_t size = 0; size < bytes.size; size++)
        assert_null(
            kf_decode(&arena, api, version, is_response, (struct kf_bytes){bytes.data, size}));
    kf_buffer_free(&bytes);
    kf_arena_free(&arena);
}

TEST(every_blank_message_decodes_and_no_part_of_one_does)
{
    for (const struct kf_api *api = kf_apis; api < kf_apis + KF_API_COUNT; api++) {
        for (int version = (int)api->versions.first; version <= api->versions.last; version++) {
            check_blank_message(api, version, false);
            check_blank_message(api, version, true);
        }
    }
}

TEST(a_count_larger_than_the_frame_allocates_nothing)
{
    struct kf_arena arena = {0};
    assert_null(kf_decode(&arena, &kf_apis[KF_API_METADATA], 1, false, BYTES("\x7f\xff\xff\xff")));
    assert_null(
        kf_decode(&arena, &kf_apis[KF_API_METADATA], 9, false, BYTES("\xff\xff\xff\xff\x0f")));
    assert_true(arena.total < 4096);
    kf_arena_free(&arena);
}

TEST(frame_sizes_are_bounded)
{
    size_t size;
    assert_int_equal(kf_frame_peek(BYTES("\0\0"), KF_DEFAULT_LARGEST_FRAME, &size),
                     KF_FRAME_PARTIAL);
    assert_int_equal(kf_frame_peek(BYTES("\0\0\0\2a"), KF_DEFAULT_LARGEST_FRAME, &size),
                     KF_FRAME_PARTIAL);
    assert_int_equal(kf_frame_peek(BYTES("\0\0\0\2abc"), KF_DEFAULT_LARGEST_FRAME, &size),
                     KF_FRAME_WHOLE);
    assert_int_equal(size, 6);
    assert_int_equal(kf_frame_peek(BYTES("\xff\xff\xff\xff"), KF_DEFAULT_LARGEST_FRAME, &size),
                     KF_FRAME_BAD_SIZE);
    assert_int_equal(kf_frame_peek(BYTES("GET /"), KF_DEFAULT_LARGEST_FRAME, &size),
                     KF_FRAME_BAD_SIZE);
}

TEST(a_subscription_may_end_early_or_be_newer)
{
    struct kf_arena arena = {0};
    const struct kf_message *cut = kf_decode_embedded(&arena, &kf_subscription_schema,
                                                      BYTES("\0\1\0\0\0\1\0\1t\xff\xff\xff\xff"));
    assert_non_null(cut);
    assert_string_equal(kf_text(kf_first(kf_get(&cut->root, "Topics"))), "t");
    const struct kf_message *newer =
        kf_decode_embedded(&arena, &kf_subscription_schema,
                           BYTES("\0\x09\0\0\0\0\xff\xff\xff\xff\0\0\0\0\0\0\0\7\0\1rmore"));
    assert_non_null(newer);
    assert_string_equal(kf_get_text(&newer->root, "RackId"), "r");
    assert_int_equal(newer->tail.size, 4);
    kf_arena_free(&arena);
}

TEST(a_refused_api_versions_response_is_read_as_version_zero)
{
    struct kf_arena arena = {0};
    struct kf_response response =
        kf_response_parse(&arena, BYTES("\0\0\0\x10\0\0\0\1\0\x23\0\0\0\1\0\x12\0\0\0\3"),
                          &kf_apis[KF_API_API_VERSIONS], 4);
    assert_non_null(response.message);
    assert_int_equal(
        kf_get_number(kf_first(kf_get(&response.message->root, "ApiKeys")), "MaxVersion"), 3);
    kf_arena_free(&arena);
}

TEST(topic_ids_read_as_in_kafka)
{
    uint8_t id[KF_UUID_SIZE] = {[15] = 1};
    uint8_t again[KF_UUID_SIZE];
    assert_string_equal(kf_uuid_show(id).text, "AAAAAAAAAAAAAAAAAAAAAQ");
    assert_true(kf_uuid_parse("-_-_-_-_-_-_-_-_-_-_-w", again));
    assert_string_equal(kf_uuid_show(again).text, "-_-_-_-_-_-_-_-_-_-_-w");
    assert_false(kf_uuid_parse("short", again));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_blank_message_decodes_and_no_part_of_one_does),
        cmocka_unit_test(a_count_larger_than_the_frame_allocates_nothing),
        cmocka_unit_test(frame_sizes_are_bounded),
        cmocka_unit_test(a_subscription_may_end_early_or_be_newer),
        cmocka_unit_test(a_refused_api_versions_response_is_read_as_version_zero),
        cmocka_unit_test(topic_ids_read_as_in_kafka),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
