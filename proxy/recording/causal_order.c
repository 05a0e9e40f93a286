#include "recording/causal_order.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "wire/places.h"
#include "wire/uuid.h"

enum { LARGEST_SKEW_MS = 5 * 60 * 1000, EPOCH_TO_LEAVE = -1 };

/* One member's time with one partition, where the broker assigns. A zeroed spot is none. */
struct holding {
    const struct registration *registration;
    int64_t epoch;
    struct kf_spot grant, revocation, release;
    struct kf_spot join; /* of the member, if the partition is among its first */
    bool grant_brought_epoch, release_was_leave;
};
struct holdings {
    char *group;
    KF_VEC(struct holding) all;
};
typedef KF_VEC(struct holdings *) partition_list;

/* One member id. */
struct registration {
    struct kf_spot join;
    int64_t generation;  /* or epoch: the last that it was given */
    int64_t first_epoch; /* in which it was granted a partition, or 0 */
    partition_list held;
};

KF_PRINTF(3) static void *entry(struct kf_map *map, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *key = kf_vformat(format, arguments);
    va_end(arguments);
    void *found = kf_map_get(map, kf_text_key(key));
    if (!found)
        kf_map_put(map, kf_text_key(key), found = kf_alloc(size));
    free(key);
    return found;
}

static struct kf_barrier *barrier(struct kf_causal_order *causal_order, const char *kind,
                                  int64_t generation, const char *group)
{
    size_t count = causal_order->barriers_by_name.count;
    struct kf_barrier *found = entry(&causal_order->barriers_by_name, sizeof *found,
                                     "%s %" PRId64 " %s", kind, generation, group);
    if (causal_order->barriers_by_name.count > count)
        KF_PUSH(&causal_order->barriers, found);
    return found;
}

static void add_cause(struct kf_barrier *to, struct kf_spot spot)
{
    KF_PUSH(&to->causes, spot);
}

static void add_effect(struct kf_barrier *to, struct kf_spot spot)
{
    KF_PUSH(&to->effects, spot);
}

static void order(struct kf_causal_order *causal_order, struct kf_spot cause, struct kf_spot effect)
{
    if (!cause.number || !effect.number || cause.recorder == effect.recorder)
        return;
    struct kf_barrier *pair =
        barrier(causal_order, "pair", (int64_t)causal_order->barriers.count, "");
    add_cause(pair, cause);
    add_effect(pair, effect);
}

/* A call that the coordinator has accepted. */
struct turn {
    struct kf_causal_order *causal_order;
    const char *group;
    struct registration *registration;
    const struct kf_value *request, *response;
    struct kf_spot forwarded, answered;
};

static void on_join(const struct turn *turn)
{
    int64_t generation = kf_get_number(turn->response, "GenerationId");
    /* These are let into a generation that has begun. */
    bool comes_late = generation == turn->registration->generation ||
                      (kf_get_text(turn->request, "GroupInstanceId") &&
                       !kf_nonempty(kf_get_text(turn->request, "MemberId")));
    turn->registration->generation = generation;
    if (comes_late || !kf_nonempty(kf_get_text(turn->response, "Leader")))
        return;
    struct kf_barrier *start = barrier(turn->causal_order, "join", generation, turn->group);
    start->is_simultaneous = true;
    add_cause(start, turn->forwarded);
    add_effect(start, turn->answered);
}

static void on_sync(const struct turn *turn)
{
    struct kf_barrier *decision = barrier(
        turn->causal_order, "sync", kf_get_number(turn->request, "GenerationId"), turn->group);
    if (!kf_length(kf_get(turn->request, "Assignments")))
        add_effect(decision, turn->answered);
    else if (!decision->causes.count)
        add_cause(decision, turn->forwarded);
}

/* The caller frees its items. */
static partition_list partitions_in(const struct turn *turn, const struct kf_value *topics)
{
    partition_list list = {0};
    KF_EACH (topic, topics) {
        const struct kf_value *numbers = kf_get(topic, "Partitions");
        uint64_t id = kf_hash((struct kf_bytes){kf_get(topic, "TopicId")->bytes, KF_UUID_SIZE});
        KF_EACH (number, numbers) {
            struct holdings *each =
                entry(&turn->causal_order->partitions, sizeof *each, "%" PRIx64 " %" PRId64 " %s",
                      id, number->number, turn->group);
            if (!each->group)
                each->group = kf_strdup(turn->group);
            KF_PUSH(&list, each);
        }
    }
    return list;
}

static bool lists(const partition_list *list, const struct holdings *partition)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == partition)
            return true;
    return false;
}

static void grant(const struct turn *turn, struct holdings *partition)
{
    struct registration *registration = turn->registration;
    int64_t epoch = kf_get_number(turn->response, "MemberEpoch");
    if (lists(&registration->held, partition))
        return;
    KF_PUSH(&registration->held, partition);
    /* It had joined before the assignment of that epoch was made. */
    if (!registration->first_epoch && registration->join.number)
        add_cause(barrier(turn->causal_order, "epoch", epoch, turn->group), registration->join);
    if (!registration->first_epoch)
        registration->first_epoch = epoch;
    KF_PUSH(&partition->all,
            (struct holding){registration, epoch, turn->answered,
                             .join = epoch == registration->first_epoch ? registration->join
                                                                        : (struct kf_spot){0},
                             .grant_brought_epoch = epoch != registration->generation});
}

static struct holding *holding_of(const struct holdings *partition,
                                  const struct registration *registration)
{
    size_t i = partition->all.count;
    while (partition->all.items[--i].registration != registration)
        continue;
    return &partition->all.items[i];
}

static void on_reconciliation(const struct turn *turn)
{
    struct registration *registration = turn->registration;
    int64_t asked = kf_get_number(turn->request, "MemberEpoch");
    int64_t epoch = kf_get_number(turn->response, "MemberEpoch");
    const struct kf_value *owned = kf_get(turn->request, "TopicPartitions");
    const struct kf_value *assigned =
        kf_get(kf_get(turn->response, "Assignment"), "TopicPartitions");
    partition_list kept = partitions_in(turn, owned);
    /* Only a consumer group's partitions have one holder at a time. */
    partition_list given = partitions_in(turn, owned ? assigned : NULL);
    if (asked == 0) {
        registration->join = turn->forwarded;
        registration->held.count = 0;
        registration->first_epoch = 0;
    }
    for (size_t i = registration->held.count; i-- > 0;) {
        struct holdings *partition = registration->held.items[i];
        struct holding *holding = holding_of(partition, registration);
        bool gives_up =
            holding->revocation.number && owned && !owned->is_null && !lists(&kept, partition);
        if (asked == EPOCH_TO_LEAVE || gives_up) {
            holding->release = turn->forwarded;
            holding->release_was_leave = !gives_up;
            KF_SWAP_REMOVE(&registration->held, i);
        } else if (assigned && !holding->revocation.number && !lists(&given, partition)) {
            holding->revocation = turn->answered;
        }
    }
    for (size_t i = 0; asked >= 0 && i < given.count; i++)
        grant(turn, given.items[i]);
    free(kept.items);
    free(given.items);
    if (asked >= 0 && epoch != registration->generation)
        add_effect(barrier(turn->causal_order, "epoch", epoch, turn->group), turn->answered);
    registration->generation = epoch;
}

void kf_causal_order_on_event(struct kf_causal_order *causal_order, struct kf_spot spot,
                              const struct kf_event *event)
{
    const struct kf_call_event *call = &event->call;
    const struct kf_message *request = call->messages[KF_FORWARDED];
    const struct kf_message *response = call->messages[KF_ANSWERED];
    const char *group = request ? kf_request_group(request, 0) : NULL;
    if (!group || !kf_api_is(request->api, KF_COORDINATES))
        return;
    const int64_t key[] = {(int64_t)spot.recorder, event->connection, call->correlation_id};
    const struct kf_bytes key_bytes = {(const uint8_t *)key, sizeof key};
    struct kf_spot *open = kf_map_get(&causal_order->open_calls, key_bytes);
    struct turn turn = {causal_order, group, .forwarded = open ? *open : spot, .answered = spot};
    if (!open)
        turn.forwarded.at_ms = call->stage_ms[KF_FORWARDED];
    if (!open && kf_call_shows(call, KF_FORWARDED) && !call->stage_ms[KF_ANSWERED]) {
        kf_map_put(&causal_order->open_calls, key_bytes, open = kf_alloc(sizeof *open));
        *open = turn.forwarded;
    }
    if (!kf_call_shows(call, KF_ANSWERED))
        return;
    kf_map_remove(&causal_order->open_calls, key_bytes);
    free(open);
    const char *id = kf_nonempty(kf_text(kf_get(&response->root, "MemberId")));
    id = id ? id
            : kf_request_member_id(call->messages[KF_RECEIVED] ? call->messages[KF_RECEIVED]
                                                               : request);
    if (!id || kf_message_error(response))
        return;
    turn.registration =
        entry(&causal_order->registrations, sizeof *turn.registration, "%s %s", id, group);
    turn.request = &request->root;
    turn.response = &response->root;
    int api = request->api->key;
    if (api == KF_API_JOIN_GROUP)
        on_join(&turn);
    else if (api == KF_API_SYNC_GROUP)
        on_sync(&turn);
    else if (api == KF_API_LEAVE_GROUP && turn.registration->generation > 0)
        add_cause(barrier(causal_order, "join", turn.registration->generation + 1, group),
                  turn.forwarded);
    else if (kf_api_is(request->api, KF_HEARTBEATS) && api != KF_API_HEARTBEAT)
        on_reconciliation(&turn);
}

static int compare_holdings(const void *left, const void *right)
{
    return kf_compare(((const struct holding *)left)->epoch,
                      ((const struct holding *)right)->epoch);
}

static void order_reassignments(void *context, void *value)
{
    struct kf_causal_order *causal_order = context;
    struct holdings *partition = value;
    if (partition->all.count)
        qsort(partition->all.items, partition->all.count, sizeof *partition->all.items,
              compare_holdings);
    for (size_t i = 1; i < partition->all.count; i++) {
        const struct holding *from = &partition->all.items[i - 1];
        const struct holding *to = &partition->all.items[i];
        if (from->epoch == to->epoch || !from->release.number)
            continue;
        order(causal_order, from->release, to->grant);
        if (from->release_was_leave && !from->revocation.number && to->grant_brought_epoch)
            add_cause(barrier(causal_order, "epoch", to->epoch, partition->group), from->release);
        order(causal_order, to->join, from->revocation);
    }
}

/* By how much the earliest effect precedes the latest cause, which `latest_ms` is set to. */
static int64_t contradiction_ms(const struct kf_barrier *each, const int64_t *offsets_ms,
                                int64_t *latest_ms)
{
    int64_t most_ms = 0;
    *latest_ms = 0;
    for (size_t i = 0; i < each->causes.count; i++)
        *latest_ms = KF_MAX(*latest_ms, each->causes.items[i].at_ms +
                                            offsets_ms[each->causes.items[i].recorder]);
    for (size_t i = 0; i < each->effects.count; i++)
        most_ms = KF_MAX(most_ms, *latest_ms - each->effects.items[i].at_ms -
                                      offsets_ms[each->effects.items[i].recorder]);
    return most_ms;
}

static int compare_numbers(const void *left, const void *right)
{
    return kf_compare(*(const int64_t *)left, *(const int64_t *)right);
}

/* The median of how far its answers were from those that aligned tracks got at the same moment. */
static bool estimate(const struct kf_causal_order *causal_order, size_t recorder,
                     const bool *is_aligned, int64_t *offsets_ms)
{
    KF_VEC(int64_t) gaps = {0};
    for (size_t b = 0; b < causal_order->barriers.count; b++) {
        const struct kf_barrier *each = causal_order->barriers.items[b];
        int64_t own_ms = INT64_MAX;
        int64_t others_ms = INT64_MAX;
        for (size_t i = 0; each->is_simultaneous && i < each->effects.count; i++) {
            const struct kf_spot *spot = &each->effects.items[i];
            if (spot->recorder == recorder)
                own_ms = KF_MIN(own_ms, spot->at_ms);
            else if (is_aligned[spot->recorder])
                others_ms = KF_MIN(others_ms, spot->at_ms + offsets_ms[spot->recorder]);
        }
        if (own_ms != INT64_MAX && others_ms != INT64_MAX)
            KF_PUSH(&gaps, others_ms - own_ms);
    }
    if (gaps.count) {
        qsort(gaps.items, gaps.count, sizeof *gaps.items, compare_numbers);
        offsets_ms[recorder] = gaps.items[gaps.count / 2];
    }
    free(gaps.items);
    return gaps.count;
}

static void estimate_all(const struct kf_causal_order *causal_order, int64_t *offsets_ms,
                         size_t recorders)
{
    bool *is_aligned = kf_alloc(recorders * sizeof *is_aligned);
    for (size_t root = 0; root < recorders; root++) {
        bool has_grown = !is_aligned[root];
        is_aligned[root] = true;
        while (has_grown) {
            has_grown = false;
            for (size_t recorder = root + 1; recorder < recorders; recorder++)
                if (!is_aligned[recorder] &&
                    estimate(causal_order, recorder, is_aligned, offsets_ms))
                    has_grown = is_aligned[recorder] = true;
        }
    }
    free(is_aligned);
}

/* Sets clocks forward by as little as puts effects after causes. Returns whether it set any. */
static bool relax(const struct kf_causal_order *causal_order, int64_t *offsets_ms)
{
    bool has_changed = false;
    for (size_t b = 0; b < causal_order->barriers.count; b++) {
        const struct kf_barrier *each = causal_order->barriers.items[b];
        int64_t latest_ms;
        if (!contradiction_ms(each, offsets_ms, &latest_ms))
            continue;
        has_changed = true;
        for (size_t i = 0; i < each->effects.count; i++) {
            const struct kf_spot *spot = &each->effects.items[i];
            offsets_ms[spot->recorder] =
                KF_MAX(offsets_ms[spot->recorder], latest_ms - spot->at_ms);
        }
    }
    return has_changed;
}

void kf_causal_order_align(struct kf_causal_order *causal_order, int64_t *offsets_ms,
                           size_t recorders)
{
    kf_map_visit(&causal_order->partitions, order_reassignments, causal_order);
    estimate_all(causal_order, offsets_ms, recorders);
    for (size_t b = 0; b < causal_order->barriers.count; b++) {
        struct kf_barrier *each = causal_order->barriers.items[b];
        int64_t latest_ms;
        if (contradiction_ms(each, offsets_ms, &latest_ms) > LARGEST_SKEW_MS)
            each->causes.count = each->effects.count = 0;
    }
    /* Clocks that drift fit no one offset. The merge then corrects them as it goes. */
    int64_t *relaxed = kf_alloc(recorders * sizeof *relaxed);
    memcpy(relaxed, offsets_ms, recorders * sizeof *relaxed);
    for (size_t round = 0; round <= recorders; round++) {
        if (!relax(causal_order, relaxed)) {
            memcpy(offsets_ms, relaxed, recorders * sizeof *relaxed);
            break;
        }
    }
    free(relaxed);
}

static void free_barrier(void *value)
{
    struct kf_barrier *each = value;
    free(each->causes.items);
    free(each->effects.items);
    free(each);
}

static void free_registration(void *value)
{
    free(((struct registration *)value)->held.items);
    free(value);
}

static void free_holdings(void *value)
{
    struct holdings *partition = value;
    free(partition->all.items);
    free(partition->group);
    free(partition);
}

void kf_causal_order_free(struct kf_causal_order *causal_order)
{
    free(causal_order->barriers.items);
    kf_map_free(&causal_order->barriers_by_name, free_barrier);
    kf_map_free(&causal_order->open_calls, free);
    kf_map_free(&causal_order->registrations, free_registration);
    kf_map_free(&causal_order->partitions, free_holdings);
}
