/* Steps as a Lua script, which scripts/kafault/replay.lua plays. */
#ifndef KF_REPLAY_SCRIPT_TEXT_H
#define KF_REPLAY_SCRIPT_TEXT_H

#include <jansson.h>

#include "model/group.h"

/*
 * `script` has the keys of a plan, and "steps": objects with a "kind" and perhaps a "note". The
 * lines of `heading` become its opening comment. The caller frees each result.
 */
char *kf_script_text(const char *heading, const json_t *script);
/* What the application and the cluster must have, in lines. */
char *kf_needs_text(const struct kf_group *group, size_t members);
/* The command line that runs a script with these options. `recorded` is as in a start event. */
char *kf_run_command_text(const json_t *recorded);
/* A time as scripts write it. Exact, where kf_duration_show rounds. */
json_t *kf_time_json(int64_t ms);

#endif
