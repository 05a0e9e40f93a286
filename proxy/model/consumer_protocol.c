#include "model/consumer_protocol.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/broker_assignment.h"
#include "model/client_state.h"
#include "model/connect.h"
#include "model/ownership.h"
#include "model/streams_user_data.h"
#include "model/subscription.h"
#include "wire/codec.h"

/* A subscription or an assignment, with the partitions that it lists. */
struct embedded {
    struct kf_arena arena;
    struct kf_group *group;
    const struct kf_value *root; /* NULL if it does not decode */
    kf_partitions partitions;
};

static void list_partition(const struct kf_place *place, void *context)
{
    struct embedded *embedded = context;
    struct kf_partition *partition = kf_partition_at(embedded->group, place);
    if (partition)
        KF_PUSH(&embedded->partitions, partition);
}

static void open_embedded(struct embedded *embedded, struct kf_group *group,
                          const struct kf_field *schema, const struct kf_value *bytes)
{
    *embedded = (struct embedded){.group = group};
    const struct kf_message *message =
        kf_decode_embedded(&embedded->arena, schema, kf_bytes_of(bytes));
    if (message) {
        embedded->root = &message->root;
        kf_places_visit(message, list_partition, embedded);
    }
}

static void close_embedded(struct embedded *embedded)
{
    kf_arena_free(&embedded->arena);
    free(embedded->partitions.items);
}

static struct kf_bytes user_data(const struct embedded *embedded)
{
    return kf_bytes_of(kf_get(embedded->root, "UserData"));
}

static bool is_cooperative_name(const char *name)
{
    return name && (strstr(name, "cooperative") || strcmp(name, KF_STREAMS_ASSIGNOR) == 0);
}

static bool is_eager_name(const char *name)
{
    return kf_text_equal(name, "range") || kf_text_equal(name, "roundrobin") ||
           kf_text_equal(name, "sticky");
}

bool kf_assignor_is_standard(const char *name)
{
    return is_eager_name(name) || kf_text_equal(name, "cooperative-sticky") ||
           kf_text_equal(name, KF_STREAMS_ASSIGNOR) || kf_text_equal(name, "RoundRobinAssigner");
}

enum kf_protocol kf_chosen_protocol(const struct kf_member *member, const char *assignor)
{
    if (member->protocol == KF_PROTOCOL_OTHER)
        return member->protocol;
    return is_cooperative_name(assignor) ? KF_PROTOCOL_COOPERATIVE
           : is_eager_name(assignor)     ? KF_PROTOCOL_EAGER
                                         : member->protocol;
}

/* Nothing on the wire says eager or cooperative, but one eager assignor makes a client eager. */
static enum kf_protocol protocol_of(const struct kf_member *member,
                                    const struct kf_value *protocols, bool claims)
{
    bool all_say_so = true;
    KF_EACH (protocol, protocols) {
        const char *name = kf_get_text(protocol, "Name");
        all_say_so &= is_cooperative_name(name);
        if (is_eager_name(name))
            return KF_PROTOCOL_EAGER;
    }
    return all_say_so || claims || member->client_state.has_claimed ? KF_PROTOCOL_COOPERATIVE
                                                                    : KF_PROTOCOL_EAGER;
}

static void note_assignors(struct kf_member *member, const struct kf_value *protocols)
{
    struct kf_buffer names = {0};
    KF_EACH (protocol, protocols)
        if (kf_get_text(protocol, "Name"))
            kf_buffer_printf(&names, "%s%s", names.size ? "," : "", kf_get_text(protocol, "Name"));
    kf_replace(&member->assignors, kf_nonempty(kf_buffer_text(&names)));
    kf_buffer_free(&names);
}

bool kf_read_join(struct kf_member *member, const struct kf_value *join)
{
    struct kf_group *group = member->group;
    const struct kf_value *protocols = kf_get(join, "Protocols");
    member->claimed.count = 0;
    note_assignors(member, protocols);
    group->is_connect = false;
    kf_replace(&group->protocol_type, kf_get_text(join, "ProtocolType"));
    if (!kf_text_equal(group->protocol_type, "consumer")) {
        member->protocol = KF_PROTOCOL_OTHER;
        group->is_connect = kf_text_equal(group->protocol_type, "connect");
        if (group->is_connect)
            kf_connect_read_join(member, kf_bytes_of(kf_get(kf_first(protocols), "Metadata")));
        return false;
    }
    struct embedded subscription;
    open_embedded(&subscription, group, &kf_subscription_schema,
                  kf_get(kf_first(protocols), "Metadata"));
    member->protocol = protocol_of(member, protocols, subscription.partitions.count);
    for (size_t i = 0;
         member->protocol == KF_PROTOCOL_COOPERATIVE && i < subscription.partitions.count; i++)
        KF_PUSH(&member->claimed, subscription.partitions.items[i]);
    kf_replace(&member->rack, kf_nonempty(kf_get_text(subscription.root, "RackId")));
    if (member->claimed.count)
        kf_client_state_on_claim(member);
    bool changed =
        subscription.root && kf_member_subscribe(member, kf_get(subscription.root, "Topics"));
    close_embedded(&subscription);
    return changed;
}

static void read_details(struct kf_member *member, const struct embedded *subscription,
                         const char *assignor)
{
    if (!member->rack)
        kf_member_set_rack(member, kf_get_text(subscription->root, "RackId"));
    if (kf_text_equal(assignor, KF_STREAMS_ASSIGNOR))
        kf_streams_read_subscription(member, user_data(subscription));
}

void kf_read_forwarded_join(struct kf_member *member, const struct kf_value *join)
{
    const struct kf_value *preferred = kf_first(kf_get(join, "Protocols"));
    if (member->protocol == KF_PROTOCOL_OTHER)
        return;
    struct embedded subscription;
    open_embedded(&subscription, member->group, &kf_subscription_schema,
                  kf_get(preferred, "Metadata"));
    read_details(member, &subscription, kf_get_text(preferred, "Name"));
    close_embedded(&subscription);
}

void kf_read_listed_subscription(struct kf_member *member, const struct kf_value *subscription)
{
    member->protocol = member->group->protocol;
    if (member->protocol == KF_PROTOCOL_OTHER)
        return;
    struct embedded listed;
    open_embedded(&listed, member->group, &kf_subscription_schema, subscription);
    kf_member_subscribe(member, kf_get(listed.root, "Topics"));
    read_details(member, &listed, member->group->assignor);
    close_embedded(&listed);
}

void kf_read_leader_sync(struct kf_group *group, const struct kf_value *assignments)
{
    if (kf_length(assignments))
        group->leader_sync = group->model->now;
    if (!kf_length(assignments) || !kf_text_equal(group->assignor, KF_STREAMS_ASSIGNOR))
        return;
    group->warms_up = false;
    KF_EACH (entry, assignments) {
        struct embedded assignment;
        open_embedded(&assignment, group, &kf_assignment_schema, kf_get(entry, "Assignment"));
        group->warms_up |= kf_streams_schedules_probe(user_data(&assignment));
        close_embedded(&assignment);
    }
}

void kf_read_broker_assignment(const struct kf_member *member, const struct kf_value *assignment,
                               int64_t at_ms)
{
    if (member->group->is_connect)
        kf_connect_read_broker_assignment(member, kf_bytes_of(assignment), at_ms);
    if (member->protocol == KF_PROTOCOL_OTHER)
        return;
    struct embedded assigned;
    open_embedded(&assigned, member->group, &kf_assignment_schema, assignment);
    kf_broker_assigns_to(member, &assigned.partitions, at_ms);
    close_embedded(&assigned);
}

void kf_read_assignment(struct kf_member *member, const struct kf_value *assignment, int64_t at_ms)
{
    if (member->group->is_connect)
        kf_connect_read_assignment(member, kf_bytes_of(assignment), at_ms);
    if (member->protocol == KF_PROTOCOL_OTHER)
        return;
    struct embedded given;
    open_embedded(&given, member->group, &kf_assignment_schema, assignment);
    for (size_t i = 0; i < given.partitions.count; i++)
        kf_own_grant(member, given.partitions.items[i], at_ms);
    if (kf_text_equal(member->group->assignor, KF_STREAMS_ASSIGNOR))
        kf_streams_read_assignment(member, user_data(&given), at_ms);

    /* From here to its next JoinGroup, these are what it has been told to keep. */
    kf_partitions claimed = member->claimed;
    member->claimed = given.partitions;
    given.partitions = claimed;
    if (!member->client)
        kf_own_release_unclaimed(member, at_ms);
    kf_own_update_revocation(member);
    close_embedded(&given);
}
