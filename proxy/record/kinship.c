#include "record/kinship.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "wire/places.h"

static void note(json_t *set, const char *name)
{
    if (kf_nonempty(name))
        json_object_set_new(set, name, json_true());
}

static void hear_call(struct kf_kinship *kinship, const struct kf_call_event *call)
{
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const struct kf_message *response = call->messages[KF_ANSWERED];
    if (!request || !(kf_api_is(request->api, KF_BEATS) || call->key == KF_API_JOIN_GROUP))
        return;
    note(kinship->groups, kf_request_group(request, 0));
    note(kinship->members, kf_request_member_id(request));
    if (response && call->key == KF_API_JOIN_GROUP)
        note(kinship->others_members, kf_get_text(&response->root, "Leader"));
}

void kf_kinship_hear(struct kf_kinship *kinship, const struct kf_event *event)
{
    if (!kinship->groups)
        *kinship = (struct kf_kinship){event->at_ms,  event->at_ms,  json_object(), json_object(),
                                       json_object(), json_object(), json_object()};
    kinship->last_ms = KF_MAX(kinship->last_ms, event->at_ms);
    if (event->type == KF_EVENT_BROKER && event->broker.host) {
        char *address = kf_format("%s %" PRId64, event->broker.host, event->broker.port);
        note(kinship->brokers, address);
        free(address);
    } else if (event->type == KF_EVENT_TOPIC) {
        note(kinship->topics, event->topic.id);
    } else if (event->type == KF_EVENT_MEMBER) {
        note(kinship->groups, event->member.group);
        note(kinship->members, event->member.id);
    } else if (event->type == KF_EVENT_CALL) {
        hear_call(kinship, &event->call);
    }
}

void kf_kinship_free(struct kf_kinship *kinship)
{
    json_decref(kinship->brokers);
    json_decref(kinship->topics);
    json_decref(kinship->groups);
    json_decref(kinship->members);
    json_decref(kinship->others_members);
}

static bool share(json_t *a, const json_t *b)
{
    const char *key;
    json_t *value;
    json_object_foreach (a, key, value)
        if (json_object_get(b, key))
            return true;
    return false;
}

static bool overlap(const struct kf_kinship *a, const struct kf_kinship *b)
{
    return a->first_ms <= b->last_ms && b->first_ms <= a->last_ms;
}

const char *kf_kinship_objection(const struct kf_kinship *a, const struct kf_kinship *b)
{
    /* A member id is random, so one that both saw settles it. */
    if (share(a->members, b->members) || share(a->members, b->others_members) ||
        share(a->others_members, b->members))
        return NULL;
    bool both_have_topics = json_object_size(a->topics) && json_object_size(b->topics);
    bool both_have_groups = json_object_size(a->groups) && json_object_size(b->groups);
    if (both_have_groups && !share(a->groups, b->groups))
        return "they have no group in common";
    /* Clusters on different machines often have the same addresses, but never a topic id. */
    if (!share(a->topics, b->topics) &&
        (!share(a->brokers, b->brokers) || (both_have_topics && both_have_groups)))
        return "they are of different clusters";
    return overlap(a, b) ? NULL : "they were made at different times, and share no member";
}

bool kf_kinship_succeeds(const struct kf_kinship *later, const struct kf_kinship *earlier)
{
    return later->first_ms >= earlier->last_ms && later->first_ms > earlier->first_ms &&
           share(later->members, earlier->members);
}
