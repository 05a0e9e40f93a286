#include "fault/faults.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/duration.h"
#include "base/random.h"
#include "fault/group_filter.h"
#include "fault/real_brokers.h"
#include "fault/selector.h"
#include "fault/signalling.h"
#include "model/identity.h"

static void emit(const struct kf_faults *faults, enum kf_event_type type,
                 const struct kf_fault *fault, int64_t connection, const struct kf_member *member)
{
    const struct kf_registration *registration = member ? kf_member_registration(member) : NULL;
    struct kf_event event = {
        type,
        .connection = connection,
        .fault = {fault->id, type == KF_EVENT_FAULT ? fault->rule.spelling : NULL,
                  faults->dry_run ? KF_ACTION_COUNT : KF_ACTION_WORDS[kf_rule_action(&fault->rule)],
                  member ? member->group->id : NULL, member ? member->name : NULL,
                  registration ? registration->id : NULL,
                  type == KF_EVENT_FAULT                         ? fault->asker
                  : type == KF_EVENT_FAULT_END && fault->removed ? faults->asker
                                                                 : NULL},
    };
    if (!faults->remote)
        kf_bus_emit(faults->bus, &event);
}

static void changed(const struct kf_faults *faults)
{
    if (faults->on_change)
        faults->on_change(faults->context);
}

static bool has_victim(const struct kf_rule *rule)
{
    return rule->kill || rule->signal;
}

static const struct kf_member *find_victim(const struct kf_faults *faults,
                                           const struct kf_fault *fault)
{
    const struct kf_rule *rule = &fault->rule;
    for (size_t i = 0; kf_group_or_readers(faults->model, i); i++) {
        const struct kf_group *group = kf_group_or_readers(faults->model, i);
        if (!kf_group_is_stable(group) || (rule->group && strcmp(rule->group, group->id) != 0))
            continue;
        const struct kf_member *member = kf_select_member(group, rule->member);
        if (member && member->client && !kf_member_kill(member) &&
            kf_group_filter_allows_group(faults, fault, group->id))
            return member;
    }
    return NULL;
}

static void start_kill(struct kf_faults *faults, struct kf_fault *fault)
{
    const struct kf_member *victim = fault->member;
    const struct kf_rule *rule = &fault->rule;
    bool shares_client = kf_member_shares_client(victim);
    fault->by_heartbeat =
        victim->protocol != KF_PROTOCOL_ASSIGN && (shares_client || rule->kill == KF_KILL_EVICT);
    fault->has_hit = !fault->by_heartbeat;
    faults->live_kills++;
    emit(faults, KF_EVENT_FAULT, fault, 0, victim);
    if (shares_client)
        kf_bus_note(faults->bus,
                    "%s shares its process and client id with other members, so its "
                    "connections cannot be told apart: it is told that its id is unknown, and "
                    "kept from rejoining. So is any newcomer from that client; a client.id for "
                    "each consumer avoids this",
                    victim->name);
    if (rule->kill != KF_KILL_EVICT && rule->duration_ms >= 0 &&
        rule->duration_ms < victim->session_timeout_ms)
        kf_bus_note(faults->bus,
                    "the kill of %s lasts %s, less than its session timeout of %s, so the "
                    "group may never notice; see --session-timeout and the mode evict",
                    victim->name, kf_duration_show(rule->duration_ms).text,
                    kf_duration_show(victim->session_timeout_ms).text);
}

static void send_signal(struct kf_faults *faults, struct kf_fault *fault)
{
    if (!kf_signal_send(faults, fault)) {
        kf_faults_remove(faults, fault);
        return;
    }
    int64_t pid = fault->member->client->pid;
    kf_faults_hit(faults, fault, 0, fault->member);
    if (fault->rule.signal == KF_SIGNAL_STOP) {
        fault->stopped_pid = pid;
        return;
    }
    /* A stopped process keeps a TERM until it is continued. */
    for (size_t i = 0; fault->rule.signal != KF_SIGNAL_TERM && i < faults->live.count; i++)
        if (faults->live.items[i]->stopped_pid == pid)
            kf_faults_remove(faults, faults->live.items[i]);
    kf_faults_remove(faults, fault);
}

static void note_rack_change(struct kf_faults *faults, const struct kf_fault *fault)
{
    faults->rack_changes++;
    faults->last_rack_fault = fault->id;
}

static int64_t engages_at(const struct kf_fault *fault)
{
    return fault->armed_ms + KF_MAX(fault->rule.after_ms, 0);
}

static void engage_if_due(struct kf_faults *faults, struct kf_fault *fault, int64_t now_ms)
{
    if (fault->engaged || fault->ended || now_ms < engages_at(fault))
        return;
    if (has_victim(&fault->rule) && !fault->member) {
        kf_fault_bind(fault, find_victim(faults, fault));
        if (!fault->member)
            return;
    }
    fault->engaged = true;
    faults->live_toxics += fault->rule.toxic != 0;
    if (faults->remote) {
        faults->remote->begin(faults->remote, fault);
        return;
    }
    if (faults->dry_run) {
        if (has_victim(&fault->rule) || kf_rule_is_for_real_brokers(&fault->rule))
            kf_faults_hit(faults, fault, 0, fault->member);
        changed(faults);
        return;
    }
    if (fault->rule.kill)
        start_kill(faults, fault);
    if (fault->rule.signal)
        send_signal(faults, fault);
    if (fault->rule.rack)
        note_rack_change(faults, fault);
    if (fault->rule.stop_broker >= 0 || fault->rule.kill_broker >= 0)
        kf_faults_hit(faults, fault, 0, NULL);
    if (kf_rule_is_for_real_brokers(&fault->rule))
        faults->real_brokers->begin(faults->real_brokers, fault);
    changed(faults);
}

static bool refuse_out_of_bounds(struct kf_faults *faults, struct kf_fault *fault)
{
    const char *group = fault->member ? fault->member->group->id : fault->rule.group;
    if (!group || kf_group_filter_allows_group(faults, fault, group))
        return false;
    emit(faults, KF_EVENT_FAULT, fault, 0, NULL);
    kf_bus_note(faults->bus, "fault %" PRId64 " is refused: the group %s is outside %s", fault->id,
                group,
                kf_group_filter_allows_group(faults, NULL, group) ? "its scope" : "--only-group");
    kf_faults_remove(faults, fault);
    return true;
}

static void start(struct kf_faults *faults, struct kf_fault *fault)
{
    fault->armed_ms = faults->bus->now_ms();
    if (refuse_out_of_bounds(faults, fault))
        return;
    bool names_victim_at_once =
        fault->rule.kill && fault->member && fault->rule.after_ms <= 0 && !faults->dry_run;
    if (!names_victim_at_once)
        emit(faults, KF_EVENT_FAULT, fault, 0, NULL);
    engage_if_due(faults, fault, fault->armed_ms);
    changed(faults);
}

struct kf_fault *kf_faults_arm(struct kf_faults *faults, struct kf_rule *rule, void *owner,
                               const struct kf_member *member, struct kf_fault_limits limits)
{
    struct kf_fault *fault = kf_alloc(sizeof *fault);
    fault->limits = limits;
    json_incref(limits.groups);
    fault->id = ++faults->last_id;
    fault->rule = *rule;
    fault->owner = owner;
    fault->asker = kf_strdup(faults->asker);
    kf_fault_bind(fault, member);
    uint64_t id_mixer = (uint64_t)fault->id;
    fault->random = faults->seed ^ kf_random_next(&id_mixer);
    *rule = (struct kf_rule){0};
    KF_PUSH(&faults->all, fault);
    KF_PUSH(&faults->live, kf_fault_ref(fault));
    if (faults->begun)
        start(faults, fault);
    return fault;
}

void kf_faults_amend(struct kf_faults *faults, struct kf_fault *fault, struct kf_rule *rule)
{
    kf_rule_free(&fault->rule);
    fault->rule = *rule;
    *rule = (struct kf_rule){0};
    emit(faults, KF_EVENT_FAULT, fault, 0, NULL);
    changed(faults);
}

void kf_faults_expire_at(struct kf_faults *faults, struct kf_fault *fault, int64_t at_ms)
{
    fault->limits.expires_ms = at_ms;
    changed(faults);
}

void kf_faults_begin(struct kf_faults *faults)
{
    faults->begun = true;
    for (size_t i = 0; i < faults->all.count; i++)
        start(faults, faults->all.items[i]);
}

void kf_faults_end(struct kf_faults *faults, struct kf_fault *fault)
{
    if (faults->remote)
        faults->remote->end(faults->remote, fault);
    if (fault->ended)
        return;
    fault->ended = true;
    fault->ended_ms = faults->begun ? faults->bus->now_ms() : 0;
    bool has_acted = fault->engaged && !faults->dry_run && !faults->remote;
    bool was_killing = has_acted && fault->rule.kill;
    faults->live_kills -= was_killing;
    faults->live_toxics -= fault->engaged && fault->rule.toxic;
    if (has_acted && fault->rule.rack)
        note_rack_change(faults, fault);
    kf_signal_undo(faults, fault);
    if (has_acted && kf_rule_is_for_real_brokers(&fault->rule))
        faults->real_brokers->end(faults->real_brokers, fault->id);
    if (faults->begun)
        emit(faults, KF_EVENT_FAULT_END, fault, 0,
             was_killing || fault->stopped_pid ? fault->member : NULL);
    changed(faults);
}

static int64_t ends_at(const struct kf_fault *fault)
{
    return fault->hits && fault->rule.duration_ms >= 0
               ? fault->first_hit_ms + fault->rule.duration_ms
               : INT64_MAX;
}

static int64_t expires_at(const struct kf_fault *fault)
{
    return fault->limits.expires_ms ? fault->limits.expires_ms : INT64_MAX;
}

/* It has used up its `times`, and nothing waits for it. */
static bool is_spent(const struct kf_fault *fault)
{
    return !fault->ended && fault->hits == fault->rule.times && fault->references == 1 &&
           kf_rule_is_for_calls(&fault->rule) && fault->rule.duration_ms < 0;
}

/* A script that arms one rule after another would make every request slower for ever. */
static void end_spent(struct kf_faults *faults)
{
    enum { MOST_SPENT = 100 };
    size_t spent = 0;
    for (size_t i = faults->live.count; i-- > 0;)
        if (is_spent(faults->live.items[i]) && ++spent > MOST_SPENT)
            kf_faults_end(faults, faults->live.items[i]);
}

int64_t kf_faults_advance(struct kf_faults *faults)
{
    end_spent(faults);
    int64_t now_ms = faults->bus->now_ms();
    int64_t next_ms = INT64_MAX;
    size_t kept = 0;
    for (size_t i = 0; faults->begun && i < faults->live.count; i++) {
        if (!faults->live.items[i]->ended && now_ms >= expires_at(faults->live.items[i])) {
            kf_bus_note(faults->bus, "fault %" PRId64 " has outlived its ttl, and is undone",
                        faults->live.items[i]->id);
            kf_faults_remove(faults, faults->live.items[i]);
        }
        engage_if_due(faults, faults->live.items[i], now_ms);
        if (now_ms >= ends_at(faults->live.items[i]))
            kf_faults_end(faults, faults->live.items[i]);
    }
    for (size_t i = 0; i < faults->live.count; i++) {
        struct kf_fault *fault = faults->live.items[i];
        if (fault->ended) {
            kf_fault_unref(fault);
            continue;
        }
        faults->live.items[kept++] = fault;
        next_ms = KF_MIN(next_ms, now_ms < engages_at(fault) ? engages_at(fault) : ends_at(fault));
        next_ms = KF_MIN(next_ms, expires_at(fault));
    }
    faults->live.count = kept;
    return next_ms;
}

bool kf_faults_await_victim(const struct kf_faults *faults)
{
    for (size_t i = 0; i < faults->live.count; i++)
        if (has_victim(&faults->live.items[i]->rule) && !faults->live.items[i]->engaged)
            return true;
    return false;
}

void kf_faults_remove(struct kf_faults *faults, struct kf_fault *fault)
{
    fault->removed = true;
    kf_faults_end(faults, fault);
    changed(faults);
}

void kf_faults_remove_owned_by(struct kf_faults *faults, const void *owner)
{
    for (size_t i = 0; i < faults->all.count; i++)
        if (faults->all.items[i]->owner == owner)
            kf_faults_remove(faults, faults->all.items[i]);
}

void kf_faults_remove_all(struct kf_faults *faults)
{
    for (size_t i = 0; i < faults->all.count; i++)
        if (!faults->all.items[i]->removed)
            kf_faults_remove(faults, faults->all.items[i]);
}

void kf_faults_release_processes(struct kf_faults *faults)
{
    for (size_t i = 0; i < faults->live.count; i++)
        if (faults->live.items[i]->rule.signal)
            kf_faults_remove(faults, faults->live.items[i]);
    faults->processes = NULL;
    faults->command_is_over = true;
}

void kf_faults_release(struct kf_faults *faults, struct kf_fault *fault)
{
    fault->releases++;
    if (faults->remote)
        faults->remote->release(faults->remote, fault);
    changed(faults);
}

void kf_faults_hit(struct kf_faults *faults, struct kf_fault *fault, int64_t connection,
                   const struct kf_member *member)
{
    if (fault->hits++ == 0) {
        fault->first_hit_ms = faults->bus->now_ms();
        changed(faults);
    }
    emit(faults, KF_EVENT_HIT, fault, connection, member);
}

static int compare_id(const void *id, const void *entry)
{
    return kf_compare(*(const int64_t *)id, (*(struct kf_fault *const *)entry)->id);
}

struct kf_fault *kf_faults_get(const struct kf_faults *faults, int64_t id)
{
    struct kf_fault **found = faults->all.count ? bsearch(&id, faults->all.items, faults->all.count,
                                                          sizeof *found, compare_id)
                                                : NULL;
    return found ? *found : NULL;
}

struct kf_fault *kf_faults_rack(const struct kf_faults *faults, int32_t broker,
                                const struct kf_call_context *call_context)
{
    for (size_t i = faults->live.count; i-- > 0;) {
        struct kf_fault *fault = faults->live.items[i];
        if (fault->rule.rack && fault->rule.broker == broker && kf_fault_is_active(fault) &&
            kf_group_filter_allows_call(faults, fault, call_context))
            return fault;
    }
    return NULL;
}

void kf_fault_bind(struct kf_fault *fault, const struct kf_member *member)
{
    kf_member_unref(fault->member);
    fault->member = kf_member_ref(member);
}

/* The count is no part of the state that `const` protects. */
struct kf_fault *kf_fault_ref(const struct kf_fault *fault)
{
    struct kf_fault *counted = (struct kf_fault *)fault;
    if (counted)
        counted->references++;
    return counted;
}

void kf_fault_unref(const struct kf_fault *fault)
{
    assert(!fault || fault->references);
    if (fault)
        ((struct kf_fault *)fault)->references--;
}

void kf_fault_hold(struct kf_fault **slot, const struct kf_fault *fault)
{
    struct kf_fault *old = *slot;
    *slot = kf_fault_ref(fault);
    kf_fault_unref(old);
}

void kf_fault_free(struct kf_fault *fault)
{
    kf_member_unref(fault->member);
    kf_rule_free(&fault->rule);
    json_decref(fault->limits.groups);
    free(fault->asker);
    free(fault);
}

void kf_faults_free(struct kf_faults *faults)
{
    for (size_t i = 0; i < faults->all.count; i++)
        kf_fault_free(faults->all.items[i]);
    free(faults->all.items);
    free(faults->live.items);
    kf_map_free(&faults->coordinators, free);
}
