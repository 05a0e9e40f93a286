#include "recording/same_run.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "wire/places.h"

static void note(struct kf_map *set, const char *name)
{
    if (kf_nonempty(name))
        kf_map_put(set, kf_text_key(name), set);
}

static void on_call(struct kf_run_identity *run_identity, const struct kf_call_event *call)
{
    const struct kf_message *request = call->messages[KF_RECEIVED];
    const struct kf_message *response = call->messages[KF_ANSWERED];
    if (!request || !(kf_api_is(request->api, KF_HEARTBEATS) || call->key == KF_API_JOIN_GROUP))
        return;
    note(&run_identity->groups, kf_request_group(request, 0));
    note(&run_identity->members, kf_request_member_id(request));
    if (response && call->key == KF_API_JOIN_GROUP)
        note(&run_identity->others_members, kf_get_text(&response->root, "Leader"));
}

void kf_run_identity_on_event(struct kf_run_identity *run_identity, const struct kf_event *event)
{
    if (!run_identity->first_ms)
        run_identity->first_ms = event->at_ms;
    run_identity->last_ms = KF_MAX(run_identity->last_ms, event->at_ms);
    if (event->type == KF_EVENT_START) {
        run_identity->is_flight = event->start.piece > 0;
    } else if (event->type == KF_EVENT_BROKER && event->broker.host) {
        char *address = kf_format("%s %" PRId64, event->broker.host, event->broker.port);
        note(&run_identity->brokers, address);
        free(address);
    } else if (event->type == KF_EVENT_TOPIC) {
        note(&run_identity->topics, event->topic.id);
    } else if (event->type == KF_EVENT_MEMBER) {
        note(&run_identity->groups, event->member.group);
        note(&run_identity->members, event->member.id);
    } else if (event->type == KF_EVENT_CALL) {
        on_call(run_identity, &event->call);
    }
}

void kf_run_identity_free(struct kf_run_identity *run_identity)
{
    kf_map_free(&run_identity->brokers, NULL);
    kf_map_free(&run_identity->topics, NULL);
    kf_map_free(&run_identity->groups, NULL);
    kf_map_free(&run_identity->members, NULL);
    kf_map_free(&run_identity->others_members, NULL);
}

static bool overlap(const struct kf_run_identity *a, const struct kf_run_identity *b)
{
    return a->first_ms <= b->last_ms && b->first_ms <= a->last_ms;
}

const char *kf_why_not_same_run(const struct kf_run_identity *a, const struct kf_run_identity *b)
{
    /* A member id is random, so one that both saw settles it. */
    if (kf_map_shares_key(&a->members, &b->members) ||
        kf_map_shares_key(&a->members, &b->others_members) ||
        kf_map_shares_key(&a->others_members, &b->members))
        return NULL;
    /* A flight recorder's directory outlives its proxy, that proxy's clients, and even its cluster.
     */
    if (a->is_flight && b->is_flight && !overlap(a, b))
        return NULL;
    bool both_have_topics = a->topics.count && b->topics.count;
    bool both_have_groups = a->groups.count && b->groups.count;
    if (both_have_groups && !kf_map_shares_key(&a->groups, &b->groups))
        return "they have no group in common";
    /* Clusters on different machines often have the same addresses, but never a topic id. */
    if (!kf_map_shares_key(&a->topics, &b->topics) &&
        (!kf_map_shares_key(&a->brokers, &b->brokers) || (both_have_topics && both_have_groups)))
        return "they are of different clusters";
    return overlap(a, b) ? NULL : "they were made at different times, and share no member";
}

bool kf_run_is_restart_of(const struct kf_run_identity *later,
                          const struct kf_run_identity *earlier)
{
    return later->first_ms >= earlier->last_ms && later->first_ms > earlier->first_ms &&
           kf_map_shares_key(&later->members, &earlier->members);
}
