/* Input: a recording, which goes through the group model into both reports. */
#include "fuzz.h"

#include "record/reader.h"
#include "report/json.h"
#include "report/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
    if (!file)
        return 0;
    struct kf_story story = {0};
    struct kf_error error;
    struct kf_buffer text = {0};
    kf_read_recording(file, "input", kf_story_hear, &story, &error);
    json_decref(kf_report_json(&story));
    kf_report_text(&story, &text);
    for (size_t i = 0; i < text.size; i++)
        REQUIRE(text.data[i] >= ' ' || text.data[i] == '\n');
    kf_buffer_free(&text);
    kf_story_free(&story);
    fclose(file);
    return 0;
}
