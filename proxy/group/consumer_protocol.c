#include "group/consumer_protocol.h"

#include "base/text.h"
#include "group/ownership.h"
#include "wire/codec.h"
#include "wire/places.h"

/* Nothing on the wire says eager or cooperative, but one eager assignor makes a client eager. */
static bool offers_eager_assignor(const struct kf_value *protocols)
{
    static const char *const eager[] = {"range", "roundrobin", "sticky"};
    KF_EACH (protocol, protocols)
        for (size_t i = 0; i < KF_COUNT(eager); i++)
            if (kf_text_equal(kf_get_text(protocol, "Name"), eager[i]))
                return true;
    return false;
}

static void claim(const struct kf_place *place, void *context)
{
    struct kf_member *member = context;
    if (place->partition == KF_WHOLE_TOPIC || !place->topic)
        return;
    struct kf_partition *partition =
        kf_group_add_partition(member->group, place->topic, place->partition);
    KF_PUSH(&member->claimed, partition);
}

static void read_topics_and_claims(struct kf_member *member, const struct kf_value *protocols)
{
    struct kf_arena arena = {0};
    struct kf_bytes bytes = kf_bytes_of(kf_get(kf_first(protocols), "Metadata"));
    const struct kf_message *subscription =
        kf_decode_embedded(&arena, &kf_subscription_schema, bytes);
    if (subscription) {
        const struct kf_value *topics = kf_get(&subscription->root, "Topics");
        const char *rack = kf_get_text(&subscription->root, "RackId");
        member->has_rack = rack && *rack;
        member->subscription = 0;
        KF_EACH (topic, topics)
            member->subscription += kf_hash(kf_bytes_of(topic));
        if (!offers_eager_assignor(protocols))
            kf_places_visit(subscription, claim, member);
    }
    kf_arena_free(&arena);
}

void kf_read_subscription(struct kf_member *member, const struct kf_value *join)
{
    struct kf_group *group = member->group;
    const struct kf_value *protocols = kf_get(join, "Protocols");
    member->claimed.count = 0;
    if (!kf_text_equal(kf_get_text(join, "ProtocolType"), "consumer")) {
        group->protocol = KF_PROTOCOL_OTHER;
        return;
    }
    read_topics_and_claims(member, protocols);
    const char *preferred = kf_get_text(kf_first(protocols), "Name");
    if (offers_eager_assignor(protocols))
        group->protocol = KF_PROTOCOL_EAGER;
    else if (member->claimed.count || (preferred && strstr(preferred, "cooperative")))
        group->protocol = KF_PROTOCOL_COOPERATIVE;
}

struct grant {
    struct kf_member *member;
    int64_t at_ms;
};

static void grant_partition(const struct kf_place *place, void *context)
{
    const struct grant *grant = context;
    struct kf_member *member = grant->member;
    if (place->partition == KF_WHOLE_TOPIC || !place->topic)
        return;
    struct kf_partition *partition =
        kf_group_add_partition(member->group, place->topic, place->partition);
    kf_own_grant(member, partition, grant->at_ms);
    partition->marked = false;
}

void kf_read_assignment(struct kf_member *member, const struct kf_value *assignment, int64_t at_ms)
{
    if (member->group->protocol == KF_PROTOCOL_OTHER)
        return;
    struct kf_arena arena = {0};
    const struct kf_message *decoded =
        kf_decode_embedded(&arena, &kf_assignment_schema, kf_bytes_of(assignment));
    for (size_t i = 0; i < member->claimed.count; i++)
        member->claimed.items[i]->marked = true;
    if (decoded)
        kf_places_visit(decoded, grant_partition, &(struct grant){member, at_ms});
    kf_arena_free(&arena);
    member->revoking = false;
    for (size_t i = 0; i < member->claimed.count; i++) {
        member->revoking |= member->claimed.items[i]->marked;
        member->claimed.items[i]->marked = false;
    }
}
