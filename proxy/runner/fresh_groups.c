#include "runner/fresh_groups.h"

#include <stdlib.h>

#include "relay/admin.h"
#include "wire/failure.h"

static struct kf_message *leave_request(struct kf_arena *arena, const char *group,
                                        const struct kf_registration *registration)
{
    static const enum kf_api_key heartbeats[] = {
        [KF_PROTOCOL_CONSUMER] = KF_API_CONSUMER_GROUP_HEARTBEAT,
        [KF_PROTOCOL_SHARE] = KF_API_SHARE_GROUP_HEARTBEAT,
        [KF_PROTOCOL_STREAMS] = KF_API_STREAMS_GROUP_HEARTBEAT,
    };
    const struct kf_member *member = registration->member;
    enum kf_api_key key =
        kf_member_is_classic(member) ? KF_API_LEAVE_GROUP : heartbeats[member->protocol];
    /* The oldest versions that every broker with that protocol takes. */
    struct kf_message *leave =
        kf_message_new(arena, &kf_apis[key], key == KF_API_SHARE_GROUP_HEARTBEAT, false);
    kf_set_text(leave, kf_get(&leave->root, "GroupId"), group);
    kf_set_text(leave, kf_get(&leave->root, "MemberId"), registration->id);
    kf_set_number(kf_get(&leave->root, "MemberEpoch"), -1);
    return leave;
}

/* Returns the error, or -1 if the broker did not answer. Killed and static members are still in it.
 */
static int16_t delete_at(struct kf_admin *admin, const char *id, const struct kf_group *group)
{
    struct kf_arena arena = {0};
    for (size_t m = 0; group && m < group->members.count; m++) {
        const struct kf_member *member = group->members.items[m];
        for (size_t i = 0; i < member->registrations.count; i++)
            if (member->registrations.items[i]->state != KF_REGISTRATION_REMOVED)
                kf_admin_call(admin, leave_request(&arena, id, member->registrations.items[i]));
    }
    struct kf_message *request = kf_message_new(&arena, &kf_apis[KF_API_DELETE_GROUPS], 1, false);
    kf_set_text(request, kf_append(request, kf_get(&request->root, "GroupsNames")), id);
    const struct kf_message *response = kf_admin_call(admin, request);
    int16_t code = (int16_t)(response ? kf_message_error(response) : -1);
    kf_arena_free(&arena);
    return code;
}

static bool delete_group(void *context, struct kf_bytes key, void *coordinator)
{
    struct kf_proxy *proxy = context;
    const struct kf_fresh_names *names = proxy->options->fresh_names;
    char *name = kf_format("%.*s", (int)key.size, key.data);
    char *id = kf_format("%s%s", name, names->suffix);
    const struct kf_broker *broker =
        kf_map_get(&proxy->broker_map.brokers_by_id, kf_number_key(coordinator));
    int16_t code = 0;
    if (broker && names->applies(names->context, name)) {
        struct kf_admin admin;
        kf_admin_open(&admin, proxy, &broker->address);
        code = delete_at(&admin, id, kf_model_group(proxy->faults->model, name));
        kf_admin_close(&admin);
    }
    if (code && code != KF_ERR_GROUP_ID_NOT_FOUND)
        kf_bus_note(proxy->bus,
                    "could not delete the group %s: %s; the broker forgets it after "
                    "offsets.retention.minutes",
                    id,
                    code > 0 && kf_error_name(code)
                        ? kf_error_name(code)
                        : "its coordinator did not answer, as when it demands SASL");
    free(id);
    free(name);
    return true;
}

struct deletion {
    struct kf_message *request;
    const char *suffix;
};

static bool add_topic(void *context, struct kf_bytes key, void *unused)
{
    (void)unused;
    const struct deletion *deletion = context;
    struct kf_message *request = deletion->request;
    char *name = kf_format("%.*s%s", (int)key.size, key.data, deletion->suffix);
    kf_set_text(request, kf_append(request, kf_get(&request->root, "TopicNames")), name);
    free(name);
    return true;
}

static void delete_topics(struct kf_proxy *proxy, struct kf_fresh_names *names)
{
    enum { TIMEOUT_MS = 4000 };
    struct kf_arena arena = {0};
    struct kf_admin admin;
    struct kf_message *request = kf_message_new(&arena, &kf_apis[KF_API_DELETE_TOPICS], 1, false);
    kf_set_number(kf_get(&request->root, "TimeoutMs"), TIMEOUT_MS);
    kf_map_filter(&names->topics, add_topic, &(struct deletion){request, names->suffix});
    kf_admin_open(&admin, proxy, &proxy->options->bootstrap.items[proxy->preferred_bootstrap]);
    const struct kf_message *response = kf_admin_call(&admin, request);
    int16_t code = (int16_t)(response ? kf_message_error(response) : -1);
    if (code && code != KF_ERR_UNKNOWN_TOPIC_OR_PARTITION)
        kf_bus_note(proxy->bus,
                    "could not delete Kafka Streams' internal topics, whose names end in %s",
                    names->suffix);
    kf_admin_close(&admin);
    kf_arena_free(&arena);
}

void kf_fresh_groups_delete(struct kf_proxy *proxy)
{
    struct kf_fresh_names *names = proxy->options->fresh_names;
    if (names)
        kf_map_filter(&proxy->faults->coordinators, delete_group, proxy);
    if (names && names->topics.count)
        delete_topics(proxy, names);
}
