#include "fault/call_context.h"

#include "model/identity.h"
#include "wire/embedded.h"

struct kf_call_context kf_call_context_of(const struct kf_decoder *decoder,
                                          const struct kf_call *call, bool is_response)
{
    static const struct kf_call no_call;
    call = call ? call : &no_call;
    return (struct kf_call_context){
        .api = call->api,
        .request = call->messages[KF_RECEIVED],
        .message = call->messages[is_response ? KF_DELIVERED : KF_RECEIVED],
        .is_response = is_response,
        .connection = decoder->connection,
        .broker = decoder->broker,
        .client_id = decoder->client_id,
        .consumes = decoder->consumes,
        .produces = decoder->produces,
        .session = &decoder->summary.session,
        .topic_table = &decoder->shared->topic_table,
    };
}

static const char *named_group(const struct kf_call_context *call_context)
{
    return call_context->request ? kf_request_group(call_context->request, 0) : NULL;
}

const struct kf_member *kf_context_member(const struct kf_call_context *call_context,
                                          const struct kf_model *model)
{
    struct kf_client *client = kf_model_client(model, call_context->connection);
    const char *group_id = named_group(call_context);
    const struct kf_group *group = kf_model_group(model, group_id);
    if (group) {
        struct kf_caller caller = {client, call_context->connection,
                                   kf_request_member_id(call_context->request),
                                   kf_request_instance_id(call_context->request)};
        if (caller.member_id || caller.instance_id || call_context->api->key == KF_API_JOIN_GROUP)
            return kf_member_find(group, &caller);
        for (size_t i = 0; client && i < client->members.count; i++)
            if (client->members.items[i]->group == group &&
                client->members.items[i]->connection == call_context->connection)
                return client->members.items[i];
    }
    const struct kf_member *sole =
        client && !call_context->produces ? kf_client_sole_member(client) : NULL;
    return sole && (!group_id || sole->group == group) ? sole : NULL;
}

const struct kf_group *kf_context_group(const struct kf_call_context *call_context,
                                        const struct kf_model *model)
{
    if (named_group(call_context))
        return kf_model_group(model, named_group(call_context));
    const struct kf_client *client = kf_model_client(model, call_context->connection);
    const struct kf_group *group = NULL;
    for (size_t i = 0; client && !call_context->produces && i < client->members.count; i++) {
        const struct kf_member *member = client->members.items[i];
        if (!kf_member_is_present(member))
            continue;
        if (group && member->group != group)
            return NULL;
        group = member->group;
    }
    return group;
}

struct kf_sender kf_context_sender(const struct kf_call_context *call_context,
                                   const struct kf_model *model)
{
    const struct kf_message *request = call_context->request;
    return (struct kf_sender){
        kf_context_member(call_context, model),
        kf_context_group(call_context, model),
        kf_model_client(model, call_context->connection),
        named_group(call_context),
        request ? kf_request_member_id(request) : NULL,
        request ? kf_request_instance_id(request) : NULL,
        request && kf_request_group(request, 1),
    };
}

bool kf_context_has_consumer_protocol(const struct kf_call_context *call_context,
                                      const struct kf_model *model)
{
    if (!call_context->request || !kf_api_embeds(call_context->api))
        return false;
    const char *type = kf_get_text(&call_context->request->root, "ProtocolType");
    const struct kf_group *group = kf_context_group(call_context, model);
    return type ? strcmp(type, "consumer") == 0 : group && group->protocol != KF_PROTOCOL_OTHER;
}

void kf_context_visit_places(const struct kf_call_context *call_context, kf_place_visitor *visit,
                             void *context)
{
    if (call_context->request && kf_api_is(call_context->api, KF_FETCHES))
        kf_fetch_session_visit(call_context->session, visit, context);
    else if (call_context->request)
        kf_places_visit(call_context->request, visit, context);
}
