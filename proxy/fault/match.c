#include "fault/match.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/random.h"
#include "base/text.h"
#include "fault/group_filter.h"
#include "fault/selector.h"
#include "model/identity.h"
#include "wire/client_rack.h"
#include "wire/failure.h"
#include "wire/share.h"

struct kf_place_filter kf_fault_place_filter(const struct kf_fault *fault,
                                             const struct kf_topic_table *topic_table)
{
    const struct kf_rule *rule = &fault->rule;
    return (struct kf_place_filter){
        .group = rule->group,
        .topic = rule->topic,
        .topic_id = rule->topic ? kf_topic_table_id(topic_table, rule->topic) : NULL,
        .partition = (int32_t)rule->partition,
    };
}

static const struct kf_setting *setting_for(const struct kf_rule *rule, const struct kf_api *api)
{
    for (size_t i = 0; i < rule->settings.count; i++)
        if (rule->settings.items[i].api == api)
            return &rule->settings.items[i];
    return NULL;
}

/* Whether the rule is for this kind of message, and could do its work on this one. */
static bool fits(const struct kf_rule *rule, const struct kf_call_context *call_context)
{
    if (!kf_rule_is_for_calls(rule) || (rule->on == KF_ON_RESPONSE) != call_context->is_response)
        return false;
    if (rule->api_names && !(call_context->api && rule->apis[call_context->api->key]))
        return false;
    if (rule->broker >= 0 && rule->broker != call_context->broker)
        return false;
    bool needs_fields =
        rule->error || rule->when || kf_rule_edits(rule) || rule->drop == KF_DROP_EMPTY;
    if (needs_fields && !(call_context->request && call_context->message))
        return false;
    if (rule->client_rack && !kf_request_has_client_rack(call_context->request))
        return false;
    const struct kf_setting *setting = rule->set ? setting_for(rule, call_context->api) : NULL;
    return !rule->set ||
           (setting && kf_path_reaches(call_context->message, &setting->path, rule->set_value));
}

static bool matches_group(const struct kf_rule *rule, const struct kf_call_context *call_context,
                          const struct kf_sender *sender, const struct kf_model *model)
{
    const struct kf_group *group = sender->group;
    if (rule->group) {
        bool named = kf_text_equal(group ? group->id : sender->named_group, rule->group);
        const char *id;
        for (size_t i = 1;
             sender->names_more_groups && (id = kf_request_group(call_context->request, i)); i++)
            named |= strcmp(id, rule->group) == 0;
        if (!named)
            return false;
        group = kf_model_group(model, rule->group);
    }
    if (rule->state == KF_STATE_STABLE)
        return group && kf_group_is_stable(group);
    return rule->state != KF_STATE_REBALANCING || (group && group->rebalance);
}

/* Before a client has members, and for producers, only the request itself can say who sent it. */
static bool names_itself(const struct kf_call_context *call_context, const struct kf_sender *sender,
                         const char *name)
{
    if (kf_text_equal(sender->member_id, name) || kf_text_equal(sender->instance_id, name))
        return true;
    bool produces_beside_members =
        call_context->produces && sender->client && sender->client->members.count;
    return !produces_beside_members && kf_text_equal(call_context->client_id, name);
}

static void warn_of_shared_client(struct kf_faults *faults, struct kf_fault *fault,
                                  const struct kf_member *target)
{
    if (!fault->warned)
        kf_bus_note(faults->bus,
                    "fault %" PRId64 " cannot single out the fetches of %s, which shares its "
                    "process and client id with other members; give each consumer a client.id",
                    fault->id, target->name);
    fault->warned = true;
}

static bool matches_member(struct kf_faults *faults, struct kf_fault *fault,
                           const struct kf_call_context *call_context,
                           const struct kf_sender *sender)
{
    const char *name = fault->rule.member;
    const struct kf_member *member = sender->member;
    const struct kf_member *target = fault->member;
    bool goes_by_name = !target && !kf_selector_is_role(name);
    if (goes_by_name &&
        ((member && kf_member_has_name(member, name)) || names_itself(call_context, sender, name)))
        return true;
    /* Looking a name up among all members is slow, and here could serve only for the warning. */
    if (goes_by_name && member)
        return false;
    if (!target && sender->group)
        target = kf_select_member(sender->group, name);
    if (target && !member && target->client == sender->client &&
        kf_api_is(call_context->api, KF_FETCHES))
        warn_of_shared_client(faults, fault, target);
    return target && target == member;
}

bool kf_fault_is_for_sender(struct kf_faults *faults, struct kf_fault *fault,
                            const struct kf_call_context *call_context,
                            const struct kf_sender *sender)
{
    const struct kf_rule *rule = &fault->rule;
    if (!kf_group_filter_allows_call(faults, fault, call_context))
        return false;
    if ((rule->group || rule->state) && !matches_group(rule, call_context, sender, faults->model))
        return false;
    return !rule->member || matches_member(faults, fault, call_context, sender);
}

struct search {
    struct kf_place_filter scope;
    bool lists_partitions;
    bool found;
};

static void look_at(const struct kf_place *place, void *context)
{
    struct search *search = context;
    search->found |= search->lists_partitions ? kf_filter_matches_partition(&search->scope, place)
                                              : kf_filter_matches_topic(&search->scope, place);
}

static bool asks_for_every_topic(const struct kf_message *request)
{
    const struct kf_value *groups = kf_get(&request->root, "Groups");
    const struct kf_value *topics = kf_get(groups ? kf_first(groups) : &request->root, "Topics");
    bool empty_means_all = request->api->key == KF_API_METADATA && request->version == 0;
    return topics && (topics->is_null || (empty_means_all && !kf_length(topics)));
}

static bool matches_place(const struct kf_fault *fault, const struct kf_call_context *call_context)
{
    if (!call_context->request)
        return false;
    if (kf_api_is(call_context->api, KF_READ_ONLY) && asks_for_every_topic(call_context->request))
        return true;
    struct search search = {
        .scope = kf_fault_place_filter(fault, call_context->topic_table),
        .lists_partitions = kf_api_is(call_context->api, KF_FETCHES) ||
                            kf_field_has_role(&call_context->api->request, KF_ROLE_PARTITION),
    };
    kf_context_visit_places(call_context, look_at, &search);
    return search.found;
}

/* The calls that a rule must pass over, and why; NULL for any other. */
static const char *exemption(const struct kf_fault *fault,
                             const struct kf_call_context *call_context)
{
    const struct kf_rule *rule = &fault->rule;
    if (rule->error == KF_ERR_UNSTABLE_OFFSET_COMMIT &&
        call_context->api->key == KF_API_OFFSET_FETCH &&
        !kf_request_requires_stable(call_context->request))
        return "an OffsetFetch without RequireStable, which no broker answers with "
               "UNSTABLE_OFFSET_COMMIT";
    if ((rule->error == KF_ERR_FETCH_SESSION_ID_NOT_FOUND ||
         rule->error == KF_ERR_INVALID_FETCH_SESSION_EPOCH) &&
        call_context->api->key == KF_API_FETCH &&
        kf_get_number(&call_context->request->root, "SessionEpoch") <= 0)
        return "a Fetch that goes on with no session, and so cannot have lost one";
    if (!call_context->is_response || !call_context->message || !(rule->error || rule->drop))
        return NULL;
    bool loses_connection = rule->drop && rule->drop != KF_DROP_EMPTY;
    bool is_for_all = loses_connection ||
                      (rule->error && !kf_error_is_for_places(call_context->api, rule->error) &&
                       !rule->topic && rule->partition < 0);
    struct kf_place_filter scope = is_for_all
                                       ? (struct kf_place_filter){.partition = KF_WHOLE_TOPIC}
                                       : kf_fault_place_filter(fault, call_context->topic_table);
    int64_t deliveries = kf_share_deliveries(call_context->message, &scope);
    if (loses_connection && deliveries > 1)
        return "a ShareFetch response with records that are being delivered again, lest they run "
               "out of delivery attempts";
    if (!loses_connection && deliveries > 0)
        return "a ShareFetch response with records, which have used up a delivery attempt; "
               "on=request keeps the broker from handing them out";
    return NULL;
}

static bool is_exempt(struct kf_faults *faults, struct kf_fault *fault,
                      const struct kf_call_context *call_context)
{
    const char *why = exemption(fault, call_context);
    if (why && !fault->warned)
        kf_bus_note(faults->bus, "fault %" PRId64 " passes over %s", fault->id, why);
    fault->warned |= why != NULL;
    return why;
}

static bool is_due(struct kf_fault *fault)
{
    const struct kf_rule *rule = &fault->rule;
    int64_t place = ++fault->matches - KF_MAX(rule->skip, 0);
    if (place <= 0 || (rule->every > 0 && place % rule->every != 0))
        return false;
    return rule->chance >= 1 || kf_random_fraction(&fault->random) < rule->chance;
}

static int64_t draw_delay(struct kf_fault *fault)
{
    int64_t delay_ms = KF_MAX(fault->rule.delay_ms, 0);
    int64_t jitter_ms = fault->rule.jitter_ms;
    if (jitter_ms > 0)
        delay_ms +=
            (int64_t)(kf_random_next(&fault->random) % (uint64_t)(2 * jitter_ms + 1)) - jitter_ms;
    return KF_MAX(delay_ms, 0);
}

static bool fires(struct kf_faults *faults, struct kf_fault *fault,
                  const struct kf_call_context *call_context, const struct kf_sender *sender)
{
    const struct kf_rule *rule = &fault->rule;
    if (!kf_fault_is_for_sender(faults, fault, call_context, sender))
        return false;
    if ((rule->topic || rule->partition >= 0) && !matches_place(fault, call_context))
        return false;
    if (rule->when && !(fault->callbacks && fault->callbacks->when(fault, call_context)))
        return false;
    if (fault->ended || is_exempt(faults, fault, call_context) || !is_due(fault))
        return false;
    if (rule->member && kf_selector_is_role(rule->member))
        kf_fault_bind(fault, sender->member);
    kf_faults_hit(faults, fault, call_context->connection, sender->member);
    return true;
}

struct kf_match kf_faults_match(struct kf_faults *faults,
                                const struct kf_call_context *call_context)
{
    struct kf_match match = {0};
    struct kf_sender sender;
    bool knows_sender = false;
    for (size_t i = 0, count = faults->live.count; i < count; i++) {
        struct kf_fault *fault = faults->live.items[i];
        if (!kf_fault_is_active(fault) || fault->hits == fault->rule.times ||
            !fits(&fault->rule, call_context))
            continue;
        if (!knows_sender)
            sender = kf_context_sender(call_context, faults->model);
        knows_sender = true;
        if (!fires(faults, fault, call_context, &sender) || faults->dry_run)
            continue;
        if (!match.hits)
            match.hits = kf_alloc((count - i) * sizeof *match.hits);
        match.hits[match.count++] =
            (struct kf_hit){kf_fault_ref(fault), draw_delay(fault), fault->releases};
        match.edits |= kf_rule_edits(&fault->rule);
        if (!match.decider && (fault->rule.error || fault->rule.drop))
            match.decider = fault;
    }
    return match;
}

void kf_match_release(struct kf_match *match)
{
    for (size_t i = 0; i < match->count; i++)
        kf_fault_unref(match->hits[i].fault);
    free(match->hits);
    *match = (struct kf_match){0};
}

bool kf_match_holds(const struct kf_match *match)
{
    for (size_t i = 0; i < match->count; i++) {
        const struct kf_fault *fault = match->hits[i].fault;
        if (fault->rule.hold && !fault->ended && fault->releases == match->hits[i].releases)
            return true;
    }
    return false;
}

int64_t kf_match_delay_ms(const struct kf_match *match)
{
    int64_t total = 0;
    for (size_t i = 0; i < match->count; i++)
        if (!match->hits[i].fault->removed)
            total += match->hits[i].delay_ms;
    return total;
}

void kf_match_edit(const struct kf_match *match, const struct kf_call_context *call_context,
                   struct kf_message *message)
{
    for (size_t i = 0; i < match->count; i++) {
        const struct kf_fault *fault = match->hits[i].fault;
        const struct kf_setting *setting = setting_for(&fault->rule, message->api);
        if (setting)
            kf_path_assign(message, &setting->path, fault->rule.set_value);
        const char *rack = fault->rule.client_rack;
        if (rack)
            kf_set_client_rack(message, strcmp(rack, "null") == 0 ? NULL : rack);
        if (fault->rule.edit && fault->callbacks && !fault->removed)
            fault->callbacks->edit(fault, call_context, message);
    }
}
