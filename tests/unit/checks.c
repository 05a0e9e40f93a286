/* What a check may be about. The checks themselves are tested in tests/quick. */
#include "stage.h"
#include "unit.h"

#include <stdlib.h>

#include "report/json.h"

static void find_empty_topics(struct kf_check *check, const struct kf_event *event)
{
    check->has_applied |= event->type == KF_EVENT_TOPIC;
    if (event->type == KF_EVENT_TOPIC && !event->topic.partitions)
        kf_check_find(check, (struct kf_finding){.topic = event->topic.name, .client = "admin"},
                      "it was deleted");
}

TEST(a_check_needs_no_group)
{
    static const struct kf_check_kind kind = {"keeps-topics", .on_event = find_empty_topics};
    struct stage *stage = *state;
    struct kf_check *check = &stage->analysis.outcome.checks.all[0];
    check->kind = &kind;
    assert_int_equal(kf_check_verdict(check), KF_CHECK_IS_SKIPPED);
    kf_bus_emit(&stage->bus, &(struct kf_event){KF_EVENT_TOPIC, .topic = {"t", NULL, 1}});
    assert_int_equal(kf_check_verdict(check), KF_CHECK_PASSES);
    kf_bus_emit(&stage->bus, &(struct kf_event){KF_EVENT_TOPIC, .topic = {"t", NULL, 0}});

    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    kf_report_json(&stage->analysis, out);
    fclose(out);
    assert_contains(text, "\"group\": null, \"member\": null, \"client\": \"admin\"");
    assert_contains(text, "\"topic\": \"t\", \"partition\": 0");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_check_needs_no_group, stage_set_up, stage_tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
