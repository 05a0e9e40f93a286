#include "report/format.h"

#include "base/nearest.h"
#include "report/html.h"
#include "report/json.h"
#include "report/junit.h"
#include "report/text.h"

const struct kf_format_words KF_FORMATS[] = {
    [KF_FORMAT_TEXT] = {"text", ".txt", "text/plain; charset=utf-8"},
    [KF_FORMAT_JSON] = {"json", ".json", "application/json"},
    [KF_FORMAT_HTML] = {"html", ".html", "text/html; charset=utf-8"},
    [KF_FORMAT_JUNIT] = {"junit", ".xml", "application/xml"},
    [KF_FORMAT_MARKDOWN] = {"markdown", ".md", "text/markdown; charset=utf-8"},
};

bool kf_format_named(const char *name, enum kf_format *format, struct kf_error *error)
{
    const char *names[KF_COUNT(KF_FORMATS)];
    for (size_t i = 0; i < KF_COUNT(names); i++)
        names[i] = KF_FORMATS[i].name;
    int index = kf_choose(name, names, KF_COUNT(names), "format", error);
    *format = (enum kf_format)KF_MAX(index, 0);
    return index >= 0;
}

void kf_report_as(enum kf_format format, const struct kf_analysis *analysis, FILE *out,
                  bool has_colour)
{
    if (format == KF_FORMAT_JSON)
        kf_report_json(analysis, out);
    else if (format == KF_FORMAT_HTML)
        kf_report_html(analysis, out);
    else if (format == KF_FORMAT_JUNIT)
        kf_report_junit(analysis, out);
    else if (format == KF_FORMAT_MARKDOWN)
        kf_report_markdown(analysis, out);
    else
        kf_report_text(analysis, out, has_colour);
}
