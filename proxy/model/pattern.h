/* Sets of groups, as JSON arrays of shell patterns such as "billing-*". */
#ifndef KF_MODEL_PATTERN_H
#define KF_MODEL_PATTERN_H

#include <jansson.h>
#include <stdbool.h>

/* NULL patterns hold every group, even an unknown one; no others hold an unknown one. */
bool kf_patterns_match(const json_t *patterns, const char *group);

#endif
