#include "fault/subject.h"

#include "group/identity.h"
#include "wire/embedded.h"

static const char *named_group(const struct kf_subject *subject)
{
    return subject->request ? kf_request_group(subject->request, 0) : NULL;
}

const struct kf_member *kf_subject_member(const struct kf_subject *subject,
                                          const struct kf_model *model)
{
    struct kf_client *client = kf_model_client(model, subject->connection);
    const char *group_id = named_group(subject);
    const struct kf_group *group = kf_model_group(model, group_id);
    if (group) {
        struct kf_caller caller = {client, subject->connection,
                                   kf_request_member_id(subject->request),
                                   kf_request_instance_id(subject->request)};
        if (caller.member_id || caller.instance_id || subject->api->key == KF_API_JOIN_GROUP)
            return kf_identify(group, &caller);
        for (size_t i = 0; client && i < client->members.count; i++)
            if (client->members.items[i]->group == group &&
                client->members.items[i]->connection == subject->connection)
                return client->members.items[i];
    }
    const struct kf_member *sole =
        client && !subject->produces ? kf_client_sole_member(client) : NULL;
    return sole && (!group_id || sole->group == group) ? sole : NULL;
}

const struct kf_group *kf_subject_group(const struct kf_subject *subject,
                                        const struct kf_model *model)
{
    if (named_group(subject))
        return kf_model_group(model, named_group(subject));
    const struct kf_client *client = kf_model_client(model, subject->connection);
    const struct kf_group *group = NULL;
    for (size_t i = 0; client && !subject->produces && i < client->members.count; i++) {
        const struct kf_member *member = client->members.items[i];
        if (!kf_member_is_present(member))
            continue;
        if (group && member->group != group)
            return NULL;
        group = member->group;
    }
    return group;
}

struct kf_sender kf_subject_sender(const struct kf_subject *subject, const struct kf_model *model)
{
    const struct kf_message *request = subject->request;
    return (struct kf_sender){
        kf_subject_member(subject, model),
        kf_subject_group(subject, model),
        kf_model_client(model, subject->connection),
        named_group(subject),
        request ? kf_request_member_id(request) : NULL,
        request ? kf_request_instance_id(request) : NULL,
        request && kf_request_group(request, 1),
    };
}

bool kf_subject_embeds(const struct kf_subject *subject, const struct kf_model *model)
{
    if (!subject->request || !kf_api_embeds(subject->api))
        return false;
    const char *type = kf_get_text(&subject->request->root, "ProtocolType");
    const struct kf_group *group = kf_subject_group(subject, model);
    return type ? strcmp(type, "consumer") == 0 : group && group->protocol != KF_PROTOCOL_OTHER;
}

void kf_subject_visit(const struct kf_subject *subject, kf_place_visitor *visit, void *context)
{
    if (subject->request && kf_api_is(subject->api, KF_FETCHES))
        kf_fetch_session_visit(subject->session, visit, context);
    else if (subject->request)
        kf_places_visit(subject->request, visit, context);
}
