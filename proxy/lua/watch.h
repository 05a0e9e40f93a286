/*
 * What happens to the groups that a script subscribes to. A script runs only once a turn of the
 * loop, so the model is compared with its last state after every event, and changes are queued.
 */
#ifndef KF_LUA_WATCH_H
#define KF_LUA_WATCH_H

#include "model/model.h"

/* Zeroed is empty. */
struct kf_watcher {
    KF_VEC(struct kf_watch *) watches;
    json_t *queue;
};

/* Starts from the group as it is now; NULL is the first group seen. Returns the watch's number. */
size_t kf_watcher_add(struct kf_watcher *watcher, const struct kf_model *model, const char *group);
/* Returns whether anything is queued. */
bool kf_watcher_poll(struct kf_watcher *watcher, const struct kf_model *model);
/* A new array of {watch, event, and member with member_id, or rebalance}, oldest first; or NULL. */
json_t *kf_watcher_take(struct kf_watcher *watcher);
void kf_watcher_free(struct kf_watcher *watcher);

#endif
