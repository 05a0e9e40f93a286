#include "wire/endpoints.h"

enum { CONTROLLER_ENDPOINTS = 2 };

static const char *const list_names[KF_API_COUNT] = {
    [KF_API_METADATA] = "Brokers",
    [KF_API_DESCRIBE_CLUSTER] = "Brokers",
    [KF_API_FIND_COORDINATOR] = "Coordinators",
    [KF_API_PRODUCE] = "NodeEndpoints",
    [KF_API_FETCH] = "NodeEndpoints",
    [KF_API_SHARE_FETCH] = "NodeEndpoints",
    [KF_API_SHARE_ACKNOWLEDGE] = "NodeEndpoints",
};

bool kf_may_have_endpoints(const struct kf_api *api, int version)
{
    if (!list_names[api->key])
        return false;
    return api->key == KF_API_FIND_COORDINATOR ||
           version >= kf_field_child(&api->response, list_names[api->key])->versions.first;
}

static bool visit_entry(const struct kf_value *entry, kf_endpoint_visitor *visit, void *context)
{
    const struct kf_value *node = kf_get(entry, "NodeId");
    struct kf_endpoint endpoint = {
        .node = (int32_t)kf_number(node ? node : kf_get(entry, "BrokerId"), -1),
        .host = kf_get(entry, "Host"),
        .port = kf_get(entry, "Port"),
        .rack = kf_get(entry, "Rack"),
    };
    bool placeholder = endpoint.node < 0 || !kf_bytes_of(endpoint.host).size;
    return placeholder || visit(&endpoint, context);
}

bool kf_endpoints_visit(const struct kf_message *response, kf_endpoint_visitor *visit,
                        void *context)
{
    const struct kf_value *root = &response->root;
    const char *list_name = list_names[response->api->key];
    if (!list_name)
        return true;
    if (response->api->key == KF_API_DESCRIBE_CLUSTER &&
        kf_get_number(root, "EndpointType") == CONTROLLER_ENDPOINTS)
        return true;
    const struct kf_value *list = kf_get(root, list_name);
    if (!list && response->api->key == KF_API_FIND_COORDINATOR)
        return visit_entry(root, visit, context);
    KF_EACH (entry, list)
        if (!visit_entry(entry, visit, context))
            return false;
    return true;
}

static bool stop(const struct kf_endpoint *endpoint, void *context)
{
    (void)endpoint;
    (void)context;
    return false;
}

bool kf_has_endpoints(const struct kf_message *response)
{
    return !kf_endpoints_visit(response, stop, NULL);
}
