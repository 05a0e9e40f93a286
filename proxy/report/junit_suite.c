#include "report/junit_suite.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

/* XML cannot hold control characters or U+FFFE and U+FFFF, even as references. */
void kf_markup_add(struct kf_buffer *out, const char *text)
{
    struct kf_buffer printable = {0};
    kf_text_add_printable(&printable, text);
    for (const char *at = kf_buffer_text(&printable); *at; at++) {
        if (strncmp(at, "\xef\xbf\xbe", 3) == 0 || strncmp(at, "\xef\xbf\xbf", 3) == 0) {
            kf_buffer_puts(out, at[2] == '\xbe' ? "\\ufffe" : "\\uffff");
            at += 2;
        } else if (strchr("<>&\"'", *at)) {
            kf_buffer_printf(out, "&#%d;", *at);
        } else {
            kf_buffer_add(out, at, 1);
        }
    }
    kf_buffer_free(&printable);
}

void kf_junit_add(struct kf_junit_suite *suite, const char *group, const char *name,
                  enum kf_junit_result result, const char *message, struct kf_buffer details)
{
    static const char *const tags[] = {"system-out", "failure", "error", "skipped"};
    struct kf_buffer *out = &suite->cases;
    suite->counts[result]++;
    kf_buffer_printf(out, "    <testcase classname=\"kafault.%s\" name=\"", group);
    kf_markup_add(out, name);
    kf_buffer_puts(out, "\" time=\"0\"");
    if (result == KF_JUNIT_PASSED && !details.size) {
        kf_buffer_puts(out, "/>\n");
    } else {
        kf_buffer_printf(out, ">\n      <%s", tags[result]);
        if (result != KF_JUNIT_PASSED) {
            kf_buffer_puts(out, " message=\"");
            kf_markup_add(out, message);
            kf_buffer_puts(out, "\"");
        }
        kf_buffer_printf(out, ">%s</%s>\n    </testcase>\n", kf_buffer_text(&details),
                         tags[result]);
    }
    kf_buffer_free(&details);
}

void kf_junit_write(struct kf_junit_suite *suite, int64_t start_ms, int64_t end_ms, FILE *out)
{
    char timestamp[32] = "";
    struct tm parts;
    if (gmtime_r(&(time_t){start_ms / 1000}, &parts))
        strftime(timestamp, sizeof timestamp, "%Y-%m-%dT%H:%M:%S", &parts);
    const size_t *counts = suite->counts;
    char *totals =
        kf_format("name=\"kafault\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.3f\"",
                  counts[KF_JUNIT_PASSED] + counts[KF_JUNIT_FAILURE] + counts[KF_JUNIT_ERROR] +
                      counts[KF_JUNIT_SKIPPED],
                  counts[KF_JUNIT_FAILURE], counts[KF_JUNIT_ERROR],
                  (double)KF_MAX(end_ms - start_ms, 0) / 1000);
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n"
            "  <testsuite %s skipped=\"%zu\" timestamp=\"%s\">\n%s  </testsuite>\n</testsuites>\n",
            totals, totals, counts[KF_JUNIT_SKIPPED], timestamp, kf_buffer_text(&suite->cases));
    free(totals);
    kf_buffer_free(&suite->cases);
}
