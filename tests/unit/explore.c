/* The order of the search, its shards, and shrinking. */
#include <stdlib.h>
#include <string.h>

#include "explore/shrinker.h"
#include "explore/strategy.h"
#include "unit.h"

enum { SHARDS = 3, MOST_SCHEDULES = 1000 };

static kf_catalogue classic_catalogue(void)
{
    struct kf_group group = {.protocol = KF_PROTOCOL_EAGER};
    struct kf_profile *profile = kf_alloc(sizeof *profile);
    profile->group = &group;
    profile->sends[KF_API_JOIN_GROUP] = profile->sends[KF_API_HEARTBEAT] = true;
    kf_catalogue catalogue = kf_catalogue_for(profile, 6000);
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

static size_t count_with_error(bool requires_stable, const char *error)
{
    struct kf_group group = {.protocol = KF_PROTOCOL_EAGER};
    struct kf_profile *profile = kf_alloc(sizeof *profile);
    profile->group = &group;
    profile->requires_stable = requires_stable;
    for (int key = 0; key < KF_API_COUNT; key++)
        profile->sends[key] = true;
    kf_catalogue catalogue = kf_catalogue_for(profile, 6000);
    size_t count = 0;
    for (size_t i = 0; i < catalogue.count; i++)
        count += strstr(catalogue.items[i].words, error) != NULL;
    kf_catalogue_free(&catalogue);
    free(profile);
    return count;
}

TEST(only_errors_that_a_broker_could_give_are_tried)
{
    assert_int_equal(count_with_error(false, "UNSTABLE_OFFSET_COMMIT"), 0);
    assert_int_equal(count_with_error(true, "UNSTABLE_OFFSET_COMMIT"), 2);
    assert_int_equal(count_with_error(true, "Heartbeat gets ILLEGAL_GENERATION"), 0);
    assert_int_equal(count_with_error(true, "SyncGroup gets ILLEGAL_GENERATION"), 1);
    assert_int_equal(count_with_error(true, "MESSAGE_TOO_LARGE"), 0);
    assert_int_equal(count_with_error(true, "FETCH_SESSION_ID_NOT_FOUND"), 0);
}

TEST(a_transactional_librdkafka_service_meets_one_batch_that_is_too_large)
{
    struct kf_group group = {.protocol = KF_PROTOCOL_EAGER};
    struct kf_profile *profile = kf_alloc(sizeof *profile);
    profile->group = &group;
    profile->uses_librdkafka = true;
    profile->sends[KF_API_PRODUCE] = profile->sends[KF_API_END_TXN] = true;
    kf_catalogue catalogue = kf_catalogue_for(profile, 6000);
    size_t count = 0;
    for (size_t i = 0; i < catalogue.count; i++)
        count += !strcmp(catalogue.items[i].words, "Produce gets MESSAGE_TOO_LARGE while stable") &&
                 !strcmp(catalogue.items[i].target, "transaction");
    assert_int_equal(count, 1);
    kf_catalogue_free(&catalogue);
    free(profile);
}

TEST(shards_share_out_the_schedules_and_each_tries_single_faults_first)
{
    kf_catalogue catalogue = classic_catalogue();
    uint64_t seen[MOST_SCHEDULES];
    size_t count = 0;
    size_t all = 0;
    for (int64_t shard = 0; shard < SHARDS; shard++) {
        struct kf_strategy strategy;
        struct kf_schedule schedule;
        kf_strategy_open(&strategy, &catalogue, 2, (uint64_t)shard, shard, SHARDS);
        all = strategy.parts.count;
        while (strategy.untried.count) {
            assert_true(kf_strategy_next(&strategy, &schedule));
            assert_int_equal(schedule.count, 1);
            seen[count] = kf_schedule_hash(&schedule);
            for (size_t i = 0; i < count; i++)
                assert_true(seen[i] != seen[count]);
            count++;
        }
        assert_true(kf_strategy_next(&strategy, &schedule));
        assert_true(schedule.count >= 2);
        kf_strategy_free(&strategy);
    }
    assert_int_equal(count, all);
    kf_catalogue_free(&catalogue);
}

static struct kf_coverage coverage_of(int16_t error, int16_t next)
{
    struct kf_coverage run = {0};
    KF_PUSH(&run.reactions,
            (struct kf_reaction){KF_GROUP_IS_STABLE, KF_API_HEARTBEAT, error, next});
    return run;
}

static bool teaches(struct kf_coverage *all, struct kf_coverage run, bool *is_new)
{
    bool has_new = kf_coverage_add(all, &run, is_new);
    kf_coverage_free(&run);
    return has_new;
}

TEST(the_next_fault_is_aimed_at_a_new_reaction_but_not_at_one_that_another_error_drew)
{
    struct kf_coverage all = {0};
    bool is_new[KF_API_COUNT] = {0};
    assert_true(teaches(&all, coverage_of(KF_ERR_NOT_COORDINATOR, KF_API_JOIN_GROUP), is_new));
    assert_false(
        teaches(&all, coverage_of(KF_ERR_COORDINATOR_NOT_AVAILABLE, KF_API_JOIN_GROUP), is_new));
    assert_int_equal(all.reactions.count, 2);

    kf_catalogue catalogue = classic_catalogue();
    struct kf_strategy strategy;
    struct kf_schedule first;
    kf_strategy_open(&strategy, &catalogue, 2, 1, 0, 1);
    assert_true(kf_strategy_next(&strategy, &first));
    size_t before = strategy.untried.count;
    kf_strategy_learn(&strategy, &first, is_new);
    assert_true(strategy.untried.count > before);
    for (size_t i = before; i < strategy.untried.count; i++) {
        assert_ptr_equal(strategy.untried.items[i].faults[0].candidate, first.faults[0].candidate);
        assert_string_equal(strategy.untried.items[i].faults[1].candidate->target, "JoinGroup");
    }
    kf_strategy_free(&strategy);
    kf_catalogue_free(&catalogue);
    kf_coverage_free(&all);
}

static const struct kf_candidate CANDIDATES[5];

TEST(a_failure_that_a_fresh_run_shows_with_no_fault_is_no_find)
{
    struct kf_shrinker shrinker = {{{{&CANDIDATES[0]}}, 1}, KF_COMMAND_FAILS};
    kf_shrinker_learn(&shrinker, KF_COMMAND_FAILS);
    assert_int_equal(kf_shrinker_next(&shrinker).count, 0);
    kf_shrinker_learn(&shrinker, KF_COMMAND_FAILS);
    assert_int_equal(shrinker.state, KF_NEEDS_NO_FAULT);
}

TEST(a_failure_shrinks_to_the_faults_that_it_needs)
{
    const struct kf_schedule needed = {{{&CANDIDATES[1]}, {&CANDIDATES[3]}}, 2};
    struct kf_shrinker shrinker = {.failures = KF_COMMAND_FAILS};
    for (size_t i = 0; i < KF_COUNT(CANDIDATES); i++)
        shrinker.schedule.faults[shrinker.schedule.count++].candidate = &CANDIDATES[i];
    while (shrinker.state != KF_PROVEN) {
        struct kf_schedule next = kf_shrinker_next(&shrinker);
        /* Another failure is not the one that is being shrunk. */
        kf_shrinker_learn(&shrinker, kf_schedule_contains(&next, &needed) ? KF_COMMAND_FAILS : 1);
    }
    assert_int_equal(shrinker.schedule.count, 2);
    assert_true(kf_schedule_contains(&shrinker.schedule, &needed));
}

TEST(a_failure_that_never_recurs_is_not_proven)
{
    struct kf_shrinker shrinker = {{{{&CANDIDATES[0]}}, 1}, KF_COMMAND_FAILS};
    while (shrinker.state == KF_CONFIRMING)
        assert_false(kf_shrinker_learn(&shrinker, 0));
    assert_int_equal(shrinker.state, KF_UNCONFIRMED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_requests_that_the_command_sends_are_struck),
        cmocka_unit_test(only_errors_that_a_broker_could_give_are_tried),
        cmocka_unit_test(a_transactional_librdkafka_service_meets_one_batch_that_is_too_large),
        cmocka_unit_test(shards_share_out_the_schedules_and_each_tries_single_faults_first),
        cmocka_unit_test(
            the_next_fault_is_aimed_at_a_new_reaction_but_not_at_one_that_another_error_drew),
        cmocka_unit_test(a_failure_that_a_fresh_run_shows_with_no_fault_is_no_find),
        cmocka_unit_test(a_failure_shrinks_to_the_faults_that_it_needs),
        cmocka_unit_test(a_failure_that_never_recurs_is_not_proven),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
