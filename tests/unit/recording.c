#include "stage.h"
#include "unit.h"

#include <stdlib.h>
#include <unistd.h>

#include "recording/json_in.h"
#include "recording/reader.h"
#include "report/json.h"

#define STAGED(name) cmocka_unit_test_setup_teardown(name, record_a_group, stage_tear_down)

static int record_a_group(void **state)
{
    stage_set_up(state);
    stage_connect(*state, 1, "quote \" slash \\ newline \n", 101);
    stage_join(*state, 1, "a");
    stage_now_ms += 20;
    stage_joined(*state, 1, "a", 1, "a");
    stage_sync(*state, 1, "a", 1, "012");
    kf_bus_emit(&((struct stage *)*state)->bus, &(struct kf_event){KF_EVENT_END});
    return 0;
}

static enum kf_reading read_text(char *text, size_t size, struct kf_analysis *analysis,
                                 struct kf_error *error)
{
    FILE *file = kf_must(tmpfile());
    assert_int_equal(pwrite(fileno(file), text, size, 0), size);
    gzFile input = kf_must(gzdopen(dup(fileno(file)), "r"));
    enum kf_reading reading = kf_read_recording(input, "f", kf_analysis_on_event, analysis, error);
    gzclose(input);
    fclose(file);
    return reading;
}

static char *report_of(struct kf_analysis *analysis)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = kf_must(open_memstream(&text, &size));
    kf_analysis_end(analysis);
    kf_report_json(analysis, out);
    fclose(out);
    return text;
}

static void assert_tells_the_same(struct stage *stage, struct kf_buffer *recording)
{
    struct kf_analysis analysis = {0};
    struct kf_error error;
    assert_int_equal(read_text(kf_buffer_text(recording), recording->size, &analysis, &error),
                     KF_READ_WHOLE);
    char *live = report_of(&stage->analysis);
    char *recorded = report_of(&analysis);
    assert_string_equal(live, recorded);
    assert_int_equal(analysis.model.groups.items[0]->spans.count, 3);
    free(live);
    free(recorded);
    kf_analysis_free(&analysis);
}

static void a_recording_tells_what_the_live_run_did(void **state)
{
    struct stage *stage = *state;
    assert_tells_the_same(stage, &stage->recording);
}

static void editors_and_later_releases_may_add_to_it(void **state)
{
    struct stage *stage = *state;
    struct kf_buffer changed = {0};
    kf_buffer_puts(&changed, "\xef\xbb\xbf");
    for (const char *at = kf_buffer_text(&stage->recording); *at; at++)
        kf_buffer_puts(&changed, *at == '\n' ? "\r\n\r\n" : (char[]){*at, 0});
    kf_buffer_puts(&changed, "{\"type\":\"of-the-future\",\"at_ms\":1}");
    assert_tells_the_same(stage, &changed);
    kf_buffer_free(&changed);
}

static void a_cut_anywhere_past_the_first_line_is_readable(void **state)
{
    struct stage *stage = *state;
    char *text = kf_buffer_text(&stage->recording);
    for (size_t size = strcspn(text, "\n"); size < stage->recording.size; size++) {
        struct kf_analysis analysis = {0};
        struct kf_error error;
        assert_int_not_equal(read_text(text, size, &analysis, &error), KF_READ_FAILED);
        kf_analysis_free(&analysis);
    }
}

TEST(a_bad_recording_is_refused_with_its_line)
{
#define HEADER "{\"format\":\"kafault-recording\",\"version\":1,\"type\":\"start\",\"at_ms\":5}\n"
    const char *cases[][2] = {
        {"hello\n", "line 1: this is not how"},
        {"{\"format\":\"kafault-recording\",\"version\":2}\n", "format version 2"},
        {HEADER "{\"type\":\n{}\n", "line 2: the line is damaged"},
        {HEADER "\n{\"type\":\"hit\",\"at_ms\":\"now\"}\n", "line 3: \"at_ms\""},
        {HEADER HEADER, "line 2: a second recording"},
        {"\n", "it is empty"},
    };
    for (size_t i = 0; i < KF_COUNT(cases); i++) {
        struct kf_analysis analysis = {0};
        struct kf_error error;
        char *text = kf_strdup(cases[i][0]);
        assert_int_equal(read_text(text, strlen(text), &analysis, &error), KF_READ_FAILED);
        assert_contains(error.message, cases[i][1]);
        kf_analysis_free(&analysis);
        free(text);
    }
}

static json_t *parsed_in_place(const char *text)
{
    struct kf_arena arena = {0};
    struct kf_error error;
    char *copy = kf_strdup(text);
    const struct kf_json *json = kf_json_parse(copy, strchr(copy, '\0'), &arena, &error);
    json_t *converted = json ? kf_json_to_jansson(json) : NULL;
    kf_arena_free(&arena);
    free(copy);
    return converted;
}

TEST(the_parser_takes_and_refuses_what_jansson_does)
{
    static const char *const texts[] = {
        "{}",
        " { \"a\" : [ 1 , -2 , 3.5e2 , true , false , null , { } , [ ] ] } ",
        "[9223372036854775807,-9223372036854775808,0,-0,1E-2]",
        "[\"\\\"\\\\\\/\\b\\f\\n\\r\\t\",\"\\u00e9\\u20AC\\ud83d\\ude00\",\"\xc3\xa9\"]",
        "[9223372036854775808]",
        "[01]",
        "[1.]",
        "[-]",
        "[+1]",
        "[1e]",
        "[1,]",
        "[1 2]",
        "[tru]",
        "{\"a\"}",
        "{\"a\":}",
        "{a:1}",
        "{\"a\":1,}",
        "{\"a\":1} x",
        "[\"a",
        "[\"\\x\"]",
        "[\"\\u12\"]",
        "[\"\\ud83d\"]",
        "[\"\\ude00\"]",
        "[\"\xff\"]",
        "[\"\t\"]",
        "[[",
        "",
    };
    for (size_t i = 0; i < KF_COUNT(texts); i++) {
        json_t *theirs = json_loads(texts[i], 0, NULL);
        json_t *ours = parsed_in_place(texts[i]);
        if (theirs ? !json_equal(ours, theirs) : ours != NULL)
            fail_msg("they differ on %s", texts[i]);
        json_decref(theirs);
        json_decref(ours);
    }
}

TEST(the_parser_refuses_endless_nesting)
{
    char *text = memset(kf_alloc(100001), '[', 100000);
    assert_null(parsed_in_place(text));
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        STAGED(a_recording_tells_what_the_live_run_did),
        STAGED(editors_and_later_releases_may_add_to_it),
        STAGED(a_cut_anywhere_past_the_first_line_is_readable),
        cmocka_unit_test(a_bad_recording_is_refused_with_its_line),
        cmocka_unit_test(the_parser_takes_and_refuses_what_jansson_does),
        cmocka_unit_test(the_parser_refuses_endless_nesting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
