/*
 * What a live page lacks. The page's data is text: a section for the run, and one for each group.
 * Each is cut into blocks at places that depend on its content, so a change leaves most blocks as
 * they were. The page says which it has, and the proxy remembers nothing of any page.
 */
#ifndef KF_REPORT_HTML_UPDATE_H
#define KF_REPORT_HTML_UPDATE_H

#include <stdio.h>

#include "check/analysis.h"

/*
 * Writes {"sections": [[DIGEST, ...], ...], "blocks": {DIGEST: TEXT}}, without the blocks whose
 * digests are in `have`, which spaces part. web/live.js reads it.
 */
void kf_html_update(const struct kf_analysis *analysis, const char *have, FILE *out);

#endif
