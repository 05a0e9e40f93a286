/* What several options take: counts, times, sizes and lists. */
#ifndef KF_CLI_OPTION_VALUES_H
#define KF_CLI_OPTION_VALUES_H

#include "cli/options.h"

bool kf_read_count(const char *value, int64_t least, int64_t most, int64_t *count,
                   struct kf_error *error);
bool kf_read_time(const char *value, int64_t *ms, struct kf_error *error);
bool kf_read_size(const char *value, int64_t most, int64_t *bytes, struct kf_error *error);
bool kf_add_text(json_t **list, const char *text, struct kf_error *error);

#endif
