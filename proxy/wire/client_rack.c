#include "wire/client_rack.h"

#include "base/text.h"
#include "wire/embedded.h"

bool kf_api_has_client_rack(const struct kf_api *api)
{
    return api->key == KF_API_JOIN_GROUP || kf_field_child(&api->request, "RackId");
}

bool kf_request_has_client_rack(const struct kf_message *request)
{
    if (request->api->key == KF_API_JOIN_GROUP)
        return kf_text_equal(kf_get_text(&request->root, "ProtocolType"), "consumer");
    return kf_get(&request->root, "RackId");
}

void kf_set_client_rack(struct kf_message *request, const char *rack)
{
    if (request->api->key != KF_API_JOIN_GROUP) {
        bool takes_null = request->api->key != KF_API_FETCH;
        kf_set_text(request, kf_get(&request->root, "RackId"), rack || takes_null ? rack : "");
        return;
    }
    const struct kf_value *protocols = kf_get(&request->root, "Protocols");
    kf_unfold(request);
    KF_EACH (protocol, protocols)
        kf_set_text(request, kf_get(kf_get(protocol, "Metadata"), "RackId"), rack);
    kf_fold(request);
}
