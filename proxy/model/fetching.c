#include "model/fetching.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/client_state.h"
#include "model/cluster.h"
#include "model/ownership.h"
#include "model/pause.h"
#include "model/readers.h"

/* From OFFSET_OUT_OF_RANGE to the fetch at the new offset. */
enum { RESET_MS = 2000 };

/* One connection's fetching at one time. */
struct reader {
    const struct kf_known_connection *connection;
    const struct kf_member *sole; /* its client's one member, or NULL */
    struct kf_event_ref event_ref;
    bool is_exact; /* the offsets are those of one request, and not the latest of several */
    enum kf_served served;
};

static enum kf_served locality_of(const struct kf_model *model,
                                  const struct kf_known_connection *connection,
                                  const struct kf_member *sole)
{
    const char *own = connection->rack || !sole ? connection->rack : sole->rack;
    const char *brokers = own ? kf_cluster_rack(model, connection->broker) : NULL;
    if (!brokers)
        return KF_SERVED_UNKNOWN;
    return strcmp(own, brokers) == 0 ? KF_SERVED_LOCALLY : KF_SERVED_REMOTELY;
}

static struct reader reader_of(const struct kf_model *model,
                               const struct kf_known_connection *connection, int64_t at_ms,
                               bool is_exact)
{
    const struct kf_member *sole = kf_client_sole_member(connection->client);
    bool shares = sole && sole->group->protocol == KF_PROTOCOL_SHARE;
    struct kf_event_ref event_ref = {model->now.number, at_ms, connection->id,
                                     kf_apis[shares ? KF_API_SHARE_FETCH : KF_API_FETCH].name};
    return (struct reader){connection, sole, event_ref, is_exact,
                           locality_of(model, connection, sole)};
}

/* Returns the reassignment that awaited this fetch, or NULL. */
static struct kf_reassignment *complete_reassignment(const struct reader *reader,
                                                     struct kf_partition *partition,
                                                     const struct kf_ownership *ownership)
{
    struct kf_reassignment *reassignment = kf_partition_reassignment(partition);
    if (!reassignment || !reassignment->awaits_fetch || reassignment->to != ownership->member)
        return NULL;
    reassignment->awaits_fetch = false;
    reassignment->inferred |= reader->sole != ownership->member;
    reassignment->resumed_ms = reader->event_ref.at_ms;
    if (ownership->first_offset >= 0 && partition->position >= 0 && !partition->was_deleted)
        reassignment->reread =
            kf_saturated_sum(KF_MAX(reassignment->reread, 0),
                             KF_MAX(partition->position - ownership->first_offset, 0));
    return reassignment;
}

/* Whether the last owner to begin it had records to handle, and went without getting past them. */
static bool starter_was_lost(const struct kf_partition *partition)
{
    const struct kf_restarts *restarts = &partition->restarts;
    const struct kf_member *starter = restarts->member;
    const struct kf_client *client = starter->client;
    bool had_records = partition->end >= 0 ? partition->end > restarts->offset
                                           : client && client->records_ms >= restarts->last.at_ms;
    bool has_crashed = client && client->has_ended && !starter->faults.is_told_to_end &&
                       partition->committed == restarts->offset &&
                       starter->client_state.committed_ms < restarts->last.at_ms &&
                       kf_member_faulted_ms(starter) < restarts->last.at_ms;
    return had_records && (starter->losses.last.at_ms >= restarts->last.at_ms || has_crashed);
}

static void begin_reading(const struct reader *reader, struct kf_partition *partition,
                          struct kf_ownership *ownership, const struct kf_fetch_position *place)
{
    struct kf_restarts *restarts = &partition->restarts;
    ownership->first_fetch_ms = reader->event_ref.at_ms;
    ownership->first_offset = reader->is_exact ? place->offset : KF_UNKNOWN;
    kf_pause_end(partition, ownership, complete_reassignment(reader, partition, ownership),
                 reader->event_ref);
    struct kf_group *group = ownership->member->group;
    if (group->protocol == KF_PROTOCOL_ASSIGN && partition->owner_count == 1 && place->offset >= 0)
        group->reread =
            kf_saturated_sum(group->reread, KF_MAX(partition->position - place->offset, 0));
    if (restarts->member && restarts->offset == place->offset && place->offset >= 0)
        restarts->count += starter_was_lost(partition);
    else
        *restarts = (struct kf_restarts){0, place->offset, .first = reader->event_ref};
    restarts->member = ownership->member;
    restarts->last = reader->event_ref;
    kf_observe(
        (struct kf_observation){KF_OBSERVED_FIRST_FETCH, ownership->member->group,
                                ownership->member, partition, .offset = ownership->first_offset,
                                .from = partition->was_deleted ? KF_UNKNOWN : partition->position,
                                .event = reader->event_ref});
    partition->was_deleted = false;
}

/* A fetch that does not go on from the last is a seek or a reset. */
static void look_for_jump(const struct reader *reader, struct kf_partition *partition,
                          struct kf_ownership *ownership, const struct kf_fetch_position *place)
{
    struct kf_group *group = ownership->member->group;
    bool is_same_source = place->reached >= 0 && ownership->broker == reader->connection->broker;
    int64_t from = KF_MAX(partition->position, is_same_source ? place->reached : KF_UNKNOWN);
    bool goes_back = place->offset < KF_MAX(ownership->offset, is_same_source ? from : KF_UNKNOWN);
    /* On another connection, records may have come that no summary could count. */
    if (!goes_back && !is_same_source)
        from = partition->end >= 0 ? KF_MAX(from, partition->end) : INT64_MAX;
    if (place->offset < 0 || ownership->offset < 0 || (!goes_back && place->offset <= from))
        return;
    if (goes_back)
        ownership->rewound_to = place->offset;
    /* The log is shorter than it was, so what was read and committed is gone. */
    if (goes_back &&
        reader->connection->client->out_of_range_ms > ownership->progress_ms - RESET_MS) {
        partition->committed = KF_UNKNOWN;
        partition->was_deleted = true;
    }
    if (partition->was_deleted) {
        partition->was_deleted = false;
        return;
    }
    group->reread = kf_saturated_sum(group->reread, KF_MAX(from - place->offset, 0));
    kf_observe((struct kf_observation){KF_OBSERVED_JUMP, group, ownership->member, partition,
                                       .offset = place->offset, .from = from,
                                       .event = reader->event_ref});
}

static void note_fetch(const struct reader *reader, struct kf_ownership *ownership)
{
    if (ownership->broker != reader->connection->broker)
        ownership->wrong_broker = (struct kf_wrong_broker){0};
    ownership->fetched_ms = reader->event_ref.at_ms;
    ownership->broker = reader->connection->broker;
    kf_client_state_on_fetch(ownership->member, ownership->is_aware ? NULL : &reader->event_ref,
                             reader->connection->fetch_wait_ms);
}

static void owner_fetched(const struct reader *reader, struct kf_partition *partition,
                          struct kf_ownership *ownership, const struct kf_fetch_position *place)
{
    /* A summary may show a session that still has the partition from an earlier assignment. */
    bool is_first = !ownership->first_fetch_ms;
    if (is_first && (reader->event_ref.at_ms < ownership->since.at_ms || !place->active)) {
        partition->position = KF_MAX(partition->position, place->offset);
        return;
    }
    if (is_first)
        begin_reading(reader, partition, ownership, place);
    else if (reader->is_exact)
        look_for_jump(reader, partition, ownership, place);
    /* A fetch that gets nowhere while records wait is no progress. */
    if (place->active && (place->offset != ownership->offset || place->end <= place->offset))
        kf_pause_end(partition, ownership, NULL, reader->event_ref);
    note_fetch(reader, ownership);
    if (place->offset != ownership->offset)
        ownership->wrong_broker = (struct kf_wrong_broker){0};
    partition->has_advanced |= ownership->offset >= 0 && place->offset > ownership->offset;
    ownership->offset = place->offset;
    partition->position = KF_MAX(place->offset, reader->is_exact ? KF_UNKNOWN : place->reached);
    if (place->active && reader->served)
        partition->served = reader->served;
}

static void former_owner_fetched(const struct reader *reader, struct kf_partition *partition,
                                 struct kf_ownership *ownership,
                                 const struct kf_fetch_position *place)
{
    const struct kf_ownership *successor = kf_partition_ownership(partition, partition->owner);
    struct kf_reassignment *reassignment = kf_partition_reassignment(partition);
    int64_t at_ms = reader->event_ref.at_ms;
    if (!successor || !successor->first_fetch_ms) {
        partition->position = KF_MAX(partition->position, place->offset);
    } else if (reassignment && place->offset >= 0 && reader->sole == ownership->member) {
        int64_t from = KF_MAX(ownership->offset, successor->first_offset);
        if (reassignment->reread >= 0 && from >= 0 && place->offset > from)
            reassignment->reread = kf_saturated_sum(reassignment->reread, place->offset - from);
        if (place->active && at_ms > successor->first_fetch_ms)
            reassignment->overlap_ms =
                (int32_t)KF_MIN(at_ms - successor->first_fetch_ms, INT32_MAX);
    }
    int64_t earlier_offset = ownership->offset;
    ownership->offset = place->offset;
    if (!place->active || !reader->sole || reader->sole != ownership->member)
        return;
    note_fetch(reader, ownership);
    if (ownership->is_aware && at_ms > ownership->since.at_ms)
        kf_observe((struct kf_observation){
            KF_OBSERVED_FETCH_AFTER_RELEASE, ownership->member->group, ownership->member, partition,
            .offset = place->offset, .from = earlier_offset, .event = reader->event_ref});
}

/* The client's ownership that a fetch counts for: one that is held, else the latest. */
static struct kf_ownership *ownership_of(const struct kf_partition *partition,
                                         const struct kf_client *client)
{
    struct kf_ownership *found = NULL;
    for (size_t i = 0; i < partition->ownerships.count; i++) {
        struct kf_ownership *ownership = &partition->ownerships.items[i];
        if (ownership->member->client != client || kf_member_is_cut_off(ownership->member))
            continue;
        if (ownership->owned && !ownership->first_fetch_ms)
            return ownership;
        if (!found || ownership->owned ||
            (!found->owned && ownership->since.at_ms > found->since.at_ms))
            found = ownership;
    }
    return found;
}

/* It gave up a rejoin that began no rebalance, and the coordinator takes its old generation. */
static bool carries_on(const struct kf_partition *partition, const struct kf_ownership *ownership)
{
    const struct kf_member *member = ownership->member;
    const struct kf_client_state *state = &member->client_state;
    const struct kf_rebalance *rebalance = member->group->rebalance;
    return !partition->owner && kf_member_is_in_group(member) &&
           !(rebalance && rebalance->confirmed) && ownership->since.at_ms == state->joined_ms &&
           state->accepted_ms > state->joined_ms && state->assigned_ms < state->joined_ms;
}

static void read_place(struct kf_model *model, const struct reader *reader,
                       const struct kf_fetch_position *place)
{
    const struct kf_client *client = reader->connection->client;
    kf_readers_on_fetch(model, reader->connection, place, reader->event_ref.at_ms);
    for (size_t i = 0; i < client->groups.count; i++) {
        struct kf_partition *partition =
            kf_group_partition(client->groups.items[i], place->topic->name, place->index);
        struct kf_ownership *ownership = partition ? ownership_of(partition, client) : NULL;
        if (ownership && !ownership->owned && place->active && carries_on(partition, ownership)) {
            kf_own_grant(ownership->member, partition, reader->event_ref.at_ms);
            kf_client_state_on_abandoned_join(ownership->member);
        }
        if (ownership && ownership->owned)
            owner_fetched(reader, partition, ownership, place);
        else if (ownership)
            former_owner_fetched(reader, partition, ownership, place);
        /* A summary tells of a killed owner's last fetches only after the kill. */
        else if (partition && partition->owner && partition->owner->client == client)
            partition->position = KF_MAX(partition->position, place->offset);
    }
}

/* What the broker has answered counts even if no fetch follows. */
static void read_extent(const struct kf_client *client, const struct kf_fetch_position *place)
{
    for (size_t i = 0; place->end >= 0 && i < client->groups.count; i++) {
        struct kf_partition *partition =
            kf_group_partition(client->groups.items[i], place->topic->name, place->index);
        const struct kf_ownership *ownership = partition ? ownership_of(partition, client) : NULL;
        const struct kf_ownership *owners =
            partition ? kf_partition_ownership(partition, partition->owner) : NULL;
        /* A killed owner has no ownership that counts, and its last answer is told after the kill.
         */
        bool is_owner =
            owners && (ownership ? ownership == owners : owners->member->client == client);
        if (!is_owner && (!ownership || (owners && owners->first_fetch_ms)))
            continue;
        partition->end = place->end;
        partition->position = KF_MAX(partition->position, place->reached);
    }
}

struct place_key {
    uint64_t topic, index;
};

static struct kf_bytes key_of(struct place_key *key, const struct kf_known_topic *topic,
                              int64_t index)
{
    *key = (struct place_key){(uintptr_t)topic, (uint64_t)index};
    return (struct kf_bytes){(const uint8_t *)key, sizeof *key};
}

/* NULL for a position that names no partition. */
static struct kf_fetch_position *move_to(struct kf_model *model,
                                         struct kf_known_connection *connection,
                                         const struct kf_position *position)
{
    if (!position->topic || position->partition < 0 || position->partition > INT32_MAX)
        return NULL;
    const struct kf_known_topic *topic = kf_cluster_topic(model, position->topic);
    struct place_key words;
    struct kf_bytes key = key_of(&words, topic, position->partition);
    struct kf_fetch_position *place = kf_map_get(&connection->positions_by_key, key);
    if (!place) {
        kf_map_put(&connection->positions_by_key, key, place = kf_alloc(sizeof *place));
        KF_PUSH(&connection->positions, place);
    }
    *place = (struct kf_fetch_position){topic,
                                        (int32_t)position->partition,
                                        KF_MAX(position->offset, KF_UNKNOWN),
                                        position->end,
                                        position->reached,
                                        !position->dropped};
    return place;
}

void kf_fetching_on_fetcher(struct kf_known_connection *connection, const struct kf_event *event)
{
    kf_replace(&connection->rack, event->fetcher.rack);
    connection->fetch_wait_ms = KF_MAX(event->fetcher.wait_ms, 0);
    if (event->fetcher.broker != KF_UNKNOWN)
        connection->broker = event->fetcher.broker;
}

void kf_fetching_on_fetch(struct kf_model *model, struct kf_known_connection *connection,
                          const struct kf_event *event)
{
    if (!connection->client)
        return;
    struct reader reader = reader_of(model, connection, event->at_ms, true);
    const struct kf_position *positions = event->fetch.items;

    for (size_t i = 0; i < event->fetch.count; i++) {
        struct kf_fetch_position *place = move_to(model, connection, &positions[i]);
        if (!place)
            continue;
        read_place(model, &reader, place);
        place->reached = KF_UNKNOWN;
    }
}

static void count_bytes(const struct reader *reader, int64_t bytes)
{
    struct kf_client *client = reader->connection->client;
    if (bytes > 0)
        client->records_ms = reader->event_ref.at_ms;
    for (size_t i = 0; bytes > 0 && i < client->groups.count; i++)
        client->groups.items[i]->has_read = true;
    struct kf_group *group = client->groups.count == 1 ? client->groups.items[0] : NULL;
    if (reader->sole)
        group = reader->sole->group;
    if (!group || !reader->served || bytes <= 0)
        return;
    int64_t *total =
        reader->served == KF_SERVED_LOCALLY ? &group->local_bytes : &group->remote_bytes;
    *total = kf_saturated_sum(*total, bytes);
}

static bool reads_for(const struct kf_known_connection *connection, const struct kf_group *group)
{
    for (size_t i = 0; i < connection->positions.count; i++) {
        const struct kf_fetch_position *place = connection->positions.items[i];
        const struct kf_partition *partition =
            kf_group_partition(group, place->topic->name, place->index);
        if (partition && ownership_of(partition, connection->client))
            return true;
    }
    return false;
}

static void count_work(struct kf_model *model, const struct kf_known_connection *connection,
                       int64_t bytes)
{
    const struct kf_client *client = connection->client;
    if (bytes > 0 && (!client->members.count || kf_reader_of(client)))
        model->ungrouped_bytes = kf_saturated_sum(model->ungrouped_bytes, bytes);
    for (size_t i = 0; bytes > 0 && i < client->groups.count; i++) {
        struct kf_group *group = client->groups.items[i];
        if (reads_for(connection, group))
            group->fetched_bytes = kf_saturated_sum(group->fetched_bytes, bytes);
    }
}

static void forget_dropped(struct kf_known_connection *connection)
{
    size_t kept = 0;
    for (size_t i = 0; i < connection->positions.count; i++) {
        struct kf_fetch_position *place = connection->positions.items[i];
        struct place_key words;
        if (place->active) {
            connection->positions.items[kept++] = place;
        } else {
            kf_map_remove(&connection->positions_by_key,
                          key_of(&words, place->topic, place->index));
            free(place);
        }
    }
    connection->positions.count = kept;
}

void kf_fetching_on_activity(struct kf_model *model, struct kf_known_connection *connection,
                             const struct kf_activity *activity)
{
    if (!connection->client ||
        !(activity->fetches > 0 || activity->fetched_bytes || activity->positions.count))
        return;
    int64_t at_ms = activity->fetch_ms ? activity->fetch_ms : model->now.at_ms;
    struct reader reader = reader_of(model, connection, at_ms, false);
    const struct kf_position *positions = activity->positions.items;

    for (size_t i = 0; i < activity->positions.count; i++) {
        const struct kf_fetch_position *place = move_to(model, connection, &positions[i]);
        if (place && !place->active)
            read_place(model, &reader, place);
        if (place)
            read_extent(connection->client, place);
    }
    forget_dropped(connection);
    for (size_t i = 0; activity->fetches > 0 && i < connection->positions.count; i++)
        read_place(model, &reader, connection->positions.items[i]);
    count_bytes(&reader, activity->fetched_bytes);
    count_work(model, connection, activity->fetched_bytes);
}

struct adoption {
    struct kf_model *model;
    const struct kf_client *client;
};

static void read_standing(void *context, void *value)
{
    const struct adoption *adoption = context;
    const struct kf_known_connection *connection = value;
    if (connection->client != adoption->client)
        return;
    struct reader reader =
        reader_of(adoption->model, connection, adoption->model->now.at_ms, false);
    for (size_t i = 0; i < connection->positions.count; i++)
        read_place(adoption->model, &reader, connection->positions.items[i]);
}

void kf_fetching_adopt(struct kf_model *model, const struct kf_client *client)
{
    if (client->group_id && client->first_fetch_ms && !client->members.count)
        kf_map_visit(&model->connections, read_standing, &(struct adoption){model, client});
}
