#include "fault/ruling.h"

#include <inttypes.h>

#include "base/random.h"
#include "base/text.h"
#include "fault/bounds.h"
#include "fault/selector.h"
#include "group/identity.h"
#include "wire/client_rack.h"

struct kf_scope kf_fault_scope(const struct kf_fault *fault, const struct kf_catalog *catalog)
{
    const struct kf_rule *rule = &fault->rule;
    return (struct kf_scope){
        .group = rule->group,
        .topic = rule->topic,
        .topic_id = rule->topic ? kf_catalog_id(catalog, rule->topic) : NULL,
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
static bool fits(const struct kf_rule *rule, const struct kf_subject *subject)
{
    if (!kf_rule_is_for_calls(rule) || (rule->on == KF_ON_RESPONSE) != subject->is_response)
        return false;
    if (rule->api_names && !(subject->api && rule->apis[subject->api->key]))
        return false;
    if (rule->broker >= 0 && rule->broker != subject->broker)
        return false;
    bool needs_fields =
        rule->error || rule->when || kf_rule_edits(rule) || rule->drop == KF_DROP_EMPTY;
    if (needs_fields && !(subject->request && subject->message))
        return false;
    if (rule->client_rack && !kf_request_has_client_rack(subject->request))
        return false;
    const struct kf_setting *setting = rule->set ? setting_for(rule, subject->api) : NULL;
    return !rule->set ||
           (setting && kf_path_reaches(subject->message, &setting->path, rule->set_value));
}

static bool matches_group(const struct kf_rule *rule, const struct kf_subject *subject,
                          const struct kf_sender *sender, const struct kf_model *model)
{
    const struct kf_group *group = sender->group;
    if (rule->group) {
        bool named = kf_text_equal(group ? group->id : sender->named_group, rule->group);
        const char *id;
        for (size_t i = 1;
             sender->names_more_groups && (id = kf_request_group(subject->request, i)); i++)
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
static bool names_itself(const struct kf_subject *subject, const struct kf_sender *sender,
                         const char *name)
{
    if (kf_text_equal(sender->member_id, name) || kf_text_equal(sender->instance_id, name))
        return true;
    bool produces_beside_members =
        subject->produces && sender->client && sender->client->members.count;
    return !produces_beside_members && kf_text_equal(subject->client_id, name);
}

static void warn_of_shared_client(struct kf_faults *faults, struct kf_fault *fault,
                                  const struct kf_member *target)
{
    if (!fault->warned)
        kf_stream_note(faults->stream,
                       "fault %" PRId64 " cannot single out the fetches of %s, which shares its "
                       "process and client id with other members; give each consumer a client.id",
                       fault->id, target->name);
    fault->warned = true;
}

static bool matches_member(struct kf_faults *faults, struct kf_fault *fault,
                           const struct kf_subject *subject, const struct kf_sender *sender)
{
    const char *name = fault->rule.member;
    const struct kf_member *member = sender->member;
    const struct kf_member *target = fault->member;
    bool goes_by_name = !target && !kf_selector_is_role(name);
    if (goes_by_name &&
        ((member && kf_member_answers_to(member, name)) || names_itself(subject, sender, name)))
        return true;
    /* Looking a name up among all members is slow, and here could serve only for the warning. */
    if (goes_by_name && member)
        return false;
    if (!target && sender->group)
        target = kf_select_member(sender->group, name);
    if (target && !member && target->client == sender->client &&
        kf_api_is(subject->api, KF_FETCHES))
        warn_of_shared_client(faults, fault, target);
    return target && target == member;
}

bool kf_fault_is_for_sender(struct kf_faults *faults, struct kf_fault *fault,
                            const struct kf_subject *subject, const struct kf_sender *sender)
{
    const struct kf_rule *rule = &fault->rule;
    if (!kf_bounds_hold_call(faults, fault, subject))
        return false;
    if ((rule->group || rule->state) && !matches_group(rule, subject, sender, faults->model))
        return false;
    return !rule->member || matches_member(faults, fault, subject, sender);
}

struct search {
    struct kf_scope scope;
    bool lists_partitions;
    bool found;
};

static void look_at(const struct kf_place *place, void *context)
{
    struct search *search = context;
    search->found |= search->lists_partitions ? kf_scope_holds_partition(&search->scope, place)
                                              : kf_scope_holds_topic(&search->scope, place);
}

static bool asks_for_every_topic(const struct kf_message *request)
{
    const struct kf_value *groups = kf_get(&request->root, "Groups");
    const struct kf_value *topics = kf_get(groups ? kf_first(groups) : &request->root, "Topics");
    bool empty_means_all = request->api->key == KF_API_METADATA && request->version == 0;
    return topics && (topics->is_null || (empty_means_all && !kf_length(topics)));
}

static bool matches_place(const struct kf_fault *fault, const struct kf_subject *subject)
{
    if (!subject->request)
        return false;
    if (kf_api_is(subject->api, KF_ONLY_ASKS) && asks_for_every_topic(subject->request))
        return true;
    struct search search = {
        .scope = kf_fault_scope(fault, subject->catalog),
        .lists_partitions = kf_api_is(subject->api, KF_FETCHES) ||
                            kf_field_holds_role(&subject->api->request, KF_ROLE_PARTITION),
    };
    kf_subject_visit(subject, look_at, &search);
    return search.found;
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
                  const struct kf_subject *subject, const struct kf_sender *sender)
{
    const struct kf_rule *rule = &fault->rule;
    if (!kf_fault_is_for_sender(faults, fault, subject, sender))
        return false;
    if ((rule->topic || rule->partition >= 0) && !matches_place(fault, subject))
        return false;
    if (rule->when && !(fault->callbacks && fault->callbacks->when(fault, subject)))
        return false;
    if (fault->ended || !is_due(fault))
        return false;
    if (rule->member && kf_selector_is_role(rule->member))
        fault->member = sender->member;
    kf_faults_hit(faults, fault, subject->connection, sender->member);
    return true;
}

struct kf_ruling kf_faults_judge(struct kf_faults *faults, const struct kf_subject *subject,
                                 struct kf_arena *arena)
{
    struct kf_ruling ruling = {0};
    struct kf_sender sender;
    bool knows_sender = false;
    for (size_t i = 0, count = faults->live.count; i < count; i++) {
        struct kf_fault *fault = faults->live.items[i];
        if (!kf_fault_is_active(fault) || fault->hits == fault->rule.times ||
            !fits(&fault->rule, subject))
            continue;
        if (!knows_sender)
            sender = kf_subject_sender(subject, faults->model);
        knows_sender = true;
        if (!fires(faults, fault, subject, &sender) || faults->dry_run)
            continue;
        if (!ruling.hits)
            ruling.hits = kf_arena_alloc(arena, (count - i) * sizeof *ruling.hits);
        ruling.hits[ruling.count++] = (struct kf_hit){fault, draw_delay(fault), fault->releases};
        ruling.edits |= kf_rule_edits(&fault->rule);
        if (!ruling.decider && (fault->rule.error || fault->rule.drop))
            ruling.decider = fault;
    }
    return ruling;
}

bool kf_ruling_holds(const struct kf_ruling *ruling)
{
    for (size_t i = 0; i < ruling->count; i++) {
        const struct kf_fault *fault = ruling->hits[i].fault;
        if (fault->rule.hold && !fault->ended && fault->releases == ruling->hits[i].releases)
            return true;
    }
    return false;
}

int64_t kf_ruling_delay_ms(const struct kf_ruling *ruling)
{
    int64_t total = 0;
    for (size_t i = 0; i < ruling->count; i++)
        if (!ruling->hits[i].fault->removed)
            total += ruling->hits[i].delay_ms;
    return total;
}

void kf_ruling_edit(const struct kf_ruling *ruling, const struct kf_subject *subject,
                    struct kf_message *message)
{
    for (size_t i = 0; i < ruling->count; i++) {
        const struct kf_fault *fault = ruling->hits[i].fault;
        const struct kf_setting *setting = setting_for(&fault->rule, message->api);
        if (setting)
            kf_path_assign(message, &setting->path, fault->rule.set_value);
        const char *rack = fault->rule.client_rack;
        if (rack)
            kf_set_client_rack(message, strcmp(rack, "null") == 0 ? NULL : rack);
        if (fault->rule.edit && fault->callbacks && !fault->removed)
            fault->callbacks->edit(fault, subject, message);
    }
}
