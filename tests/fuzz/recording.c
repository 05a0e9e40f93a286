/* Input: a recording, which goes through the group model into every report. */
#include "fuzz.h"

#include <sys/mman.h>
#include <unistd.h>

#include "recording/reader.h"
#include "report/html.h"
#include "report/json.h"
#include "report/junit.h"
#include "report/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", 0);
    REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size);
    gzFile file = kf_must(gzdopen(fd, "r"));
    struct kf_analysis analysis = {0};
    struct kf_error error;
    char *text = NULL;
    size_t length = 0;
    kf_read_recording(file, "input", kf_analysis_on_event, &analysis, &error);
    kf_analysis_end(&analysis);
    FILE *out = kf_must(open_memstream(&text, &length));
    kf_report_json(&analysis, out);
    fflush(out);
    json_t *json = json_loadb(text, length, 0, NULL);
    REQUIRE(json);
    json_decref(json);
    kf_report_html(&analysis, out);
    kf_report_junit(&analysis, out);
    kf_report_text(&analysis, out, false);
    kf_report_markdown(&analysis, out);
    fclose(out);
    for (size_t i = 0; i < length; i++)
        REQUIRE((uint8_t)text[i] >= ' ' || text[i] == '\n');
    free(text);
    kf_analysis_free(&analysis);
    gzclose(file);
    return 0;
}
