#include "unit.h"

#include <stdlib.h>

#include "base/duration.h"
#include "base/map.h"
#include "base/nearest.h"
#include "base/text.h"
#include "relay/address.h"

TEST(times_need_a_unit)
{
    struct kf_error error;
    int64_t ms = 0;
    assert_true(kf_duration_parse("250ms", &ms, &error) && ms == 250);
    assert_true(kf_duration_parse("1.5s", &ms, &error) && ms == 1500);
    assert_true(kf_duration_parse("2m", &ms, &error) && ms == 120000);
    assert_false(kf_duration_parse("7", &ms, &error));
    assert_contains(error.message, "7s");
    const char *bad[] = {"", "s", "-1s", "1e3s", "1.2.3s", "7 s", "7sec", "99999999999999999999h"};
    for (size_t i = 0; i < KF_COUNT(bad); i++)
        assert_false(kf_duration_parse(bad[i], &ms, &error));
}

TEST(unclean_bytes_become_replacement_characters)
{
    struct kf_buffer out = {0};
    assert_true(kf_text_is_clean(BYTES("gr\xc3\xbcn \xf0\x9f\x98\x80")));
    assert_false(kf_text_is_clean(BYTES("\xc0\x80")));
    assert_false(kf_text_is_clean(BYTES("\xed\xa0\x80")));
    kf_text_add_clean(&out, BYTES("a\0b\xff\xc3"));
    assert_string_equal(kf_buffer_text(&out), "a\xef\xbf\xbd"
                                              "b\xef\xbf\xbd\xef\xbf\xbd");
    kf_buffer_free(&out);
}

TEST(printable_text_cannot_steer_a_terminal)
{
    struct kf_buffer out = {0};
    kf_text_add_printable(&out, "\x1b[2J\n\xc2\x9b \xc3\xbc");
    assert_string_equal(kf_buffer_text(&out), "\\x1b[2J\\x0a\\u009b \xc3\xbc");
    kf_buffer_free(&out);
}

TEST(the_nearest_name_is_suggested)
{
    const char *names[] = {"delay-heartbeats", "drop-polls", "kill-member"};
    struct kf_error error;
    assert_int_equal(kf_choose("drop-polls", names, 3, "scenario", &error), 1);
    assert_int_equal(kf_choose("kil-membre", names, 3, "scenario", &error), -1);
    assert_contains(error.message, "did you mean \"kill-member\"?");
    assert_int_equal(kf_choose("heartbeat", names, 3, "scenario", &error), -1);
    assert_contains(error.message, "delay-heartbeats");
}

TEST(a_map_keeps_its_entries_as_it_grows)
{
    struct kf_map map = {0};
    int64_t keys[1000];
    for (int64_t i = 0; i < 1000; i++) {
        keys[i] = i * 1024;
        kf_map_put(&map, kf_number_key(&keys[i]), &keys[i]);
    }
    for (size_t i = 0; i < 1000; i += 2)
        kf_map_remove(&map, kf_number_key(&keys[i]));
    for (size_t i = 0; i < 1000; i++)
        assert_ptr_equal(kf_map_get(&map, kf_number_key(&keys[i])), i % 2 ? &keys[i] : NULL);
    kf_map_free(&map, NULL);
}

TEST(addresses_are_read_as_people_write_them)
{
    struct kf_error error;
    struct kf_address address;
    assert_true(kf_address_parse(" PLAINTEXT://kafka:9092 ", &address, &error));
    assert_string_equal(kf_address_show(&address).text, "kafka:9092");
    assert_true(kf_address_parse("[::1]:1", &address, &error));
    assert_string_equal(address.host, "::1");
    const char *bad[] = {"", ":9092", "a:b", "a:65536", "::1:9092", "[::1", "a b:1"};
    for (size_t i = 0; i < KF_COUNT(bad); i++)
        assert_false(kf_address_parse(bad[i], &address, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_need_a_unit),
        cmocka_unit_test(unclean_bytes_become_replacement_characters),
        cmocka_unit_test(printable_text_cannot_steer_a_terminal),
        cmocka_unit_test(the_nearest_name_is_suggested),
        cmocka_unit_test(a_map_keeps_its_entries_as_it_grows),
        cmocka_unit_test(addresses_are_read_as_people_write_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
