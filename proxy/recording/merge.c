#include "recording/merge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "recording/causal_order.h"
#include "recording/recorder_files.h"
#include "recording/renumbering.h"
#include "recording/same_run.h"

/* An event's part in a barrier. */
struct role {
    int64_t number;
    struct kf_barrier *barrier;
    bool is_cause;
};

struct source {
    struct kf_recorder_files *recorder;
    struct kf_run_identity run_identity;
    size_t origin; /* the first source that had its clients */
    bool has_successor;
    KF_VEC(struct role) roles; /* in the order of its events */
    size_t next_role;
    struct kf_event event; /* that is next, unless it is over */
    bool has_begun, is_over, has_stopped;
    int64_t ended_ms; /* by the clock of the whole */
};

struct merge {
    struct source *sources;
    int64_t *offsets_ms;
    size_t count;
    struct kf_causal_order causal_order;
    struct kf_renumbering renumbering;
    int64_t now_ms;
    kf_event_handler *handler;
    void *context;
};

static bool scan(struct merge *merge, size_t index, struct kf_error *error)
{
    struct source *source = &merge->sources[index];
    struct kf_recorder_files *recorder = source->recorder;
    for (struct kf_event event; kf_recorder_next(recorder, &event);) {
        if (event.type != KF_EVENT_TYPES)
            kf_run_identity_on_event(&source->run_identity, &event);
        if (event.type == KF_EVENT_CALL)
            kf_causal_order_on_event(&merge->causal_order,
                                     (struct kf_spot){index, recorder->number, event.at_ms},
                                     &event);
    }
    kf_recorder_rewind(recorder);
    return recorder->result != KF_READ_FAILED || KF_FAIL(error, "%s", recorder->trouble.message);
}

/* Each must be related to the first, if only through others. */
static bool check_run_identity(const struct merge *merge, struct kf_error *error)
{
    bool *is_kin = kf_alloc(merge->count * sizeof *is_kin);
    KF_VEC(size_t) kin = {0};
    KF_PUSH(&kin, 0);
    for (size_t k = 0; k < kin.count; k++) {
        const struct kf_run_identity *known = &merge->sources[kin.items[k]].run_identity;
        /* One that saw no group is related to any, and must not join two runs. */
        bool vouches = k == 0 || known->groups.count;
        for (size_t i = 1; i < merge->count; i++) {
            bool is_same_recorder = strcmp(merge->sources[i].recorder->recorder,
                                           merge->sources[kin.items[k]].recorder->recorder) == 0;
            bool follows = known->is_flight && merge->sources[i].run_identity.is_flight;
            if (!is_kin[i] && (is_same_recorder ||
                               ((vouches || follows) &&
                                !kf_why_not_same_run(known, &merge->sources[i].run_identity)))) {
                is_kin[i] = true;
                KF_PUSH(&kin, i);
            }
        }
    }
    size_t stranger = 1;
    while (stranger < merge->count && is_kin[stranger])
        stranger++;
    free(kin.items);
    free(is_kin);
    return stranger == merge->count ||
           KF_FAIL(error,
                   "%s and %s are not of one run: %s. \"report --compare\" sets runs side by side, "
                   "and \"check --each\" judges each",
                   merge->sources[0].recorder->files.items[0].path,
                   merge->sources[stranger].recorder->files.items[0].path,
                   kf_why_not_same_run(&merge->sources[0].run_identity,
                                       &merge->sources[stranger].run_identity));
}

static bool follows_gap(const struct merge *merge, size_t index)
{
    return index && merge->sources[index - 1].recorder->ends_in_gap;
}

static size_t origin_of(struct merge *merge, size_t index)
{
    if (follows_gap(merge, index))
        return origin_of(merge, index - 1);
    for (size_t i = 0; i < merge->count; i++) {
        if (!merge->sources[i].recorder->ends_in_gap &&
            kf_run_is_restart_of(&merge->sources[index].run_identity,
                                 &merge->sources[i].run_identity)) {
            merge->sources[i].has_successor = true;
            return origin_of(merge, i);
        }
    }
    return index;
}

static int compare_roles(const void *left, const void *right)
{
    return kf_compare(((const struct role *)left)->number, ((const struct role *)right)->number);
}

static bool is_cause(const struct kf_barrier *barrier, const struct kf_spot *spot)
{
    for (size_t i = 0; i < barrier->causes.count; i++)
        if (barrier->causes.items[i].recorder == spot->recorder &&
            barrier->causes.items[i].number >= spot->number)
            return true;
    return false;
}

static void cast_roles(const struct merge *merge)
{
    for (size_t b = 0; b < merge->causal_order.barriers.count; b++) {
        struct kf_barrier *barrier = merge->causal_order.barriers.items[b];
        for (size_t i = 0; i < barrier->causes.count; i++) {
            const struct kf_spot *spot = &barrier->causes.items[i];
            KF_PUSH(&merge->sources[spot->recorder].roles,
                    (struct role){spot->number, barrier, true});
        }
        for (size_t i = 0; i < barrier->effects.count; i++) {
            const struct kf_spot *spot = &barrier->effects.items[i];
            if (!is_cause(barrier, spot))
                KF_PUSH(&merge->sources[spot->recorder].roles,
                        (struct role){spot->number, barrier});
        }
    }
    for (struct source *each = merge->sources; each < merge->sources + merge->count; each++)
        if (each->roles.count)
            qsort(each->roles.items, each->roles.count, sizeof *each->roles.items, compare_roles);
}

static bool must_wait(const struct source *source)
{
    for (size_t i = source->next_role;
         i < source->roles.count && source->roles.items[i].number == source->recorder->number;
         i++) {
        const struct role *role = &source->roles.items[i];
        if (!role->is_cause && role->barrier->causes_passed < role->barrier->causes.count)
            return true;
    }
    return false;
}

/* The earliest that need not wait. If all must, the recordings contradict each other. */
static size_t choose_next(const struct merge *merge)
{
    size_t best = merge->count;
    int64_t best_ms = INT64_MAX;
    for (size_t i = 0; i < merge->count; i++) {
        const struct source *source = &merge->sources[i];
        if (source->is_over || (follows_gap(merge, i) && !merge->sources[i - 1].is_over))
            continue;
        int64_t at_ms =
            source->event.at_ms + merge->offsets_ms[i] + (must_wait(source) ? 4 * KF_LATEST_MS : 0);
        if (at_ms < best_ms) {
            best = i;
            best_ms = at_ms;
        }
    }
    return best;
}

static bool others_go_on(const struct merge *merge, const struct source *source, bool until_end)
{
    for (const struct source *each = merge->sources; each < merge->sources + merge->count; each++)
        if (each != source && !each->is_over && (until_end || !each->has_stopped))
            return true;
    return false;
}

/* The whole starts with the first recorder, and stops and ends with the last. */
static bool is_of_the_whole(const struct merge *merge, struct source *source)
{
    enum kf_event_type type = source->event.type;
    source->has_stopped |= type == KF_EVENT_STOP;
    if (type == KF_EVENT_START)
        return !merge->now_ms;
    return (type != KF_EVENT_STOP && type != KF_EVENT_END) ||
           !others_go_on(merge, source, type == KF_EVENT_END);
}

static bool is_any_recording(const struct merge *merge)
{
    for (size_t i = 0; i < merge->count; i++)
        if (merge->sources[i].has_begun && !merge->sources[i].is_over)
            return true;
    return false;
}

static void mark_gap_before(struct merge *merge, size_t index)
{
    int64_t at_ms =
        KF_MAX(merge->sources[index].event.at_ms + merge->offsets_ms[index], merge->now_ms);
    struct kf_event gap = {KF_EVENT_GAP, at_ms, .gap = {merge->now_ms, KF_GAP_RESTART}};
    if (follows_gap(merge, index))
        gap = (struct kf_event){KF_EVENT_GAP, at_ms,
                                .gap = {merge->sources[index - 1].ended_ms, KF_GAP_UNWRITTEN}};
    else if (!merge->now_ms || is_any_recording(merge))
        return;
    merge->now_ms = at_ms;
    merge->handler(merge->context, &gap);
}

static void end_source(struct merge *merge, size_t index)
{
    struct source *source = &merge->sources[index];
    enum kf_source_end how = source->recorder->ends_in_gap ? KF_ENDS_IN_GAP
                             : source->has_successor       ? KF_ENDS_IN_RESTART
                                                           : KF_ENDS_WITH_CLIENTS;
    source->ended_ms = merge->now_ms;
    if (others_go_on(merge, source, true))
        kf_renumbering_end_source(&merge->renumbering, index, how, merge->now_ms, merge->handler,
                                  merge->context);
}

static void pass_on(struct merge *merge, size_t index)
{
    struct source *source = &merge->sources[index];
    struct kf_event *event = &source->event;
    if (!source->has_begun)
        mark_gap_before(merge, index);
    source->has_begun = true;
    /* An event that had to wait shows that its recorder's clock is behind. */
    if (event->type != KF_EVENT_TYPES)
        merge->offsets_ms[index] = KF_MAX(merge->offsets_ms[index], merge->now_ms - event->at_ms);
    if (event->type != KF_EVENT_TYPES && is_of_the_whole(merge, source)) {
        struct kf_renaming renaming = {index, source->origin, merge->offsets_ms[index]};
        if (kf_renumber(&merge->renumbering, &renaming, event,
                        &source->recorder->reader.line.arena)) {
            merge->now_ms = event->at_ms;
            merge->handler(merge->context, event);
        }
    }
    for (; source->next_role < source->roles.count &&
           source->roles.items[source->next_role].number == source->recorder->number;
         source->next_role++) {
        const struct role *role = &source->roles.items[source->next_role];
        role->barrier->causes_passed += role->is_cause;
    }
    source->is_over = !kf_recorder_next(source->recorder, event);
    if (source->is_over)
        end_source(merge, index);
}

static bool interleave(kf_recorders *recorders, kf_event_handler *handler, void *context,
                       struct kf_error *error)
{
    struct merge merge = {kf_alloc(recorders->count * sizeof *merge.sources),
                          kf_alloc(recorders->count * sizeof *merge.offsets_ms), recorders->count,
                          .handler = handler, .context = context};
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < merge.count; i++) {
        merge.sources[i].recorder = &recorders->items[i];
        is_sound = scan(&merge, i, error);
    }
    is_sound = is_sound && check_run_identity(&merge, error);
    if (is_sound) {
        kf_causal_order_align(&merge.causal_order, merge.offsets_ms, merge.count);
        cast_roles(&merge);
        for (size_t i = 0; i < merge.count; i++) {
            merge.sources[i].origin = origin_of(&merge, i);
            merge.sources[i].is_over =
                !kf_recorder_next(&recorders->items[i], &merge.sources[i].event);
        }
        for (size_t next; (next = choose_next(&merge)) < merge.count;)
            pass_on(&merge, next);
    }
    for (size_t i = 0; i < merge.count; i++) {
        kf_run_identity_free(&merge.sources[i].run_identity);
        free(merge.sources[i].roles.items);
    }
    kf_causal_order_free(&merge.causal_order);
    kf_renumbering_free(&merge.renumbering);
    free(merge.sources);
    free(merge.offsets_ms);
    return is_sound;
}

enum kf_reading kf_merge_recordings(char *const *paths, size_t count, kf_event_handler *handler,
                                    void *context, struct kf_error *error)
{
    kf_recorders recorders = {0};
    bool is_read = kf_recorders_gather(&recorders, paths, count, error) &&
                   (recorders.count == 1 || interleave(&recorders, handler, context, error));
    for (struct kf_event event;
         is_read && recorders.count == 1 && kf_recorder_next(recorders.items, &event);)
        handler(context, &event);
    enum kf_reading result = is_read ? KF_READ_WHOLE : KF_READ_FAILED;
    for (size_t i = 0; i < recorders.count; i++) {
        if (recorders.items[i].result > result) {
            result = recorders.items[i].result;
            *error = recorders.items[i].trouble;
        }
    }
    kf_recorders_free(&recorders);
    return result;
}
