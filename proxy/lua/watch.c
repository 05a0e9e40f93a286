#include "lua/watch.h"

#include <stdlib.h>

#include "base/text.h"
#include "report/json.h"

struct seen_member {
    char *id, *name;
};

struct kf_watch {
    size_t number;
    char *group_id;
    KF_VEC(struct seen_member) members; /* those that were in the group at the last look */
    struct kf_map member_ids;
    size_t started, ended;
    bool is_started; /* false while it takes in the group as it was before */
};

/* Takes `details`. */
static void queue(struct kf_watcher *watcher, const struct kf_watch *watch, const char *event,
                  json_t *details)
{
    if (!watch->is_started) {
        json_decref(details);
        return;
    }
    if (!watcher->queue)
        watcher->queue = json_array();
    json_object_set_new(details, "watch", json_integer((json_int_t)watch->number));
    json_object_set_new(details, "event", json_string(event));
    json_array_append_new(watcher->queue, details);
}

static void queue_member(struct kf_watcher *watcher, const struct kf_watch *watch,
                         const char *event, struct seen_member member)
{
    queue(watcher, watch, event,
          json_pack("{s:s, s:s}", "member", member.name, "member_id", member.id));
}

static void look_at_members(struct kf_watcher *watcher, struct kf_watch *watch,
                            const struct kf_group *group)
{
    size_t kept = 0;
    for (size_t i = 0; i < watch->members.count; i++) {
        struct seen_member member = watch->members.items[i];
        const struct kf_registration *registration = kf_group_registration(group, member.id);
        if (registration && kf_registration_is_active(registration)) {
            watch->members.items[kept++] = member;
            continue;
        }
        queue_member(watcher, watch, "member_removed", member);
        kf_map_remove(&watch->member_ids, kf_text_key(member.id));
        free(member.id);
        free(member.name);
    }
    watch->members.count = kept;
    for (size_t i = 0; i < group->active.count; i++) {
        const struct kf_registration *registration = group->active.items[i];
        if (kf_map_get(&watch->member_ids, kf_text_key(registration->id)))
            continue;
        struct seen_member member = {kf_strdup(registration->id),
                                     kf_strdup(registration->member->name)};
        kf_map_put(&watch->member_ids, kf_text_key(member.id), watch);
        KF_PUSH(&watch->members, member);
        queue_member(watcher, watch, "member_joined", member);
    }
}

static void queue_rebalance(struct kf_watcher *watcher, const struct kf_watch *watch,
                            const char *event, const struct kf_rebalance *rebalance)
{
    if (watch->is_started)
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
            queue_rebalance(watcher, watch, "rebalance_start", rebalance);
            continue;
        }
        watch->ended++;
        queue_rebalance(watcher, watch, "rebalance_end", rebalance);
        if (watch->ended == ended && kf_group_is_stable(group))
            queue_rebalance(watcher, watch, "stable", rebalance);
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
    *watch = (struct kf_watch){watcher->watches.count, kf_strdup(group)};
    KF_PUSH(&watcher->watches, watch);
    look(watcher, watch, model);
    watch->is_started = true;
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
        struct kf_watch *watch = watcher->watches.items[i];
        for (size_t m = 0; m < watch->members.count; m++) {
            free(watch->members.items[m].id);
            free(watch->members.items[m].name);
        }
        free(watch->members.items);
        kf_map_free(&watch->member_ids, NULL);
        free(watch->group_id);
        free(watch);
    }
    free(watcher->watches.items);
    json_decref(watcher->queue);
}
