#include "fault/kill.h"

#include "base/text.h"
#include "model/identity.h"

static bool is_killing(const struct kf_fault *fault)
{
    return fault->rule.kill && kf_fault_is_active(fault);
}

static bool has_connections_to_itself(const struct kf_member *victim,
                                      const struct kf_client *client)
{
    return client && victim->client == client && !kf_member_shares_client(victim);
}

/* A worker that has lost its network cannot run its tasks either, and soon stops them. */
static bool is_in_workers_process(const struct kf_member *victim, const struct kf_client *client)
{
    const struct kf_group *group = victim->group;
    for (size_t i = 0; group->is_connect && i < group->tracked.count; i++)
        if (group->tracked.items[i] != victim && kf_member_is_present(group->tracked.items[i]) &&
            kf_clients_share_process(group->tracked.items[i]->client, client))
            return false;
    return group->is_connect && kf_clients_share_process(victim->client, client);
}

static enum kf_kill_action_kind cut_for(const struct kf_fault *fault)
{
    return fault->rule.kill == KF_KILL_SILENCE ? KF_KILL_ACTION_SILENCE : KF_KILL_ACTION_RESET;
}

static bool reads_partitions(const struct kf_api *api)
{
    return kf_api_is(api, KF_FETCHES) || api->key == KF_API_LIST_OFFSETS ||
           api->key == KF_API_OFFSET_FOR_LEADER_EPOCH;
}

static bool must_be_kept_out(const struct kf_faults *faults, const struct kf_member *victim,
                             const struct kf_call_context *call_context)
{
    const struct kf_client *client = kf_model_client(faults->model, call_context->connection);
    if (is_in_workers_process(victim, client))
        return true;
    /* A share consumer's fetches and acknowledgements name it, as group requests do. */
    bool shares = call_context->api->key == KF_API_SHARE_FETCH ||
                  call_context->api->key == KF_API_SHARE_ACKNOWLEDGE;
    if (!kf_api_is(call_context->api, KF_COORDINATES) && !shares)
        return reads_partitions(call_context->api) && !call_context->produces &&
               has_connections_to_itself(victim, client);
    if (!kf_text_equal(kf_request_group(call_context->request, 0), victim->group->id))
        return false;
    const struct kf_member *sender = kf_context_member(call_context, faults->model);
    if (sender)
        return sender == victim;
    /* An unknown joiner from the victim's client may be the victim under a new id. */
    return victim->client == client && (call_context->api->key == KF_API_JOIN_GROUP ||
                                        kf_api_is(call_context->api, KF_HEARTBEATS) ||
                                        kf_request_member_id(call_context->request));
}

/* Not one that joins or leaves. */
static bool is_members_heartbeat(const struct kf_message *request)
{
    return request->api->key == KF_API_HEARTBEAT ||
           (kf_api_is(request->api, KF_HEARTBEATS) &&
            kf_get_number(&request->root, "MemberEpoch") > 0);
}

static enum kf_kill_action_kind kill_action_to_request(const struct kf_faults *faults,
                                                       struct kf_fault *fault,
                                                       const struct kf_call_context *call_context)
{
    /* A victim that heartbeats again has missed the answer, and is told again. */
    if (fault->by_heartbeat && is_members_heartbeat(call_context->request) &&
        kf_context_member(call_context, faults->model) == fault->member) {
        bool evicts = fault->rule.kill == KF_KILL_EVICT && kf_member_is_in_group(fault->member);
        fault->has_hit = true;
        return evicts ? KF_KILL_ACTION_EVICT : KF_KILL_ACTION_FENCE;
    }
    return fault->has_hit && must_be_kept_out(faults, fault->member, call_context)
               ? cut_for(fault)
               : KF_KILL_ACTION_NONE;
}

struct kf_kill_action kf_kill_judge_request(struct kf_faults *faults,
                                            const struct kf_call_context *call_context)
{
    for (size_t i = 0; faults->live_kills && call_context->request && i < faults->live.count; i++) {
        struct kf_fault *fault = faults->live.items[i];
        enum kf_kill_action_kind kind = is_killing(fault)
                                            ? kill_action_to_request(faults, fault, call_context)
                                            : KF_KILL_ACTION_NONE;
        if (kind) {
            kf_faults_hit(faults, fault, call_context->connection, fault->member);
            return (struct kf_kill_action){kind, fault};
        }
    }
    return (struct kf_kill_action){0};
}

struct kf_kill_action kf_kill_judge_connection(struct kf_faults *faults, int64_t connection,
                                               bool only_consumes)
{
    const struct kf_client *client =
        faults->live_kills ? kf_model_client(faults->model, connection) : NULL;
    for (size_t i = 0; faults->live_kills && i < faults->live.count; i++) {
        struct kf_fault *fault = faults->live.items[i];
        if (is_killing(fault) && fault->has_hit &&
            ((only_consumes && has_connections_to_itself(fault->member, client)) ||
             is_in_workers_process(fault->member, client))) {
            kf_faults_hit(faults, fault, connection, fault->member);
            return (struct kf_kill_action){cut_for(fault), fault};
        }
    }
    return (struct kf_kill_action){0};
}

struct kf_message *kf_kill_leave_request(const struct kf_message *heartbeat, int version,
                                         const char *reason)
{
    if (heartbeat->api->key != KF_API_HEARTBEAT) {
        struct kf_message *last = kf_message_copy(heartbeat);
        kf_set_number(kf_get(&last->root, "MemberEpoch"), -1);
        return last;
    }
    struct kf_message *leave =
        kf_message_new(heartbeat->arena, &kf_apis[KF_API_LEAVE_GROUP], version, false);
    struct kf_value *members = kf_get(&leave->root, "Members");
    struct kf_value *leaver = members ? kf_append(leave, members) : &leave->root;
    kf_set_bytes(leave, kf_get(&leave->root, "GroupId"),
                 kf_bytes_of(kf_get(&heartbeat->root, "GroupId")));
    kf_set_bytes(leave, kf_get(leaver, "MemberId"),
                 kf_bytes_of(kf_get(&heartbeat->root, "MemberId")));
    kf_set_text(leave, kf_get(leaver, "GroupInstanceId"), kf_request_instance_id(heartbeat));
    kf_set_text(leave, kf_get(leaver, "Reason"), reason ? reason : "evicted by kafault");
    return leave;
}
