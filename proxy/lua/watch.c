#include "lua/watch.h"

#include <stdlib.h>

#include "base/text.h"
#include "report/json.h"

struct kf_watch {
    size_t number;
    char *group_id;
    json_t *counted; /* members' names, by the member ids that the coordinator counts */
    size_t started, ended;
    bool is_told; /* false while it takes in the group as it was before */
};

/* Takes `details`. */
static void queue(struct kf_watcher *watcher, const struct kf_watch *watch, const char *event,
                  json_t *details)
{
    if (!watch->is_told) {
        json_decref(details);
        return;
    }
    if (!watcher->queue)
        watcher->queue = json_array();
    json_object_set_new(details, "watch", json_integer((json_int_t)watch->number));
    json_object_set_new(details, "event", json_string(event));
    json_array_append_new(watcher->queue, details);
}

static void look_at_members(struct kf_watcher *watcher, struct kf_watch *watch,
                            const struct kf_group *group)
{
    const char *id;
    json_t *name;
    void *next;
    json_object_foreach_safe(watch->counted, next, id, name)
    {
        const struct kf_registration *registration = kf_group_registration(group, id);
        if (registration && kf_registration_is_active(registration))
            continue;
        queue(watcher, watch, "member_removed",
              json_pack("{s:O, s:s}", "member", name, "member_id", id));
        json_object_del(watch->counted, id);
    }
    for (size_t i = 0; i < group->active.count; i++) {
        const struct kf_registration *registration = group->active.items[i];
        if (json_object_get(watch->counted, registration->id))
            continue;
        json_object_set_new(watch->counted, registration->id,
                            json_string(registration->member->name));
        queue(watcher, watch, "member_joined",
              json_pack("{s:s, s:s}", "member", registration->member->name, "member_id",
                        registration->id));
    }
}

static void tell_of_rebalance(struct kf_watcher *watcher, const struct kf_watch *watch,
                              const char *event, const struct kf_rebalance *rebalance)
{
    if (watch->is_told)
        queue(watcher, watch, event, json_pack("{s:o}", "rebalance", kf_rebalance_json(rebalance)));
}

static void look_at_rebalances(struct kf_watcher *watcher, struct kf_watch *watch,
                               const struct kf_group *group)
{
    size_t ended = group->forgotten + group->rebalances.count - (group->rebalance != NULL);
    size_t started = ended + (group->rebalance && group->rebalance->confirmed);
    /* The model forgets its oldest rebalances, and one that came to nothing. */
    watch->started = KF_MIN(KF_MAX(watch->started, group->forgotten), started);
    watch->ended = KF_MIN(KF_MAX(watch->ended, group->forgotten), ended);
    while (watch->ended < ended || watch->started < started) {
        const struct kf_rebalance *rebalance =
            group->rebalances.items[watch->ended - group->forgotten];
        if (watch->started == watch->ended) {
            watch->started++;
            tell_of_rebalance(watcher, watch, "rebalance_start", rebalance);
            continue;
        }
        watch->ended++;
        tell_of_rebalance(watcher, watch, "rebalance_end", rebalance);
        if (watch->ended == ended && kf_group_is_stable(group))
            tell_of_rebalance(watcher, watch, "stable", rebalance);
    }
}

static void look(struct kf_watcher *watcher, struct kf_watch *watch, const struct kf_model *model)
{
    const struct kf_group *first = model->groups.count ? model->groups.items[0] : NULL;
    const struct kf_group *group = watch->group_id ? kf_model_group(model, watch->group_id) : first;
    if (!group)
        return;
    look_at_members(watcher, watch, group);
    look_at_rebalances(watcher, watch, group);
}

size_t kf_watcher_add(struct kf_watcher *watcher, const struct kf_model *model, const char *group)
{
    for (size_t i = 0; i < watcher->watches.count; i++)
        if (kf_text_equal(watcher->watches.items[i]->group_id, group))
            return i;
    struct kf_watch *watch = kf_alloc(sizeof *watch);
    *watch = (struct kf_watch){watcher->watches.count, kf_strdup(group), json_object()};
    KF_PUSH(&watcher->watches, watch);
    look(watcher, watch, model);
    watch->is_told = true;
    return watch->number;
}

bool kf_watcher_poll(struct kf_watcher *watcher, const struct kf_model *model)
{
    for (size_t i = 0; i < watcher->watches.count; i++)
        look(watcher, watcher->watches.items[i], model);
    return watcher->queue;
}

json_t *kf_watcher_take(struct kf_watcher *watcher)
{
    json_t *taken = watcher->queue;
    watcher->queue = NULL;
    return taken;
}

void kf_watcher_free(struct kf_watcher *watcher)
{
    for (size_t i = 0; i < watcher->watches.count; i++) {
        json_decref(watcher->watches.items[i]->counted);
        free(watcher->watches.items[i]->group_id);
        free(watcher->watches.items[i]);
    }
    free(watcher->watches.items);
    json_decref(watcher->queue);
}
