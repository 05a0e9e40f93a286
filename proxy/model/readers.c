#include "model/readers.h"

#include <string.h>

#include "base/text.h"
#include "model/client_state.h"
#include "model/identity.h"
#include "model/ownership.h"
#include "model/partition.h"
#include "model/registration.h"

enum {
    /* A member that is older than the proxy shows itself by a heartbeat before this. */
    STEADY_MS = 5000,
    /* For which a reader may leave a partition out of its fetches, once another reads it. */
    HANDOVER_MS = 3000,
};

struct kf_member *kf_reader_of(const struct kf_client *client)
{
    return client && client->members.count == 1 &&
                   client->members.items[0]->protocol == KF_PROTOCOL_ASSIGN
               ? client->members.items[0]
               : NULL;
}

/* Connect and Kafka Streams give these names to the consumers of their own logs and tables. */
static bool reads_own_log(const struct kf_client *client)
{
    static const char *const endings[] = {"-offsets", "-configs", "-statuses", "-restore-consumer",
                                          "-global-consumer"};
    const char *id = client->client_id ? client->client_id : "";
    for (size_t i = 0; i < KF_COUNT(endings); i++)
        if (strlen(id) > strlen(endings[i]) &&
            strcmp(id + strlen(id) - strlen(endings[i]), endings[i]) == 0)
            return true;
    return false;
}

/* Some libraries fetch under another client id than the one that joins the group. */
static bool reads_for_member(const struct kf_model *model, const struct kf_client *client,
                             const struct kf_fetch_position *place)
{
    for (size_t g = 0; g < model->in_use.count; g++) {
        const struct kf_group *group = model->in_use.items[g];
        const struct kf_partition *partition =
            group->protocol == KF_PROTOCOL_ASSIGN
                ? NULL
                : kf_group_partition(group, place->topic->name, place->index);
        for (size_t i = 0; partition && i < partition->ownerships.count; i++)
            if (kf_clients_share_process(partition->ownerships.items[i].member->client, client))
                return true;
    }
    return false;
}

static void leave(struct kf_member *reader, int64_t at_ms)
{
    if (!kf_member_is_in_group(reader))
        return;
    kf_client_state_on_leave(reader, at_ms);
    kf_registration_replace(kf_member_registration(reader), at_ms);
}

/* It goes on elsewhere in the model, so its partitions here do not stand still. */
static void retire(struct kf_member *reader, int64_t at_ms)
{
    for (size_t i = 0; i < reader->group->partitions.count; i++)
        reader->group->partitions.items[i]->was_owned &= reader->group->active.count > 1;
    leave(reader, at_ms);
    for (size_t i = 0; i < reader->group->partitions.count; i++)
        if (reader->group->partitions.items[i]->last_owner == reader)
            reader->group->partitions.items[i]->paused_since_ms = 0;
    struct kf_client *client = reader->client;
    for (size_t i = client->groups.count; i-- > 0;)
        if (client->groups.items[i] == reader->group)
            KF_SWAP_REMOVE(&client->groups, i);
    kf_member_leave_client(reader);
    reader->connection = 0;
}

/* A restarted job shows its group id only at its first checkpoint, but keeps its client ids. */
static struct kf_group *earlier_home(const struct kf_model *model, const struct kf_client *client)
{
    for (size_t g = model->readers.count; g-- > 0;) {
        struct kf_group *readers = model->readers.items[g];
        const struct kf_member *namesake =
            client->client_id
                ? kf_map_get(&readers->members_by_name, kf_text_key(client->client_id))
                : NULL;
        if (namesake && namesake->client &&
            (readers->has_no_id || !readers->active.count || namesake->client->has_ended))
            return readers;
    }
    return NULL;
}

static struct kf_group *home_of(struct kf_model *model, const struct kf_client *client,
                                int64_t at_ms)
{
    struct kf_group *readers = client->group_id ? NULL : earlier_home(model, client);
    if (readers || (!client->group_id && at_ms - client->first_fetch_ms < STEADY_MS))
        return readers;
    const char *id = client->group_id                 ? client->group_id
                     : kf_nonempty(client->client_id) ? client->client_id
                                                      : "reader";
    readers = kf_map_get(&model->readers_by_id, kf_text_key(id));
    if (!readers) {
        readers = kf_group_new(model, id);
        readers->protocol = KF_PROTOCOL_ASSIGN;
        readers->has_no_id = true;
        kf_map_put(&model->readers_by_id, kf_text_key(id), readers);
        KF_PUSH(&model->readers, readers);
    }
    readers->has_no_id &= !client->group_id;
    return readers;
}

static struct kf_member *enter(struct kf_group *readers,
                               const struct kf_known_connection *connection, int64_t at_ms)
{
    struct kf_member *reader = kf_reader_of(connection->client);
    reader = reader ? reader
                    : kf_member_find_or_add(
                          readers, &(struct kf_caller){connection->client, connection->id});
    struct kf_registration *registration = kf_member_register(reader, reader->name);
    kf_registration_admit(registration, KF_REGISTRATION_ASSIGNED, at_ms);
    kf_client_state_on_assignment(reader, at_ms);
    readers->stable_since_ms = at_ms;
    return reader;
}

/* MirrorMaker moves partitions between tasks, whose readers have different ids. */
static void end_pauses_elsewhere(const struct kf_model *model, const struct kf_group *readers,
                                 const struct kf_fetch_position *place)
{
    for (size_t g = 0; readers->has_no_id && g < model->readers.count; g++) {
        const struct kf_group *other = model->readers.items[g];
        struct kf_partition *partition =
            other != readers && other->has_no_id
                ? kf_group_partition(other, place->topic->name, place->index)
                : NULL;
        if (partition && !partition->owner)
            partition->paused_since_ms = 0;
    }
}

void kf_readers_on_fetch(struct kf_model *model, const struct kf_known_connection *connection,
                         const struct kf_fetch_position *place, int64_t at_ms)
{
    struct kf_client *client = connection->client;
    struct kf_member *reader = kf_reader_of(client);
    if ((!reader && client->members.count) || !place->active || connection->hung_up ||
        client->has_ended || reads_own_log(client))
        return;
    client->first_fetch_ms = client->first_fetch_ms ? client->first_fetch_ms : at_ms;
    struct kf_group *readers = reader ? reader->group
                               : reads_for_member(model, client, place)
                                   ? NULL
                                   : home_of(model, client, at_ms);
    if (!readers)
        return;
    if (!reader || !kf_member_is_in_group(reader))
        reader = enter(readers, connection, at_ms);
    reader->connection = reader->connection ? reader->connection : connection->id;
    struct kf_partition *partition =
        kf_group_add_partition(readers, place->topic->name, place->index);
    if (!partition->owner)
        end_pauses_elsewhere(model, readers, place);
    kf_own_grant(reader, partition, at_ms);
}

void kf_readers_on_call(struct kf_model *model, struct kf_known_connection *connection,
                        const struct kf_call_event *call)
{
    struct kf_client *client = connection->client;
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const char *id = kf_request_group(request, 0);
    struct kf_member *reader = kf_reader_of(client);
    if (!kf_api_is(request->api, KF_COORDINATES) || !id || (!reader && client->members.count))
        return;
    bool is_outsider = (call->key == KF_API_OFFSET_COMMIT || call->key == KF_API_OFFSET_FETCH) &&
                       !kf_request_member_id(request);
    /* A reader may also look at other groups' offsets. */
    if (is_outsider && call->key == KF_API_OFFSET_FETCH && (reader || client->group_id))
        return;
    kf_replace(&client->group_id, is_outsider ? id : NULL);
    if (reader && (!is_outsider || reader->group->has_no_id || strcmp(reader->group->id, id) != 0))
        retire(reader, model->now.at_ms);
}

void kf_readers_on_close(const struct kf_known_connection *connection, int64_t at_ms)
{
    struct kf_member *reader = kf_reader_of(connection->client);
    if (reader && connection->client->connections == 1 && !kf_member_kill(reader))
        leave(reader, at_ms);
}

/* No request says that a reader has given a partition up. */
static void release_handed_over(struct kf_member *reader, int64_t at_ms)
{
    struct kf_partition_set kept = {0};
    for (size_t i = 0; i < reader->owned.count; i++) {
        const struct kf_partition *partition = reader->owned.items[i];
        if (partition->owner_count == 1 ||
            at_ms - kf_partition_ownership(partition, reader)->fetched_ms <
                HANDOVER_MS + reader->client_state.fetch_wait_ms)
            kf_partition_set_add(&kept, partition);
    }
    kf_own_release_all_but(reader, &kept, true, at_ms);
    kf_partition_set_free(&kept);
}

void kf_readers_tick(struct kf_group *readers, int64_t at_ms)
{
    for (size_t i = readers->active.count; i-- > 0;) {
        struct kf_member *reader = readers->active.items[i]->member;
        if (reader->client->has_ended)
            leave(reader, at_ms);
        else
            release_handed_over(reader, at_ms);
    }
}
