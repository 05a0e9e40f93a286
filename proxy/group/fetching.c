#include "group/fetching.h"

#include <stdlib.h>

#include "base/text.h"
#include "group/cluster.h"

/* One connection's fetching at one time. */
struct reader {
    const struct kf_connection *connection;
    const struct kf_member *sole; /* its client's one member, or NULL */
    struct kf_sighting sighting;
    bool is_exact; /* the offsets are those of one request, and not the latest of several */
    enum kf_served served;
};

static enum kf_served locality_of(const struct kf_model *model,
                                  const struct kf_connection *connection,
                                  const struct kf_member *sole)
{
    const char *own = connection->rack || !sole ? connection->rack : sole->rack;
    const char *brokers = own ? kf_cluster_rack(model, connection->broker) : NULL;
    if (!brokers)
        return KF_SERVED_UNKNOWN;
    return strcmp(own, brokers) == 0 ? KF_SERVED_LOCALLY : KF_SERVED_REMOTELY;
}

static struct reader reader_of(const struct kf_model *model, const struct kf_connection *connection,
                               int64_t at_ms, bool is_exact)
{
    const struct kf_member *sole = kf_client_sole_member(connection->client);
    bool shares = sole && sole->group->protocol == KF_PROTOCOL_SHARE;
    struct kf_sighting sighting = {model->now.number, at_ms, connection->id,
                                   kf_apis[shares ? KF_API_SHARE_FETCH : KF_API_FETCH].name};
    return (struct reader){connection, sole, sighting, is_exact,
                           locality_of(model, connection, sole)};
}

static void end_pause(const struct reader *reader, struct kf_partition *partition,
                      const struct kf_stake *stake)
{
    struct kf_handover *handover = kf_partition_handover(partition);
    if (!handover || !handover->awaits_fetch || handover->to != stake->member)
        return;
    handover->awaits_fetch = false;
    handover->inferred |= reader->sole != stake->member;
    handover->resumed_ms = reader->sighting.at_ms;
    if (handover->paused && partition->paused_since_ms)
        handover->pause_ms += KF_MAX(reader->sighting.at_ms - partition->paused_since_ms, 0);
    if (stake->first_offset >= 0 && partition->position >= 0)
        handover->reread = kf_saturated_sum(KF_MAX(handover->reread, 0),
                                            KF_MAX(partition->position - stake->first_offset, 0));
}

static void note_fetch(const struct reader *reader, struct kf_stake *stake)
{
    struct kf_conduct *conduct = &stake->member->conduct;
    stake->fetched_ms = reader->sighting.at_ms;
    conduct->fetch_wait_ms = KF_MAX(conduct->fetch_wait_ms, reader->connection->fetch_wait_ms);
    if (!stake->knows)
        conduct->fetched = reader->sighting;
}

static void owner_fetched(const struct reader *reader, struct kf_partition *partition,
                          struct kf_stake *stake, const struct kf_reading_place *place)
{
    /* A summary can tell of a session that still had the partition from an earlier tenure. */
    bool is_first = !stake->first_fetch_ms;
    if (is_first && (reader->sighting.at_ms < stake->since.at_ms || !place->active))
        return;
    if (is_first) {
        stake->first_fetch_ms = reader->sighting.at_ms;
        stake->first_offset = reader->is_exact ? place->offset : KF_UNKNOWN;
        end_pause(reader, partition, stake);
        kf_deed_tell((struct kf_deed){KF_DEED_FIRST_FETCH, stake->member->group, stake->member,
                                      .partition = partition, .offset = stake->first_offset,
                                      .earlier = partition->commit});
    }
    note_fetch(reader, stake);
    stake->offset = partition->position = place->offset;
    partition->paused_since_ms = 0;
    if (place->active && reader->served)
        partition->served = reader->served;
}

static void former_owner_fetched(const struct reader *reader, struct kf_partition *partition,
                                 struct kf_stake *stake, const struct kf_reading_place *place)
{
    const struct kf_stake *successor = kf_partition_stake(partition, partition->owner);
    struct kf_handover *handover = kf_partition_handover(partition);
    int64_t at_ms = reader->sighting.at_ms;
    if (!successor || !successor->first_fetch_ms) {
        partition->position = KF_MAX(partition->position, place->offset);
    } else if (handover && place->offset >= 0 && reader->sole == stake->member) {
        int64_t from = KF_MAX(stake->offset, successor->first_offset);
        if (handover->reread >= 0 && from >= 0 && place->offset > from)
            handover->reread = kf_saturated_sum(handover->reread, place->offset - from);
        if (place->active && at_ms > successor->first_fetch_ms)
            handover->overlap_ms = (int32_t)KF_MIN(at_ms - successor->first_fetch_ms, INT32_MAX);
    }
    stake->offset = place->offset;
    if (!place->active || reader->sole != stake->member)
        return;
    note_fetch(reader, stake);
    if (!stake->knows || at_ms <= stake->since.at_ms)
        return;
    stake->member->conduct.strayed_ms = at_ms;
    stake->member->conduct.strayed_for_ms = at_ms - stake->since.at_ms;
    kf_deed_tell((struct kf_deed){KF_DEED_STRAY_FETCH, stake->member->group, stake->member,
                                  .partition = partition, .earlier = stake->since});
}

/* The client's stake that a fetch counts for: one that is held, else the latest. */
static struct kf_stake *stake_of(const struct kf_partition *partition,
                                 const struct kf_client *client)
{
    struct kf_stake *found = NULL;
    for (size_t i = 0; i < partition->stakes.count; i++) {
        struct kf_stake *stake = &partition->stakes.items[i];
        if (stake->member->client != client || stake->member->kill_landed)
            continue;
        if (stake->held && !stake->first_fetch_ms)
            return stake;
        if (!found || stake->held || (!found->held && stake->since.at_ms > found->since.at_ms))
            found = stake;
    }
    return found;
}

static void read_place(const struct reader *reader, const struct kf_reading_place *place)
{
    const struct kf_client *client = reader->connection->client;
    for (size_t i = 0; i < client->groups.count; i++) {
        struct kf_partition *partition =
            kf_group_partition(client->groups.items[i], place->topic->name, place->index);
        struct kf_stake *stake = partition ? stake_of(partition, client) : NULL;
        if (stake && stake->held)
            owner_fetched(reader, partition, stake, place);
        else if (stake)
            former_owner_fetched(reader, partition, stake, place);
        /* A summary tells of a killed owner's last fetches only after the kill. */
        else if (partition && partition->owner && partition->owner->client == client)
            partition->position = KF_MAX(partition->position, place->offset);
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
static struct kf_reading_place *move_to(struct kf_model *model, struct kf_connection *connection,
                                        const struct kf_position *position)
{
    if (!position->topic || position->partition < 0 || position->partition > INT32_MAX)
        return NULL;
    const struct kf_known_topic *topic = kf_cluster_topic(model, position->topic);
    struct place_key words;
    struct kf_bytes key = key_of(&words, topic, position->partition);
    struct kf_reading_place *place = kf_map_get(&connection->places_by_key, key);
    if (!place) {
        kf_map_put(&connection->places_by_key, key, place = kf_alloc(sizeof *place));
        KF_PUSH(&connection->places, place);
    }
    *place = (struct kf_reading_place){topic, (int32_t)position->partition,
                                       KF_MAX(position->offset, KF_UNKNOWN), !position->dropped};
    return place;
}

void kf_fetching_hear_fetcher(struct kf_connection *connection, const struct kf_event *event)
{
    kf_replace(&connection->rack, event->fetcher.rack);
    connection->fetch_wait_ms = KF_MAX(event->fetcher.wait_ms, 0);
    if (event->fetcher.broker != KF_UNKNOWN)
        connection->broker = event->fetcher.broker;
}

void kf_fetching_hear_fetch(struct kf_model *model, struct kf_connection *connection,
                            const struct kf_event *event)
{
    if (!connection->client)
        return;
    struct reader reader = reader_of(model, connection, event->at_ms, true);
    const struct kf_position *positions = event->fetch.items;
    model->now = reader.sighting;
    for (size_t i = 0; i < event->fetch.count; i++) {
        const struct kf_reading_place *place = move_to(model, connection, &positions[i]);
        if (place)
            read_place(&reader, place);
    }
}

static void count_bytes(const struct reader *reader, int64_t bytes)
{
    const struct kf_client *client = reader->connection->client;
    struct kf_group *group = client->groups.count == 1 ? client->groups.items[0] : NULL;
    if (reader->sole)
        group = reader->sole->group;
    if (!group || !reader->served || bytes <= 0)
        return;
    int64_t *total =
        reader->served == KF_SERVED_LOCALLY ? &group->local_bytes : &group->remote_bytes;
    *total = kf_saturated_sum(*total, bytes);
}

static void forget_dropped(struct kf_connection *connection)
{
    size_t kept = 0;
    for (size_t i = 0; i < connection->places.count; i++) {
        struct kf_reading_place *place = connection->places.items[i];
        struct place_key words;
        if (place->active) {
            connection->places.items[kept++] = place;
        } else {
            kf_map_remove(&connection->places_by_key, key_of(&words, place->topic, place->index));
            free(place);
        }
    }
    connection->places.count = kept;
}

void kf_fetching_hear_activity(struct kf_model *model, struct kf_connection *connection,
                               const struct kf_activity *activity)
{
    if (!connection->client || !(activity->fetches > 0 || activity->fetched_bytes))
        return;
    int64_t at_ms = activity->fetch_ms ? activity->fetch_ms : model->now.at_ms;
    struct reader reader = reader_of(model, connection, at_ms, false);
    const struct kf_position *positions = activity->positions.items;
    struct kf_sighting progress = model->now;
    model->now = reader.sighting;
    for (size_t i = 0; i < activity->positions.count; i++) {
        const struct kf_reading_place *place = move_to(model, connection, &positions[i]);
        if (place && !place->active)
            read_place(&reader, place);
    }
    forget_dropped(connection);
    for (size_t i = 0; activity->fetches > 0 && i < connection->places.count; i++)
        read_place(&reader, connection->places.items[i]);
    count_bytes(&reader, activity->fetched_bytes);
    model->now = progress;
}
