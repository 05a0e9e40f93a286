#include "explore/catalogue.h"

#include <stdlib.h>

#include "base/json.h"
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

kf_catalogue kf_catalogue_for(const struct kf_profile *profile, int64_t session_ms)
{
    kf_catalogue catalogue = {0};
    kf_add_process_faults(&catalogue, profile, session_ms);
    kf_add_request_faults(&catalogue, profile, session_ms);
    add_member_faults(&catalogue, profile, session_ms);
    if (profile->local_brokers &&
        !json_object_get(profile->analysis.outcome.options, "only_groups"))
        add_broker_faults(&catalogue, profile);
    const char *token = kf_json_text(profile->analysis.outcome.options, "run");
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
