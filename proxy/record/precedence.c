#include "record/precedence.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "wire/places.h"
#include "wire/uuid.h"

enum { LARGEST_SKEW_MS = 5 * 60 * 1000, EPOCH_TO_LEAVE = -1 };

/* One member's time with one partition, where the broker assigns. A zeroed spot is none. */
struct holding {
    const struct seat *seat;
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
struct seat {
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

static struct kf_barrier *barrier(struct kf_precedence *precedence, const char *kind,
                                  int64_t generation, const char *group)
{
    size_t count = precedence->barriers_by_name.count;
    struct kf_barrier *found = entry(&precedence->barriers_by_name, sizeof *found,
                                     "%s %" PRId64 " %s", kind, generation, group);
    if (precedence->barriers_by_name.count > count)
        KF_PUSH(&precedence->barriers, found);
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

static void order(struct kf_precedence *precedence, struct kf_spot cause, struct kf_spot effect)
{
    if (!cause.number || !effect.number || cause.track == effect.track)
        return;
    struct kf_barrier *pair = barrier(precedence, "pair", (int64_t)precedence->barriers.count, "");
    add_cause(pair, cause);
    add_effect(pair, effect);
}

/* A call that the coordinator has accepted. */
struct turn {
    struct kf_precedence *precedence;
    const char *group;
    struct seat *seat;
    const struct kf_value *request, *response;
    struct kf_spot forwarded, answered;
};

static void hear_join(const struct turn *turn)
{
    int64_t generation = kf_get_number(turn->response, "GenerationId");
    /* These are let into a generation that has begun. */
    bool comes_late = generation == turn->seat->generation ||
                      (kf_get_text(turn->request, "GroupInstanceId") &&
                       !kf_nonempty(kf_get_text(turn->request, "MemberId")));
    turn->seat->generation = generation;
    if (comes_late || !kf_nonempty(kf_get_text(turn->response, "Leader")))
        return;
    struct kf_barrier *start = barrier(turn->precedence, "join", generation, turn->group);
    start->is_simultaneous = true;
    add_cause(start, turn->forwarded);
    add_effect(start, turn->answered);
}

static void hear_sync(const struct turn *turn)
{
    struct kf_barrier *decision = barrier(
        turn->precedence, "sync", kf_get_number(turn->request, "GenerationId"), turn->group);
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
                entry(&turn->precedence->partitions, sizeof *each, "%" PRIx64 " %" PRId64 " %s", id,
                      number->number, turn->group);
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
    struct seat *seat = turn->seat;
    int64_t epoch = kf_get_number(turn->response, "MemberEpoch");
    if (lists(&seat->held, partition))
        return;
    KF_PUSH(&seat->held, partition);
    /* It had joined before the assignment of that epoch was made. */
    if (!seat->first_epoch && seat->join.number)
        add_cause(barrier(turn->precedence, "epoch", epoch, turn->group), seat->join);
    if (!seat->first_epoch)
        seat->first_epoch = epoch;
    KF_PUSH(&partition->all,
            (struct holding){seat, epoch, turn->answered,
                             .join = epoch == seat->first_epoch ? seat->join : (struct kf_spot){0},
                             .grant_brought_epoch = epoch != seat->generation});
}

static struct holding *holding_of(const struct holdings *partition, const struct seat *seat)
{
    size_t i = partition->all.count;
    while (partition->all.items[--i].seat != seat)
        continue;
    return &partition->all.items[i];
}

static void hear_reconciliation(const struct turn *turn)
{
    struct seat *seat = turn->seat;
    int64_t asked = kf_get_number(turn->request, "MemberEpoch");
    int64_t epoch = kf_get_number(turn->response, "MemberEpoch");
    const struct kf_value *owned = kf_get(turn->request, "TopicPartitions");
    const struct kf_value *assigned =
        kf_get(kf_get(turn->response, "Assignment"), "TopicPartitions");
    partition_list kept = partitions_in(turn, owned);
    /* Only a consumer group's partitions have one holder at a time. */
    partition_list given = partitions_in(turn, owned ? assigned : NULL);
    if (asked == 0) {
        seat->join = turn->forwarded;
        seat->held.count = 0;
        seat->first_epoch = 0;
    }
    for (size_t i = seat->held.count; i-- > 0;) {
        struct holdings *partition = seat->held.items[i];
        struct holding *holding = holding_of(partition, seat);
        bool gives_up =
            holding->revocation.number && owned && !owned->is_null && !lists(&kept, partition);
        if (asked == EPOCH_TO_LEAVE || gives_up) {
            holding->release = turn->forwarded;
            holding->release_was_leave = !gives_up;
            KF_SWAP_REMOVE(&seat->held, i);
        } else if (assigned && !holding->revocation.number && !lists(&given, partition)) {
            holding->revocation = turn->answered;
        }
    }
    for (size_t i = 0; asked >= 0 && i < given.count; i++)
        grant(turn, given.items[i]);
    free(kept.items);
    free(given.items);
    if (asked >= 0 && epoch != seat->generation)
        add_effect(barrier(turn->precedence, "epoch", epoch, turn->group), turn->answered);
    seat->generation = epoch;
}

void kf_precedence_hear(struct kf_precedence *precedence, struct kf_spot spot,
                        const struct kf_event *event)
{
    const struct kf_call_event *call = &event->call;
    const struct kf_message *request = call->messages[KF_FORWARDED];
    const struct kf_message *response = call->messages[KF_ANSWERED];
    const char *group = request ? kf_request_group(request, 0) : NULL;
    if (!group || !kf_api_is(request->api, KF_COORDINATES))
        return;
    const int64_t key[] = {(int64_t)spot.track, event->connection, call->correlation_id};
    const struct kf_bytes key_bytes = {(const uint8_t *)key, sizeof key};
    struct kf_spot *open = kf_map_get(&precedence->open_calls, key_bytes);
    struct turn turn = {precedence, group, .forwarded = open ? *open : spot, .answered = spot};
    if (!open)
        turn.forwarded.at_ms = call->stage_ms[KF_FORWARDED];
    if (!open && kf_call_shows(call, KF_FORWARDED) && !call->stage_ms[KF_ANSWERED]) {
        kf_map_put(&precedence->open_calls, key_bytes, open = kf_alloc(sizeof *open));
        *open = turn.forwarded;
    }
    if (!kf_call_shows(call, KF_ANSWERED))
        return;
    kf_map_remove(&precedence->open_calls, key_bytes);
    free(open);
    const char *id = kf_nonempty(kf_get_text(&response->root, "MemberId"));
    id = id ? id
            : kf_request_member_id(call->messages[KF_RECEIVED] ? call->messages[KF_RECEIVED]
                                                               : request);
    if (!id || kf_message_error(response))
        return;
    turn.seat = entry(&precedence->seats, sizeof *turn.seat, "%s %s", id, group);
    turn.request = &request->root;
    turn.response = &response->root;
    int api = request->api->key;
    if (api == KF_API_JOIN_GROUP)
        hear_join(&turn);
    else if (api == KF_API_SYNC_GROUP)
        hear_sync(&turn);
    else if (api == KF_API_LEAVE_GROUP && turn.seat->generation > 0)
        add_cause(barrier(precedence, "join", turn.seat->generation + 1, group), turn.forwarded);
    else if (kf_api_is(request->api, KF_BEATS) && api != KF_API_HEARTBEAT)
        hear_reconciliation(&turn);
}

static int compare_holdings(const void *left, const void *right)
{
    return kf_compare(((const struct holding *)left)->epoch,
                      ((const struct holding *)right)->epoch);
}

static void order_handovers(void *context, void *value)
{
    struct kf_precedence *precedence = context;
    struct holdings *partition = value;
    if (partition->all.count)
        qsort(partition->all.items, partition->all.count, sizeof *partition->all.items,
              compare_holdings);
    for (size_t i = 1; i < partition->all.count; i++) {
        const struct holding *from = &partition->all.items[i - 1];
        const struct holding *to = &partition->all.items[i];
        if (from->epoch == to->epoch || !from->release.number)
            continue;
        order(precedence, from->release, to->grant);
        if (from->release_was_leave && !from->revocation.number && to->grant_brought_epoch)
            add_cause(barrier(precedence, "epoch", to->epoch, partition->group), from->release);
        order(precedence, to->join, from->revocation);
    }
}

/* By how much the earliest effect precedes the latest cause, which `latest_ms` is set to. */
static int64_t contradiction_ms(const struct kf_barrier *each, const int64_t *offsets_ms,
                                int64_t *latest_ms)
{
    int64_t most_ms = 0;
    *latest_ms = 0;
    for (size_t i = 0; i < each->causes.count; i++)
        *latest_ms = KF_MAX(*latest_ms,
                            each->causes.items[i].at_ms + offsets_ms[each->causes.items[i].track]);
    for (size_t i = 0; i < each->effects.count; i++)
        most_ms = KF_MAX(most_ms, *latest_ms - each->effects.items[i].at_ms -
                                      offsets_ms[each->effects.items[i].track]);
    return most_ms;
}

static int compare_numbers(const void *left, const void *right)
{
    return kf_compare(*(const int64_t *)left, *(const int64_t *)right);
}

/* The median of how far its answers were from those that aligned tracks got at the same moment. */
static bool estimate(const struct kf_precedence *precedence, size_t track, const bool *is_aligned,
                     int64_t *offsets_ms)
{
    KF_VEC(int64_t) gaps = {0};
    for (size_t b = 0; b < precedence->barriers.count; b++) {
        const struct kf_barrier *each = precedence->barriers.items[b];
        int64_t own_ms = INT64_MAX;
        int64_t others_ms = INT64_MAX;
        for (size_t i = 0; each->is_simultaneous && i < each->effects.count; i++) {
            const struct kf_spot *spot = &each->effects.items[i];
            if (spot->track == track)
                own_ms = KF_MIN(own_ms, spot->at_ms);
            else if (is_aligned[spot->track])
                others_ms = KF_MIN(others_ms, spot->at_ms + offsets_ms[spot->track]);
        }
        if (own_ms != INT64_MAX && others_ms != INT64_MAX)
            KF_PUSH(&gaps, others_ms - own_ms);
    }
    if (gaps.count) {
        qsort(gaps.items, gaps.count, sizeof *gaps.items, compare_numbers);
        offsets_ms[track] = gaps.items[gaps.count / 2];
    }
    free(gaps.items);
    return gaps.count;
}

static void estimate_all(const struct kf_precedence *precedence, int64_t *offsets_ms, size_t tracks)
{
    bool *is_aligned = kf_alloc(tracks * sizeof *is_aligned);
    for (size_t root = 0; root < tracks; root++) {
        bool has_grown = !is_aligned[root];
        is_aligned[root] = true;
        while (has_grown) {
            has_grown = false;
            for (size_t track = root + 1; track < tracks; track++)
                if (!is_aligned[track] && estimate(precedence, track, is_aligned, offsets_ms))
                    has_grown = is_aligned[track] = true;
        }
    }
    free(is_aligned);
}

/* Sets clocks forward by as little as puts effects after causes. Returns whether it set any. */
static bool relax(const struct kf_precedence *precedence, int64_t *offsets_ms)
{
    bool has_changed = false;
    for (size_t b = 0; b < precedence->barriers.count; b++) {
        const struct kf_barrier *each = precedence->barriers.items[b];
        int64_t latest_ms;
        if (!contradiction_ms(each, offsets_ms, &latest_ms))
            continue;
        has_changed = true;
        for (size_t i = 0; i < each->effects.count; i++) {
            const struct kf_spot *spot = &each->effects.items[i];
            offsets_ms[spot->track] = KF_MAX(offsets_ms[spot->track], latest_ms - spot->at_ms);
        }
    }
    return has_changed;
}

void kf_precedence_align(struct kf_precedence *precedence, int64_t *offsets_ms, size_t tracks)
{
    kf_map_visit(&precedence->partitions, order_handovers, precedence);
    estimate_all(precedence, offsets_ms, tracks);
    for (size_t b = 0; b < precedence->barriers.count; b++) {
        struct kf_barrier *each = precedence->barriers.items[b];
        int64_t latest_ms;
        if (contradiction_ms(each, offsets_ms, &latest_ms) > LARGEST_SKEW_MS)
            each->causes.count = each->effects.count = 0;
    }
    /* Clocks that drift fit no one offset. The merge then corrects them as it goes. */
    int64_t *relaxed = kf_alloc(tracks * sizeof *relaxed);
    memcpy(relaxed, offsets_ms, tracks * sizeof *relaxed);
    for (size_t round = 0; round <= tracks; round++) {
        if (!relax(precedence, relaxed)) {
            memcpy(offsets_ms, relaxed, tracks * sizeof *relaxed);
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

static void free_seat(void *value)
{
    free(((struct seat *)value)->held.items);
    free(value);
}

static void free_holdings(void *value)
{
    struct holdings *partition = value;
    free(partition->all.items);
    free(partition->group);
    free(partition);
}

void kf_precedence_free(struct kf_precedence *precedence)
{
    free(precedence->barriers.items);
    kf_map_free(&precedence->barriers_by_name, free_barrier);
    kf_map_free(&precedence->open_calls, free);
    kf_map_free(&precedence->seats, free_seat);
    kf_map_free(&precedence->partitions, free_holdings);
}
