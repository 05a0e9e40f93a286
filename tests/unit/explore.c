/* The order of the search, its shards, and shrinking. */
#include <stdlib.h>

#include "explore/choice.h"
#include "explore/inquiry.h"
#include "unit.h"

enum { SHARDS = 3, MOST_SCHEDULES = 1000 };

static kf_catalogue classic_catalogue(void)
{
    struct kf_group group = {.protocol = KF_PROTOCOL_EAGER};
    struct kf_profile *profile = kf_alloc(sizeof *profile);
    profile->group = &group;
    profile->sends[KF_API_JOIN_GROUP] = profile->sends[KF_API_HEARTBEAT] = true;
    kf_catalogue catalogue = kf_catalogue_for(profile);
    free(profile);
    return catalogue;
}

TEST(only_requests_that_the_command_sends_are_struck)
{
    kf_catalogue catalogue = classic_catalogue();
    assert_true(catalogue.count > 10);
    for (size_t i = 0; i < catalogue.count; i++)
        assert_contains("JoinGroup Heartbeat member", catalogue.items[i].target);
    kf_catalogue_free(&catalogue);
}

TEST(shards_share_out_the_schedules_and_each_tries_single_faults_first)
{
    kf_catalogue catalogue = classic_catalogue();
    uint64_t seen[MOST_SCHEDULES];
    size_t count = 0;
    size_t all = 0;
    for (int64_t shard = 0; shard < SHARDS; shard++) {
        struct kf_chooser chooser;
        struct kf_schedule schedule;
        kf_chooser_open(&chooser, &catalogue, 2, (uint64_t)shard, shard, SHARDS);
        all = chooser.parts.count;
        for (size_t size = 1; chooser.untried.count; size = schedule.count) {
            assert_true(kf_chooser_next(&chooser, &schedule));
            assert_true(schedule.count >= size);
            seen[count] = kf_schedule_hash(&schedule);
            for (size_t i = 0; i < count; i++)
                assert_true(seen[i] != seen[count]);
            count++;
        }
        assert_true(kf_chooser_next(&chooser, &schedule));
        assert_true(schedule.count >= 2);
        kf_chooser_free(&chooser);
    }
    assert_int_equal(count, all);
    kf_catalogue_free(&catalogue);
}

static const struct kf_mishap MISHAPS[5];

TEST(a_failure_shrinks_to_the_faults_that_it_needs)
{
    const struct kf_schedule needed = {{{&MISHAPS[1]}, {&MISHAPS[3]}}, 2};
    struct kf_inquiry inquiry = {.failures = KF_COMMAND_FAILS};
    for (size_t i = 0; i < KF_COUNT(MISHAPS); i++)
        inquiry.schedule.blows[inquiry.schedule.count++].mishap = &MISHAPS[i];
    while (inquiry.state != KF_PROVEN) {
        struct kf_schedule next = kf_inquiry_next(&inquiry);
        /* Another failure is not the one that is being shrunk. */
        kf_inquiry_learn(&inquiry, kf_schedule_contains(&next, &needed) ? KF_COMMAND_FAILS : 1);
    }
    assert_int_equal(inquiry.schedule.count, 2);
    assert_true(kf_schedule_contains(&inquiry.schedule, &needed));
}

TEST(a_failure_that_never_recurs_is_not_proven)
{
    struct kf_inquiry inquiry = {{{{&MISHAPS[0]}}, 1}, KF_COMMAND_FAILS};
    while (inquiry.state == KF_CONFIRMING)
        assert_false(kf_inquiry_learn(&inquiry, 0));
    assert_int_equal(inquiry.state, KF_UNCONFIRMED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_requests_that_the_command_sends_are_struck),
        cmocka_unit_test(shards_share_out_the_schedules_and_each_tries_single_faults_first),
        cmocka_unit_test(a_failure_shrinks_to_the_faults_that_it_needs),
        cmocka_unit_test(a_failure_that_never_recurs_is_not_proven),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
