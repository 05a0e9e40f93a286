#include "fault/intercept.h"

#include "fault/group_filter.h"
#include "wire/codec.h"
#include "wire/failure.h"
#include "wire/share.h"

static void match_rules(struct kf_faults *faults, const struct kf_call_context *context,
                        struct kf_call *call, struct kf_intercept *intercept)
{
    intercept->match = kf_faults_match(faults, context);
    for (size_t i = 0; i < intercept->match.count; i++)
        kf_call_add_fault(call, intercept->match.hits[i].fault->id);
}

static bool fails_partitions(const struct kf_api *api, const struct kf_fault *fault,
                             const struct kf_place_filter *filter)
{
    return kf_fails_in_part(api, filter) || kf_error_is_for_places(api, fault->rule.error);
}

/* The broker must not act on what the error is for, and must still see the rest. */
static void keep_from_broker(const struct kf_decoder *decoder, struct kf_call *call,
                             struct kf_bytes body, struct kf_intercept *intercept)
{
    const struct kf_fault *fault = intercept->match.decider;
    struct kf_place_filter filter = kf_fault_place_filter(fault, &decoder->shared->topic_table);
    const struct kf_message *request = call->messages[KF_RECEIVED];
    bool narrow = fails_partitions(call->api, fault, &filter);
    if (call->key == KF_API_METADATA)
        kf_set_number(kf_get(&kf_call_change(call, KF_FORWARDED)->root, "AllowAutoTopicCreation"),
                      0);
    /* A broker does not wait for records once a partition has failed. */
    if (narrow && call->key == KF_API_FETCH)
        kf_set_number(kf_get(&kf_call_change(call, KF_FORWARDED)->root, "MaxWaitMs"), 0);
    /* Every request of a session must reach the broker, which counts them. */
    if (kf_api_is(call->api, narrow ? KF_READ_ONLY | KF_FETCHES : KF_READ_ONLY) ||
        (narrow && (kf_places_remove(kf_call_change(call, KF_FORWARDED), &filter) ||
                    call->key == KF_API_SHARE_ACKNOWLEDGE))) {
        kf_fault_hold(&intercept->overlay, fault);
        return;
    }
    struct kf_message *response = kf_message_new(&call->arena, call->api, call->version, true);
    /* An error for each thing that was asked must name them, and a blank cannot. */
    if (kf_api_is(call->api, KF_SECRET) && !kf_get_role(&response->root, KF_ROLE_ERROR)) {
        const struct kf_message *asked =
            kf_decode(&call->arena, call->api, call->version, false, body);
        request = asked ? asked : request;
    }
    kf_fail_response(response, request, fault->rule.error, &filter);
    call->messages[KF_DELIVERED] = response;
    intercept->is_answered = true;
}

/* An edit could otherwise aim a request at any group. */
static void undo_forbidden_edits(const struct kf_faults *faults, struct kf_call_context edited,
                                 struct kf_call *call, const struct kf_match *match)
{
    edited.request = call->messages[KF_FORWARDED];
    for (size_t i = 0; i < match->count; i++) {
        struct kf_fault *fault = match->hits[i].fault;
        if (!kf_rule_edits(&fault->rule) || kf_group_filter_allows_call(faults, fault, &edited))
            continue;
        call->messages[KF_FORWARDED] = call->messages[KF_RECEIVED];
        if (!fault->warned)
            kf_bus_note(faults->bus, "an edit that named a group out of bounds was left undone");
        fault->warned = true;
    }
}

void kf_intercept_request(struct kf_faults *faults, const struct kf_decoder *decoder,
                          struct kf_call *call, struct kf_bytes body,
                          struct kf_intercept *intercept)
{
    struct kf_call_context context = kf_call_context_of(decoder, call, false);
    match_rules(faults, &context, call, intercept);
    const struct kf_fault *decider = intercept->match.decider;
    if (intercept->match.edits) {
        kf_match_edit(&intercept->match, &context, kf_call_change(call, KF_FORWARDED));
        undo_forbidden_edits(faults, context, call, &intercept->match);
    }
    if (decider && decider->rule.drop == KF_DROP_EMPTY)
        kf_fault_hold(&intercept->overlay, decider);
    /* A broker can report an error to a client that awaits no answer only by hanging up. */
    else if (decider && decider->rule.error && call->reply == KF_REPLY_NONE)
        intercept->match.closes = true;
    else if (decider && decider->rule.error)
        keep_from_broker(decoder, call, body, intercept);
}

struct session_change {
    struct kf_message *request;
    const struct kf_place_filter *withheld; /* or NULL */
};

static void withhold_or_restore(const struct kf_place *place, void *context)
{
    const struct session_change *change = context;
    if (change->withheld && kf_filter_matches_partition(change->withheld, place))
        kf_share_forget(change->request, place);
    else
        kf_places_entry(change->request, place);
}

void kf_intercept_share_session(const struct kf_decoder *decoder, struct kf_call *call,
                                const struct kf_intercept *intercept, bool *is_reduced)
{
    if (call->key != KF_API_SHARE_FETCH || !call->messages[KF_FORWARDED] ||
        intercept->is_answered || !(intercept->overlay || *is_reduced))
        return;
    struct kf_place_filter filter;
    struct session_change change = {kf_call_change(call, KF_FORWARDED), NULL};
    if (intercept->overlay) {
        filter = kf_fault_place_filter(intercept->overlay, &decoder->shared->topic_table);
        change.withheld = &filter;
    }
    int64_t epoch = kf_get_number(&change.request->root, "ShareSessionEpoch");
    /* The request that opens a session has no acknowledgements, and cannot forget. */
    if (epoch == 0 && change.withheld)
        kf_places_remove(change.request, change.withheld);
    else if (epoch > 0)
        kf_fetch_session_visit(&decoder->summary.session, withhold_or_restore, &change);
    *is_reduced = change.withheld;
}

struct partition_failure {
    struct kf_call *call;
    struct kf_place_filter filter;
    int16_t code;
    size_t most;
};

static void fail_fetched_partition(const struct kf_place *place, void *context)
{
    struct partition_failure *failure = context;
    if (failure->most && kf_filter_matches_partition(&failure->filter, place)) {
        kf_fail_partition(kf_call_change(failure->call, KF_DELIVERED), place, failure->code);
        failure->most--;
    }
}

static void overlay(const struct kf_decoder *decoder, struct kf_call *call,
                    const struct kf_fault *fault, struct kf_intercept *intercept)
{
    if (!fault || !call->messages[KF_DELIVERED])
        return;
    struct kf_place_filter filter = kf_fault_place_filter(fault, &decoder->shared->topic_table);
    if (fault->rule.drop == KF_DROP_EMPTY) {
        struct kf_message *response = kf_call_change(call, KF_DELIVERED);
        kf_remove_records(response, &filter);
        if (!kf_record_bytes(response) && !kf_message_error(response))
            intercept->not_before_ms =
                call->stage_ms[KF_FORWARDED] +
                kf_get_number(&call->messages[KF_RECEIVED]->root, "MaxWaitMs");
    } else if (fault->rule.error && kf_api_is(call->api, KF_FETCHES) &&
               fails_partitions(call->api, fault, &filter)) {
        struct partition_failure failure = {call, filter, fault->rule.error, SIZE_MAX};
        kf_fetch_session_visit(&decoder->summary.session, fail_fetched_partition, &failure);
    } else if (fault->rule.error) {
        kf_fail_response(kf_call_change(call, KF_DELIVERED), call->messages[KF_RECEIVED],
                         fault->rule.error, &filter);
    }
}

void kf_intercept_response(struct kf_faults *faults, const struct kf_decoder *decoder,
                           struct kf_call *call, bool only_overlay, struct kf_intercept *intercept)
{
    overlay(decoder, call, intercept->overlay, intercept);
    if (only_overlay)
        return;
    struct kf_call_context context = kf_call_context_of(decoder, call, true);
    match_rules(faults, &context, call, intercept);
    if (!intercept->overlay)
        overlay(decoder, call, intercept->match.decider, intercept);
    if (intercept->match.edits)
        kf_match_edit(&intercept->match, &context, kf_call_change(call, KF_DELIVERED));
}

void kf_intercept_rack(struct kf_faults *faults, const struct kf_decoder *decoder,
                       struct kf_call *call, const struct kf_endpoint *endpoint)
{
    struct kf_call_context context = kf_call_context_of(decoder, call, true);
    struct kf_fault *fault =
        endpoint->rack ? kf_faults_rack(faults, endpoint->node, &context) : NULL;
    if (!fault)
        return;
    kf_faults_hit(faults, fault, decoder->connection, NULL);
    if (faults->dry_run)
        return;
    kf_set_text(call->messages[KF_DELIVERED], endpoint->rack,
                strcmp(fault->rule.rack, "null") ? fault->rule.rack : NULL);
    kf_call_add_fault(call, fault->id);
}

/* Racks reach a client only in Metadata, which it asks for when a fetch finds the wrong leader. */
void kf_intercept_prompt_refresh(const struct kf_faults *faults, const struct kf_decoder *decoder,
                                 struct kf_call *call, int64_t *changes_seen)
{
    const struct kf_message *response = call->messages[KF_DELIVERED];
    if (*changes_seen == faults->rack_changes || !kf_api_is(call->api, KF_FETCHES) || !response ||
        kf_message_error(response))
        return;
    /* A partition that holds a share group's records cannot fail. */
    if (call->key == KF_API_SHARE_FETCH && kf_record_bytes(response))
        return;
    struct kf_call_context context = kf_call_context_of(decoder, call, true);
    if (!kf_group_filter_allows_call(faults, kf_faults_get(faults, faults->last_rack_fault),
                                     &context))
        return;
    struct partition_failure failure = {
        call, {.partition = KF_WHOLE_TOPIC}, KF_ERR_NOT_LEADER_OR_FOLLOWER, 1};
    kf_fetch_session_visit(&decoder->summary.session, fail_fetched_partition, &failure);
    if (!failure.most) {
        *changes_seen = faults->rack_changes;
        kf_call_add_fault(call, faults->last_rack_fault);
    }
}

void kf_intercept_release(struct kf_intercept *intercept)
{
    kf_match_release(&intercept->match);
    kf_fault_hold(&intercept->overlay, NULL);
}
