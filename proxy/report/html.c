#include "report/html.h"

void kf_report_html(const struct kf_story *story, FILE *out)
{
    (void)story;
    (void)out;
}
