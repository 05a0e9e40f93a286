/* Orders of events that real brokers give only by chance. */
#include "stage.h"
#include "unit.h"

#define ANALYSIS(name) static void name(void **state)
#define BARE(name) cmocka_unit_test_setup_teardown(name, stage_set_up, stage_tear_down)
#define STAGED(name) cmocka_unit_test_setup_teardown(name, form_group, stage_tear_down)

/* Member a leads and has partition 0; b has partition 1. */
static int form_group(void **state)
{
    stage_set_up(state);
    struct stage *stage = *state;
    stage_connect(stage, 1, "c", 101);
    stage_connect(stage, 2, "c", 102);
    stage_join(stage, 1, "a");
    stage_join(stage, 2, "b");
    stage_joined(stage, 1, "a", 1, "ab");
    stage_joined(stage, 2, "b", 1, NULL);
    stage_sync(stage, 1, "a", 1, "0");
    assert_false(kf_group_is_stable(stage_group(stage)));
    stage_sync(stage, 2, "b", 1, "1");
    assert_true(kf_group_is_stable(stage_group(stage)));
    return 0;
}

static const struct kf_rebalance *second_rebalance(const struct stage *stage)
{
    assert_int_equal(stage_group(stage)->rebalances.count, 2);
    return stage_group(stage)->rebalances.items[1];
}

static void rejoin_alone(struct stage *stage)
{
    stage_join(stage, 1, "a");
    stage_joined(stage, 1, "a", 2, "a");
    stage_sync(stage, 1, "a", 2, "01");
}

ANALYSIS(members_with_one_client_id_get_names_of_their_own)
{
    assert_string_equal(stage_group(*state)->members.items[0]->name, "c");
    assert_string_equal(stage_group(*state)->members.items[1]->name, "c#2");
}

ANALYSIS(a_follower_that_rejoins_unchanged_is_no_rebalance)
{
    stage_join(*state, 2, "b");
    assert_false(kf_group_is_stable(stage_group(*state)));
    stage_joined(*state, 2, "b", 1, NULL);
    stage_sync(*state, 2, "b", 1, "1");
    assert_true(kf_group_is_stable(stage_group(*state)));
    assert_int_equal(stage_group(*state)->rebalances.count, 1);
}

ANALYSIS(an_expiry_is_dated_from_the_last_request)
{
    int64_t last_heard_ms = stage_now_ms;
    stage_now_ms += STAGE_SESSION_MS + 700;
    stage_heartbeat(*state, 1, "a", KF_ERR_REBALANCE_IN_PROGRESS);
    rejoin_alone(*state);
    const struct kf_rebalance *rebalance = second_rebalance(*state);
    assert_int_equal(rebalance->cause.kind, KF_CAUSE_SESSION_EXPIRED);
    assert_string_equal(rebalance->cause.member->name, "c#2");
    assert_true(rebalance->cause.inferred);
    assert_int_equal(rebalance->start_ms, last_heard_ms + STAGE_SESSION_MS);
}

ANALYSIS(a_member_gone_before_its_timeout_is_not_called_expired)
{
    stage_now_ms += 1000;
    stage_heartbeat(*state, 1, "a", KF_ERR_REBALANCE_IN_PROGRESS);
    rejoin_alone(*state);
    assert_int_equal(second_rebalance(*state)->cause.kind, KF_CAUSE_UNKNOWN);
}

ANALYSIS(a_closed_socket_is_not_a_leave)
{
    stage_close(*state, 2);
    stage_tick(*state);
    assert_true(kf_group_is_stable(stage_group(*state)));
    assert_non_null(kf_group_partition(stage_group(*state), "t", 1)->owner);
}

ANALYSIS(a_leave_quotes_its_reason)
{
    stage_now_ms += 1000;
    stage_call(*state, 2, KF_API_LEAVE_GROUP,
               "{'GroupId':'g','Members':[{'MemberId':'b','Reason':'consumer poll timeout has "
               "expired.'}]}",
               "{'Members':[{'MemberId':'b'}]}");
    rejoin_alone(*state);
    assert_int_equal(second_rebalance(*state)->cause.kind, KF_CAUSE_POLL_INTERVAL);
    assert_contains(second_rebalance(*state)->cause.reason, "poll timeout");
}

ANALYSIS(silence_of_all_is_taken_back_if_the_coordinator_was_away)
{
    stage_now_ms += 3 * STAGE_SESSION_MS;
    stage_tick(*state);
    assert_int_equal(second_rebalance(*state)->cause.kind, KF_CAUSE_SESSION_EXPIRED);
    assert_int_equal(stage_group(*state)->active.count, 0);
    stage_heartbeat(*state, 1, "a", 0);
    stage_heartbeat(*state, 2, "b", 0);
    assert_int_equal(stage_group(*state)->rebalances.count, 1);
    assert_int_equal(stage_group(*state)->active.count, 2);
    assert_int_equal(stage_group(*state)->spans.items[1].to_ms, KF_UNKNOWN);
}

ANALYSIS(a_new_id_continues_the_member_but_a_new_process_does_not)
{
    stage_heartbeat(*state, 2, "b", KF_ERR_UNKNOWN_MEMBER_ID);
    stage_close(*state, 2);
    stage_connect(*state, 3, "c", 102);
    stage_join(*state, 3, "x");
    assert_string_equal(kf_group_registration(stage_group(*state), "x")->member->name, "c#2");
    stage_connect(*state, 4, "c", 103);
    stage_join(*state, 4, "y");
    assert_string_equal(kf_group_registration(stage_group(*state), "y")->member->name, "c#3");
}

ANALYSIS(a_second_consumer_in_a_process_is_a_member_of_its_own)
{
    stage_connect(*state, 3, "c", 102);
    stage_join(*state, 3, "x");
    assert_string_equal(kf_group_registration(stage_group(*state), "x")->member->name, "c#3");
}

ANALYSIS(an_assignment_delivered_after_removal_grants_nothing)
{
    stage_join(*state, 1, "a");
    stage_join(*state, 2, "b");
    stage_joined(*state, 2, "b", 2, NULL);
    stage_joined(*state, 1, "a", 2, "ab");
    stage_join(*state, 1, "a");
    stage_joined(*state, 1, "a", 3, "a");
    stage_sync(*state, 1, "a", 3, "01");
    stage_sync(*state, 2, "b", 2, "1");
    assert_string_equal(kf_group_partition(stage_group(*state), "t", 1)->owner->name, "c");
}

#define BEAT(id, epoch) "{'GroupId':'g','MemberId':'" id "','MemberEpoch':" #epoch "}"
#define GIVEN(epoch, partitions) \
    "{'MemberEpoch':" #epoch     \
    ",'HeartbeatIntervalMs':500,'Assignment':{'TopicPartitions':[{'Partitions':" partitions "}]}}"

/* At epoch 2, a has partition 0 and b has partition 1. */
static void form_kip_848_group(struct stage *stage)
{
    const enum kf_api_key key = KF_API_CONSUMER_GROUP_HEARTBEAT;
    stage_connect(stage, 1, "a", 101);
    stage_connect(stage, 2, "b", 102);
    stage_call(stage, 1, key, BEAT("a", 0), GIVEN(1, "[0]"));
    stage_now_ms += 10;
    stage_call(stage, 2, key, BEAT("b", 0), GIVEN(2, "[1]"));
    stage_call(stage, 1, key, BEAT("a", 1), GIVEN(2, "[0]"));
}

ANALYSIS(a_kip_848_leave_may_wait_behind_a_heartbeat)
{
    const enum kf_api_key key = KF_API_CONSUMER_GROUP_HEARTBEAT;
    form_kip_848_group(*state);

    int64_t asked_ms = stage_now_ms += 100;
    stage_request(*state, 2, key, BEAT("b", 2));
    stage_request(*state, 2, key, BEAT("b", -1));
    stage_now_ms += 2;
    stage_answer(*state, 2, key, BEAT("b", 2), "{'MemberEpoch':2}", asked_ms);
    stage_answer(*state, 2, key, BEAT("b", -1), "{'MemberEpoch':-1}", asked_ms);
    stage_call(*state, 1, key, BEAT("a", 2), GIVEN(3, "[0, 1]"));
    assert_int_equal(kf_group_last_rebalance(stage_group(*state))->cause.kind, KF_CAUSE_LEFT);
}

ANALYSIS(a_kip_848_epoch_may_overtake_the_leave_that_caused_it)
{
    const enum kf_api_key key = KF_API_CONSUMER_GROUP_HEARTBEAT;
    form_kip_848_group(*state);
    assert_true(kf_group_is_stable(stage_group(*state)));

    int64_t asked_ms = stage_now_ms += 100;
    stage_request(*state, 2, key, BEAT("b", -1));
    stage_now_ms += 2;
    stage_call(*state, 1, key, BEAT("a", 2), GIVEN(3, "[0, 1]"));
    stage_answer(*state, 2, key, BEAT("b", -1), "{'MemberEpoch':-1}", asked_ms);
    const struct kf_group *group = stage_group(*state);
    assert_true(kf_group_is_stable(group));
    assert_int_equal(group->rebalances.count, 3);
    assert_int_equal(group->rebalances.items[2]->cause.kind, KF_CAUSE_LEFT);
}

#define HOLDING(id, epoch, partitions)                         \
    "{'GroupId':'g','MemberId':'" id "','MemberEpoch':" #epoch \
    ",'TopicPartitions':[{'Partitions':" partitions "}]}"

static size_t findings_of(const struct stage *stage, const char *name)
{
    const struct kf_check *check = stage->analysis.outcome.checks.all;
    while (strcmp(check->kind->name, name) != 0)
        check++;
    return check->findings.count;
}

/* The broker tells a to give up partition 1 at `epoch`, and grants it to b before a has. */
static void grant_early(struct stage *stage, const char *revocation)
{
    const enum kf_api_key key = KF_API_CONSUMER_GROUP_HEARTBEAT;
    stage_connect(stage, 1, "a", 101);
    stage_connect(stage, 2, "b", 102);
    stage_call(stage, 1, key, BEAT("a", 0), GIVEN(1, "[0, 1]"));
    stage_call(stage, 2, key, BEAT("b", 0), GIVEN(2, "[]"));
    stage_call(stage, 1, key, HOLDING("a", 1, "[]"), revocation);
    stage_now_ms += 10;
    stage_call(stage, 2, key, BEAT("b", 2), GIVEN(2, "[1]"));
    stage_now_ms += 10;
    stage_call(stage, 1, key, HOLDING("a", 2, "[0]"), "{'MemberEpoch':2}");
}

ANALYSIS(a_kip_848_grant_before_the_release_is_a_second_owner)
{
    grant_early(*state, GIVEN(1, "[0]"));
    assert_int_equal(findings_of(*state, "single-owner"), 1);
}

ANALYSIS(a_partition_that_was_never_acknowledged_needs_no_release)
{
    grant_early(*state, GIVEN(2, "[0]"));
    assert_int_equal(findings_of(*state, "single-owner"), 0);
    const struct kf_group *group = stage_group(*state);
    assert_string_equal(group->partitions.items[0]->owner->name, "a");
    assert_string_equal(group->partitions.items[1]->owner->name, "b");
}

ANALYSIS(a_commit_by_name_may_be_of_a_topic_that_is_known_only_by_its_id)
{
    form_kip_848_group(*state);
    stage_now_ms += 10;
    stage_call_at(*state, 1, KF_API_OFFSET_COMMIT, 9,
                  "{'GroupId':'g','MemberId':'a','Topics':[{'Name':'t','Partitions':[{}]}]}",
                  "{'Topics':[{'Name':'t','Partitions':[{}]}]}");
    assert_int_equal(kf_group_partition(stage_group(*state), "t", 0)->committed, 0);
    assert_int_equal(findings_of(*state, "commits-owned"), 0);

    const struct kf_group *group = stage_group(*state);
    const struct kf_partition *assigned = group->partitions.items[0];
    size_t assigned_count = group->owned_partitions;
    kf_bus_emit(&((struct stage *)*state)->bus,
                &(struct kf_event){KF_EVENT_TOPIC, .topic = {"t", assigned->topic, 2}});
    assert_ptr_equal(kf_group_partition(group, "t", 0), assigned);
    assert_int_equal(assigned->committed, 0);
    assert_int_equal(group->partitions.count, assigned_count);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(members_with_one_client_id_get_names_of_their_own),
        STAGED(a_follower_that_rejoins_unchanged_is_no_rebalance),
        STAGED(an_expiry_is_dated_from_the_last_request),
        STAGED(a_member_gone_before_its_timeout_is_not_called_expired),
        STAGED(a_closed_socket_is_not_a_leave),
        STAGED(a_leave_quotes_its_reason),
        STAGED(silence_of_all_is_taken_back_if_the_coordinator_was_away),
        STAGED(a_new_id_continues_the_member_but_a_new_process_does_not),
        STAGED(a_second_consumer_in_a_process_is_a_member_of_its_own),
        STAGED(an_assignment_delivered_after_removal_grants_nothing),
        BARE(a_kip_848_leave_may_wait_behind_a_heartbeat),
        BARE(a_kip_848_epoch_may_overtake_the_leave_that_caused_it),
        BARE(a_kip_848_grant_before_the_release_is_a_second_owner),
        BARE(a_partition_that_was_never_acknowledged_needs_no_release),
        BARE(a_commit_by_name_may_be_of_a_topic_that_is_known_only_by_its_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
