#include "ctl/leases.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "fault/selector.h"
#include "relay/clock.h"
#include "runner/console.h"

enum {
    ANSWER_SECONDS = 3,
    /* A proxy ends a fault itself, after its duration. This is for its word of that to arrive. */
    END_GRACE_MS = 1000,
};

static kf_answers ask(const struct kf_leases *leases, size_t proxy, const char *method,
                      const char *path, const json_t *body)
{
    const struct kf_ctl_client *client = leases->streams->client;
    return kf_ctl_ask(client, &client->targets.items[proxy],
                      (struct kf_ctl_request){method, path, body, .seconds = ANSWER_SECONDS});
}

/* No answer is needed: a fault that this does not reach expires. */
static void tell(const struct kf_leases *leases, const struct kf_lease *lease, const char *method,
                 const char *suffix, const json_t *body)
{
    if (!kf_streams_reach(leases->streams, lease->proxy))
        return;
    char *path = kf_format("/v1/rules/%" PRId64 "%s", lease->id, suffix);
    kf_answers answers = ask(leases, lease->proxy, method, path, body);
    kf_answers_free(&answers);
    free(path);
}

static bool allows(const struct kf_rule *rule, const struct kf_member *member,
                   struct kf_error *error)
{
    if (rule->when || rule->edit)
        return KF_FAIL(
            error,
            "a rule with %s runs Lua for each call, so it works only in a script on one proxy",
            rule->when ? "when" : "edit");
    if (member && !member->client)
        return KF_FAIL(error, "%s comes through none of these proxies", member->name);
    bool has_role = rule->member && kf_selector_is_role(rule->member);
    if (!member && has_role && !rule->kill)
        return KF_FAIL(
            error,
            "no one proxy knows who member=%s is; give the member itself, as from group:member()",
            rule->member);
    return rule->member || rule->times < 0 ||
           KF_FAIL(error,
                   "each of several proxies would count times by itself; give the rule a member");
}

/* A name may differ from one proxy to the next, and a member id does not. */
static const char *id_of(const struct kf_member *member)
{
    for (size_t i = member->registrations.count; i-- > 0;)
        if (kf_nonempty(member->registrations.items[i]->id) &&
            member->protocol != KF_PROTOCOL_ASSIGN)
            return member->registrations.items[i]->id;
    return member->name;
}

static json_t *request_for(const struct kf_fault *fault, struct kf_buffer *path)
{
    json_t *keys = json_copy(fault->rule.spelling);
    json_object_del(keys, "after");
    json_object_set_new(keys, "ttl", json_sprintf("%dms", KF_LEASE_MS));
    if (fault->member)
        json_object_set_new(keys, "member", json_string(id_of(fault->member)));
    if (!fault->rule.kill) {
        kf_buffer_puts(path, "/v1/rules");
        return keys;
    }
    /* This route does not wait for the group to be stable. */
    kf_buffer_puts(path, "/v1/groups");
    kf_path_add(path, fault->member->group->id);
    kf_path_add(path, "kill");
    json_t *kill =
        json_pack("{s:O, s:O, s:O, s:O*, s:O*}", "mode", json_object_get(keys, "kill"), "member",
                  json_object_get(keys, "member"), "ttl", json_object_get(keys, "ttl"), "duration",
                  json_object_get(keys, "duration"), "reason", json_object_get(keys, "reason"));
    json_decref(keys);
    return kill;
}

static void arm_on(struct kf_leases *leases, struct kf_fault *fault, size_t proxy)
{
    struct kf_buffer path = {0};
    json_t *body = request_for(fault, &path);
    kf_answers answers = ask(leases, proxy, "POST", kf_buffer_text(&path), body);
    const struct kf_answer *answer = answers.items;
    if (kf_answer_is_good(answer)) {
        KF_PUSH(&leases->all,
                (struct kf_lease){kf_fault_ref(fault), proxy, kf_json_number(answer->json, "id")});
    } else if (!answer->status || answer->status >= 500 ||
               (fault->member && answer->status == 404)) {
        kf_say("fault %" PRId64 " is not armed on %s: %s", fault->id, answer->from->url,
               answer->failure.message);
    } else if (!leases->has_failed) {
        leases->has_failed = true;
        kf_error_set(&leases->failure, "%s refused fault %" PRId64 ": %s", answer->from->url,
                     fault->id, answer->failure.message);
    }
    kf_answers_free(&answers);
    kf_buffer_free(&path);
    json_decref(body);
}

static bool is_for(const struct kf_fault *fault, size_t proxy)
{
    return !fault->member ||
           (fault->member->client && kf_renumbered_origin(fault->member->client->address) == proxy);
}

static void begin(struct kf_remote_faults *remote, struct kf_fault *fault)
{
    struct kf_leases *leases = (struct kf_leases *)remote;
    for (size_t proxy = 0; proxy < remote->proxies; proxy++)
        if (is_for(fault, proxy) && kf_streams_reach(leases->streams, proxy))
            arm_on(leases, fault, proxy);
}

static void release(struct kf_remote_faults *remote, const struct kf_fault *fault)
{
    const struct kf_leases *leases = (struct kf_leases *)remote;
    for (size_t i = 0; i < leases->all.count; i++)
        if (leases->all.items[i].fault == fault)
            tell(leases, &leases->all.items[i], "POST", "/release", NULL);
}

static void drop(struct kf_leases *leases, size_t index)
{
    kf_fault_unref(leases->all.items[index].fault);
    KF_SWAP_REMOVE(&leases->all, index);
}

static void end(struct kf_remote_faults *remote, const struct kf_fault *fault)
{
    struct kf_leases *leases = (struct kf_leases *)remote;
    for (size_t i = leases->all.count; i-- > 0;) {
        const struct kf_lease *lease = &leases->all.items[i];
        if (lease->fault == fault && (fault->removed || !lease->has_ended)) {
            tell(leases, lease, "DELETE", "", NULL);
            drop(leases, i);
        }
    }
}

void kf_leases_open(struct kf_leases *leases, const struct kf_streams *streams,
                    struct kf_faults *faults)
{
    *leases = (struct kf_leases){
        {allows, begin, release, end, streams->client->targets.count}, streams, faults};
    faults->remote = &leases->remote;
}

static bool goes_on(const struct kf_leases *leases, const struct kf_fault *fault)
{
    for (size_t i = 0; i < leases->all.count; i++)
        if (leases->all.items[i].fault == fault && !leases->all.items[i].has_ended)
            return true;
    return false;
}

/* A proxy that has restarted has no faults. Those that have no end of their own are armed again. */
static void arm_again(struct kf_leases *leases, size_t proxy)
{
    for (size_t i = 0; i < leases->faults->live.count; i++) {
        struct kf_fault *fault = leases->faults->live.items[i];
        bool counts = fault->rule.times >= 0 || fault->rule.duration_ms >= 0 || fault->rule.kill;
        if (kf_fault_is_active(fault) && is_for(fault, proxy) && !(counts && fault->hits))
            arm_on(leases, fault, proxy);
    }
}

void kf_leases_on_event(struct kf_leases *leases, size_t proxy, const struct kf_event *event)
{
    if (event && event->type == KF_EVENT_START)
        arm_again(leases, proxy);
    if (event && event->type != KF_EVENT_HIT && event->type != KF_EVENT_FAULT_END)
        return;
    for (size_t i = leases->all.count; i-- > 0;) {
        struct kf_lease *lease = &leases->all.items[i];
        struct kf_fault *fault = lease->fault;
        if (lease->proxy != proxy || (event && event->fault.id != lease->id))
            continue;
        if (!event) {
            drop(leases, i);
            continue;
        }
        if (event->type == KF_EVENT_FAULT_END) {
            lease->has_ended = true;
            if (!goes_on(leases, fault))
                kf_faults_end(leases->faults, fault);
        } else if (!fault->hits++) {
            fault->first_hit_ms = kf_now_ms() + END_GRACE_MS;
        }
        return;
    }
}

size_t kf_leases_renew(struct kf_leases *leases, int64_t ttl_ms)
{
    json_t *body = json_pack("{s:o}", "ttl", json_sprintf("%" PRId64 "ms", ttl_ms));
    size_t count = 0;
    for (size_t i = 0; i < leases->all.count; i++) {
        if (!leases->all.items[i].has_ended) {
            tell(leases, &leases->all.items[i], "PUT", "", body);
            count++;
        }
    }
    json_decref(body);
    return count;
}

void kf_leases_free(struct kf_leases *leases)
{
    while (leases->all.count)
        drop(leases, 0);
    free(leases->all.items);
}
