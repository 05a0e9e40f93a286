#include "stage.h"
#include "unit.h"

#include "fault/match.h"

#define STAGED(name) cmocka_unit_test_setup_teardown(name, stage_set_up, stage_tear_down)

static bool parse(const char *text, struct kf_rule *rule, struct kf_error *error)
{
    json_t *keys = kf_rule_split(text, error);
    bool parsed = keys && kf_rule_parse(keys, rule, error);
    json_decref(keys);
    return parsed;
}

static struct kf_fault *arm(struct kf_faults *faults, const char *text)
{
    struct kf_rule rule;
    struct kf_error error;
    if (!parse(text, &rule, &error))
        fail_msg("%s", error.message);
    return kf_faults_arm(faults, &rule, NULL, NULL, (struct kf_fault_limits){0});
}

static struct kf_faults faults_on(struct stage *stage, uint64_t seed)
{
    struct kf_faults faults = {&stage->bus, &stage->analysis.model, seed};
    kf_faults_begin(&faults);
    return faults;
}

static struct kf_match judge_heartbeat(struct kf_faults *faults, struct kf_arena *arena)
{
    const struct kf_message *request =
        stage_message(arena, KF_API_HEARTBEAT, 4, false, "{'GroupId':'g'}");
    kf_faults_advance(faults);
    return kf_faults_match(faults, &(struct kf_call_context){request->api, request, request});
}

/* One letter for each of a row of heartbeats, a second apart: x for a hit. */
static void draw_hits(struct stage *stage, const char *rule, uint64_t seed, char *hits,
                      size_t count)
{
    struct kf_arena arena = {0};
    struct kf_faults faults = faults_on(stage, seed);
    arm(&faults, rule);
    for (size_t i = 0; i < count; i++, stage_now_ms += 1000) {
        struct kf_match match = judge_heartbeat(&faults, &arena);
        hits[i] = match.count ? 'x' : '.';
        kf_match_release(&match);
    }
    hits[count] = '\0';
    kf_faults_free(&faults);
    kf_arena_free(&arena);
}

static void the_when_keys_apply_in_order(void **state)
{
    const char *cases[][2] = {
        {"api=heartbeat after=2s", "..xxxxxxxx"},
        {"api=heartbeat skip=3 times=2", "...xx....."},
        {"api=heartbeat every=3", "..x..x..x."},
        {"api=heartbeat after=1s skip=1 every=2 times=3", "...x.x.x.."},
        {"api=heartbeat skip=4 duration=3s", "....xxx..."},
        {"api=heartbeat chance=0", ".........."},
        {"api=Fetch", ".........."},
        {"group=other", ".........."},
        {"group=g on=response", ".........."},
    };
    char hits[11];
    for (size_t i = 0; i < KF_COUNT(cases); i++) {
        draw_hits(*state, cases[i][0], 1, hits, 10);
        assert_string_equal(hits, cases[i][1]);
    }
}

static void chance_follows_the_seed(void **state)
{
    char first[1001];
    char again[1001];
    size_t count = 0;
    draw_hits(*state, "chance=0.25", 7, first, 1000);
    draw_hits(*state, "chance=0.25", 7, again, 1000);
    assert_string_equal(first, again);
    draw_hits(*state, "chance=0.25", 8, again, 1000);
    assert_string_not_equal(first, again);
    for (const char *hit = first; *hit; hit++)
        count += *hit == 'x';
    assert_in_range(count, 200, 300);
}

static void delays_add_and_the_first_error_wins(void **state)
{
    struct kf_arena arena = {0};
    struct kf_faults faults = faults_on(*state, 1);
    arm(&faults, "delay=100ms");
    const struct kf_fault *first = arm(&faults, "api=Heartbeat error=NOT_COORDINATOR");
    arm(&faults, "delay=1s jitter=10ms drop=close");
    struct kf_fault *hold = arm(&faults, "hold times=1");
    struct kf_match match = judge_heartbeat(&faults, &arena);
    assert_ptr_equal(match.decider, first);
    assert_in_range(kf_match_delay_ms(&match), 1090, 1110);
    assert_true(kf_match_holds(&match));
    kf_faults_release(&faults, hold);
    assert_false(kf_match_holds(&match));
    kf_match_release(&match);
    kf_faults_free(&faults);
    kf_arena_free(&arena);
}

TEST(rules_are_read_as_people_type_them)
{
    struct kf_rule rule = {0};
    struct kf_error error;
    assert_true(parse("  api=fetch, offsetcommit,  group='my group'\terror=not_coordinator ", &rule,
                      &error));
    assert_true(rule.apis[KF_API_FETCH] && rule.apis[KF_API_OFFSET_COMMIT]);
    assert_string_equal(rule.group, "my group");
    assert_int_equal(rule.error, KF_ERR_NOT_COORDINATOR);
    kf_rule_free(&rule);
}

TEST(a_bad_rule_is_refused_with_its_cause_and_key)
{
    const char *cases[][3] = {
        {"api=Hartbeat", "\"Heartbeat\"", "api"},
        {"api=Fetch dealy=1s", "\"delay\"", "dealy"},
        {"api=Fetch error=NOT_CORDINATOR", "\"NOT_COORDINATOR\"", "error"},
        {"api=Fetch delay=7", "7s", "delay"},
        {"api=Fetch delay", "needs a value", "delay"},
        {"api=Fetch drop=stal", "\"stall\"", "drop"},
        {"api=Heartbeat drop=empty", "is for Fetch", "drop"},
        {"api=Heartbeat topic=t", "names no topic", "topic"},
        {"api=Fetch times=0", "1 or more", "times"},
        {"api=Fetch chance=50", "from 0 to 1", "chance"},
        {"api=Fetch api=Produce", "twice"},
        {"error=NOT_COORDINATOR", "needs api", "error"},
        {"api=JoinGroup set=SessionTimeout:1", "\"SessionTimeoutMs\"", "set"},
        {"api=JoinGroup set=SessionTimeoutMs:soon", "int32", "set"},
        {"api=SaslAuthenticate set=AuthBytes:x", "credentials", "api"},
        {"kill=evict", "needs member", "kill"},
        {"kill=evict member=a delay=1s", "does not go with kill", "delay"},
        {"member=owner:orders", "owner:TOPIC/PARTITION", "member"},
        {"rack=az-9", "needs broker", "rack"},
        {"outage=two", "a broker's id, coordinator or all", "outage"},
        {"outage=2 delay=1s", "does not go with outage", "delay"},
        {"cut=response", "\"responses\"", "cut"},
        {"signal=STOP", "needs member", "signal"},
        {"signal=HUP member=a", "unknown value", "signal"},
        {"signal=TERM member=a duration=1s", "only STOP", "duration"},
        {"api=Heartbeat client_rack=a", "does not carry", "client_rack"},
        {"client_rack=a on=response", "is for requests", "client_rack"},
        {"api=Fetch when=true", "only in a script"},
        {"api=Fetch edit", "only in a script"},
        {"group='open", "never closed"},
        {"", "empty"},
    };
    struct kf_rule rule;
    struct kf_error error;
    for (size_t i = 0; i < KF_COUNT(cases); i++) {
        json_t *keys = kf_rule_split(cases[i][0], &error);
        assert_false(keys && kf_rule_parse(keys, &rule, &error));
        assert_contains(error.message, cases[i][1]);
        assert_string_equal(error.key ? error.key : "none", cases[i][2] ? cases[i][2] : "none");
        json_decref(keys);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(the_when_keys_apply_in_order),
        STAGED(chance_follows_the_seed),
        STAGED(delays_add_and_the_first_error_wins),
        cmocka_unit_test(rules_are_read_as_people_type_them),
        cmocka_unit_test(a_bad_rule_is_refused_with_its_cause_and_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
