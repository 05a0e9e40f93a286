#include "wire/share.h"

#include <string.h>

void kf_share_forget(struct kf_message *request, const struct kf_place *place)
{
    if (!place->topic_id)
        return;
    struct kf_bytes id = {place->topic_id, KF_UUID_SIZE};
    struct kf_value *topics = kf_get(&request->root, "ForgottenTopicsData");
    struct kf_value *topic = NULL;
    KF_EACH (each, topics)
        if (memcmp(kf_get(each, "TopicId")->bytes, id.data, id.size) == 0)
            topic = each;
    if (!topic) {
        topic = kf_append(request, topics);
        kf_set_bytes(request, kf_get(topic, "TopicId"), id);
    }
    kf_set_number(kf_append(request, kf_get(topic, "Partitions")), place->partition);
}

struct search {
    const struct kf_place_filter *scope;
    int64_t deliveries;
};

static void look_at(const struct kf_place *place, void *context)
{
    struct search *search = context;
    if (!kf_filter_matches_partition(search->scope, place))
        return;
    const struct kf_value *acquired = kf_get(place->entry, "AcquiredRecords");
    KF_EACH (range, acquired) {
        int64_t count = KF_MAX(kf_get_number(range, "DeliveryCount"), 1);
        search->deliveries = KF_MAX(search->deliveries, count);
    }
}

int64_t kf_share_deliveries(const struct kf_message *response, const struct kf_place_filter *scope)
{
    struct search search = {scope, 0};
    if (response->api->key == KF_API_SHARE_FETCH)
        kf_places_visit(response, look_at, &search);
    return search.deliveries;
}
