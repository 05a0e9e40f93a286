#include "wire/versions.h"

/* The API of an entry, if kafault must read it. */
static const struct kf_api *capped_api(const struct kf_value *entry)
{
    const struct kf_api *api = kf_api_by_key((int)kf_get_number(entry, "ApiKey"));
    return kf_api_is(api, KF_MUST_READ) ? api : NULL;
}

bool kf_versions_need_cap(const struct kf_message *response)
{
    const struct kf_value *entries = kf_get(&response->root, "ApiKeys");
    KF_EACH (entry, entries) {
        const struct kf_api *api = capped_api(entry);
        if (api && !kf_versions_contain(api->versions, (int)kf_get_number(entry, "MaxVersion")))
            return true;
    }
    return false;
}

/* The minimum stays: old librdkafka stops compressing unless Produce 0 is offered. */
void kf_versions_cap(struct kf_message *response)
{
    struct kf_value *entries = kf_get(&response->root, "ApiKeys");
    for (size_t i = kf_length(entries); i-- > 0;) {
        struct kf_value *entry = &entries->items[i];
        const struct kf_api *api = capped_api(entry);
        if (!api)
            continue;
        int64_t newest = KF_MIN(kf_get_number(entry, "MaxVersion"), api->versions.last);
        kf_set_number(kf_get(entry, "MaxVersion"), newest);
        if (newest < api->versions.first || newest < kf_get_number(entry, "MinVersion"))
            kf_remove(entries, i);
    }
}

int kf_versions_newest(const struct kf_message *response, const struct kf_api *api)
{
    const struct kf_value *entries = kf_get(&response->root, "ApiKeys");
    KF_EACH (entry, entries)
        if (kf_get_number(entry, "ApiKey") == api->key)
            return (int)KF_MIN(kf_get_number(entry, "MaxVersion"), api->versions.last);
    return -1;
}
