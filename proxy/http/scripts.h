/* /v1/scripts: scenarios and posted Lua, always in the sandbox. */
#ifndef KF_HTTP_SCRIPTS_H
#define KF_HTTP_SCRIPTS_H

#include "http/state.h"

kf_handler kf_get_scripts;
kf_handler kf_post_script;
kf_handler kf_get_script;
kf_handler kf_delete_script;
kf_handler kf_await_script;

/* The scope that the script with this id was started in, or 0. */
int64_t kf_scripts_scope_of(const struct kf_control *control, int64_t id);
void kf_scripts_on_event(const struct kf_control *control, const struct kf_event *event);
/* Those of one scope, or with 0 all. */
void kf_scripts_stop(const struct kf_control *control, int64_t scope, const char *why);
/* Stops those that have outlived their ttl. */
void kf_scripts_sweep(const struct kf_control *control);
void kf_scripts_forget(struct kf_control *control, size_t most);
void kf_scripts_free(struct kf_control *control);

#endif
