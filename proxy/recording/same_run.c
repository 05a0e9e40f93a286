#include "recording/same_run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "wire/places.h"

static void note(json_t *set, const char *name)
{
    if (kf_nonempty(name))
        json_object_set_new(set, name, json_true());
}

static void on_call(struct kf_run_identity *run_identity, const struct kf_call_event *call)
{
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const struct kf_message *response = call->messages[KF_ANSWERED];
    if (!request || !(kf_api_is(request->api, KF_HEARTBEATS) || call->key == KF_API_JOIN_GROUP))
        return;
    note(run_identity->groups, kf_request_group(request, 0));
    note(run_identity->members, kf_request_member_id(request));
    if (response && call->key == KF_API_JOIN_GROUP)
        note(run_identity->others_members, kf_get_text(&response->root, "Leader"));
}

void kf_run_identity_on_event(struct kf_run_identity *run_identity, const struct kf_event *event)
{
    if (!run_identity->groups)
        *run_identity =
            (struct kf_run_identity){event->at_ms,  event->at_ms,  json_object(), json_object(),
                                     json_object(), json_object(), json_object()};
    run_identity->last_ms = KF_MAX(run_identity->last_ms, event->at_ms);
    if (event->type == KF_EVENT_BROKER && event->broker.host) {
        char *address = kf_format("%s %" PRId64, event->broker.host, event->broker.port);
        note(run_identity->brokers, address);
        free(address);
    } else if (event->type == KF_EVENT_TOPIC) {
        note(run_identity->topics, event->topic.id);
    } else if (event->type == KF_EVENT_MEMBER) {
        note(run_identity->groups, event->member.group);
        note(run_identity->members, event->member.id);
    } else if (event->type == KF_EVENT_CALL) {
        on_call(run_identity, &event->call);
    }
}

void kf_run_identity_free(struct kf_run_identity *run_identity)
{
    json_decref(run_identity->brokers);
    json_decref(run_identity->topics);
    json_decref(run_identity->groups);
    json_decref(run_identity->members);
    json_decref(run_identity->others_members);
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

static bool overlap(const struct kf_run_identity *a, const struct kf_run_identity *b)
{
    return a->first_ms <= b->last_ms && b->first_ms <= a->last_ms;
}

const char *kf_why_not_same_run(const struct kf_run_identity *a, const struct kf_run_identity *b)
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

bool kf_run_is_restart_of(const struct kf_run_identity *later,
                          const struct kf_run_identity *earlier)
{
    return later->first_ms >= earlier->last_ms && later->first_ms > earlier->first_ms &&
           share(later->members, earlier->members);
}
