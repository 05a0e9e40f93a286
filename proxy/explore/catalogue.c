#include "explore/catalogue.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "explore/candidate.h"
#include "replay/script_text.h"
#include "workload/spec.h"

enum { BLIP_MS = 2000, LONGEST_SESSION_MS = 60000 };

/* Takes `keys`. */
static void add_lasting(kf_catalogue *catalogue, json_t *keys, const char *words, const char *why,
                        struct kf_candidate candidate)
{
    if (candidate.lasts_ms)
        json_object_set_new(keys, "duration", kf_time_json(candidate.lasts_ms));
    candidate.steps = json_pack("[o]", kf_fault_step(keys));
    candidate.words = kf_strdup(words);
    candidate.why = candidate.action = why;
    candidate.target = candidate.stops_a_broker ? "broker" : "member";
    candidate.phase = KF_STEADY;
    candidate.family = candidate.stops_a_broker ? KF_OF_BROKERS : KF_OF_GROUP;
    candidate.key = KF_UNKNOWN;
    kf_catalogue_add(catalogue, candidate);
}

static json_t *for_victim(const char *key, const char *value)
{
    return json_pack("{s:b, s:s}", "member", true, key, value);
}

static void add_member_faults(kf_catalogue *catalogue, const struct kf_profile *profile,
                              int64_t session_ms)
{
    const struct kf_candidate blip = {.lasts_ms = BLIP_MS};
    add_lasting(catalogue, for_victim("kill", "disconnect"), "a member is cut off briefly",
                "its network is down for a moment", blip);
    add_lasting(catalogue, for_victim("outage", "coordinator"), "the coordinator is away briefly",
                "that broker restarts", blip);
    if (profile->group->protocol == KF_PROTOCOL_ASSIGN)
        return;
    add_lasting(catalogue, for_victim("kill", "evict"), "a member is evicted",
                "the coordinator fences it, or an operator removes it",
                (struct kf_candidate){.lasts_ms = BLIP_MS / 2});
    if (session_ms <= LONGEST_SESSION_MS)
        add_lasting(catalogue, for_victim("kill", "silence"), "a member is silent past its session",
                    "a firewall or a route drops its packets",
                    (struct kf_candidate){.lasts_ms = session_ms + BLIP_MS, .awaits_expiry = true});
}

static void add_broker_faults(kf_catalogue *catalogue, const struct kf_profile *profile)
{
    const struct kf_candidate restart = {.lasts_ms = BLIP_MS, .stops_a_broker = true};
    const struct kf_candidate move = {.stops_a_broker = true};
    /* The first broker is also the controller. */
    json_int_t broker = profile->local_brokers;
    add_lasting(catalogue, json_pack("{s:I}", "stop_broker", broker), "a broker restarts",
                "a rolling upgrade of the cluster", restart);
    add_lasting(catalogue, json_pack("{s:I}", "kill_broker", broker), "a broker crashes",
                "its host fails", restart);
    if (profile->local_brokers < 2)
        return;
    add_lasting(catalogue, json_pack("{s:s}", "move_leader", "__consumer_offsets"),
                "the coordinator moves", "the cluster is rebalanced", move);
    if (profile->topic)
        add_lasting(catalogue, json_pack("{s:s}", "move_leader", profile->topic),
                    "the input's leaders move", "the cluster is rebalanced", move);
}

/* A client sees the new partition only when it next asks for metadata, which the error hastens. */
static void add_growth(kf_catalogue *catalogue, const char *topic, const char *token)
{
    json_t *steps = json_pack(
        "[oo]", kf_fault_step(json_pack("{s:s}", "add_partition", topic)),
        kf_fault_step(json_pack("{s:s, s:s, s:s, s:o}", "api", "Fetch", "topic", topic, "error",
                                "NOT_LEADER_OR_FOLLOWER", "duration", kf_time_json(BLIP_MS / 2))));
    char *name = kf_text_replace(topic, token, KF_RUN);
    const char *why = "an operator adds partitions, and then the cluster is rebalanced";
    kf_catalogue_add(catalogue, (struct kf_candidate){
                                    steps, kf_format("%s gets one more partition", name), why,
                                    "topic", why, KF_STEADY, KF_OF_BROKERS, BLIP_MS, KF_UNKNOWN});
    free(name);
}

/* A partition cannot be taken back, so only a run's own topics grow. Streams cannot follow. */
static void add_growths(kf_catalogue *catalogue, const struct kf_profile *profile,
                        const char *token)
{
    const struct kf_group *group = profile->group;
    if (!token || !profile->sends[KF_API_FETCH])
        return;
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i]->streams)
            return;
    for (size_t i = 0; i < group->partitions.count; i++)
        if (!group->partitions.items[i]->index && strstr(group->partitions.items[i]->topic, token))
            add_growth(catalogue, group->partitions.items[i]->topic, token);
}

kf_catalogue kf_catalogue_for(const struct kf_profile *profile, int64_t session_ms)
{
    kf_catalogue catalogue = {0};
    kf_add_process_faults(&catalogue, profile, session_ms);
    kf_add_request_faults(&catalogue, profile, session_ms);
    add_member_faults(&catalogue, profile, session_ms);
    const char *token = kf_json_text(profile->analysis.outcome.options, "run");
    if (profile->local_brokers &&
        !json_object_get(profile->analysis.outcome.options, "only_groups")) {
        add_broker_faults(&catalogue, profile);
        add_growths(&catalogue, profile, token);
    }
    for (size_t i = 0; token && i < catalogue.count; i++)
        kf_json_replace_text(catalogue.items[i].steps, token, KF_RUN);
    return catalogue;
}

void kf_catalogue_free(kf_catalogue *catalogue)
{
    for (size_t i = 0; i < catalogue->count; i++) {
        json_decref(catalogue->items[i].steps);
        free(catalogue->items[i].words);
    }
    free(catalogue->items);
}
