/* Input: a recording, which goes through the group model into every report. */
#include "fuzz.h"

#include "record/reader.h"
#include "report/html.h"
#include "report/json.h"
#include "report/junit.h"
#include "report/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
    if (!file)
        return 0;
    struct kf_story story = {0};
    struct kf_error error;
    char *text = NULL;
    size_t length = 0;
    kf_read_recording(file, "input", kf_story_hear, &story, &error);
    kf_story_end(&story);
    FILE *out = kf_must(open_memstream(&text, &length));
    kf_report_json(&story, out);
    fflush(out);
    json_t *json = json_loadb(text, length, 0, NULL);
    REQUIRE(json);
    json_decref(json);
    kf_report_html(&story, out);
    kf_report_junit(&story, out);
    kf_report_text(&story, out, false);
    fclose(out);
    for (size_t i = 0; i < length; i++)
        REQUIRE((uint8_t)text[i] >= ' ' || text[i] == '\n');
    free(text);
    kf_story_free(&story);
    fclose(file);
    return 0;
}
