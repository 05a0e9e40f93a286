/* Crashes, freezes, restarts and changes of scale. */
#include "explore/candidate.h"
#include "replay/script_text.h"

enum { PAST_SESSION_MS = 1500, STAYS_MS = 1000, LATENCY_MS = 200, LOAD_MS = 10000 };

static json_t *signal_step(const char *signal)
{
    return kf_fault_step(json_pack("{s:b, s:s}", "member", true, "signal", signal));
}

static json_t *restart_step(void)
{
    return json_pack("{s:s, s:b, s:b}", "kind", "starts", "member", true, "keeps_number", true);
}

/* Takes the steps and the words. */
static void add(kf_catalogue *catalogue, json_t *steps, char *words, const char *why,
                struct kf_candidate candidate)
{
    candidate.steps = steps;
    candidate.words = words;
    candidate.why = candidate.action = why;
    candidate.target = "process";
    candidate.phase = KF_STEADY;
    candidate.key = KF_UNKNOWN;
    kf_catalogue_add(catalogue, candidate);
}

#define CRASH "the kernel kills a process that is out of memory, or its host fails"

/* Takes `keys`. A producer's request names no member, so it is told by its process. */
static json_t *victims_call_step(const struct kf_profile *profile, enum kf_api_key key,
                                 json_t *keys)
{
    json_t *step = kf_call_step(profile, &kf_apis[key], keys);
    json_object_del(step, "member");
    json_object_set_new(step, "process", json_true());
    return step;
}

/* A held answer keeps a process that waits for it where it is. A stalled request never arrives. */
static void add_crash_at(kf_catalogue *catalogue, const struct kf_profile *profile,
                         enum kf_api_key key, bool is_after)
{
    if (!profile->sends[key] || (key == KF_API_OFFSET_COMMIT && !profile->first_commit_ms))
        return;
    json_t *caught = victims_call_step(
        profile, key,
        is_after ? json_pack("{s:s, s:b, s:b}", "on", "response", "hold", true, "id", true)
                 : json_pack("{s:s, s:b}", "drop", "stall", "id", true));
    add(catalogue, json_pack("[oooo]", caught, signal_step("KILL"), restart_step(), kf_end_step()),
        kf_format("a process crashes just %s its %s", is_after ? "after" : "before",
                  kf_apis[key].name),
        CRASH, (struct kf_candidate){.awaits_expiry = true});
}

/*
 * Before KIP-890 a late EndTxn commits the next transaction, which has its output and not yet its
 * offsets (KAFKA-17754). Only a crash at that point shows it.
 */
static void add_torn_transaction(kf_catalogue *catalogue, const struct kf_profile *profile)
{
    if (!profile->sends[KF_API_END_TXN] || !profile->sends[KF_API_PRODUCE])
        return;
    json_t *crash = signal_step("KILL");
    json_object_set_new(crash, "wait", kf_time_json(LATENCY_MS));
    add(catalogue,
        json_pack("[oooooo]",
                  victims_call_step(profile, KF_API_END_TXN,
                                    json_pack("{s:b, s:b}", "hold", true, "id", true)),
                  kf_fault_step(json_pack("{s:s, s:s}", "outage", "all", "duration", "100ms")),
                  victims_call_step(
                      profile, KF_API_PRODUCE,
                      json_pack("{s:s, s:o}", "on", "response", "delay", kf_time_json(STAYS_MS))),
                  kf_end_step(), crash, restart_step()),
        kf_strdup("an EndTxn arrives during the next transaction, and its process crashes"),
        "a load balancer delivers a request late while the client's host is failing",
        (struct kf_candidate){.awaits_expiry = true});
}

static void add_scaling(kf_catalogue *catalogue)
{
    json_t *start = json_pack("{s:s}", "kind", "starts");
    add(catalogue,
        json_pack("[o{s:s, s:b, s:b}o]", json_deep_copy(start), "kind", "stable", "members", true,
                  "fetching", true,
                  kf_fault_step(json_pack("{s:b, s:s, s:o}", "newcomer", true, "signal", "TERM",
                                          "wait", kf_time_json(STAYS_MS)))),
        kf_strdup("one more instance starts, and is ended"), "an autoscaler scales out and in",
        (struct kf_candidate){.awaits_expiry = true});
    add(catalogue, json_pack("[o]", start), kf_strdup("one more instance starts"),
        "an autoscaler or a deploy adds a replica", (struct kf_candidate){.adds_instance = true});
}

/* A service is scaled out when there is load, and then the brokers are slow too. */
static void add_scaling_under_load(kf_catalogue *catalogue, const struct kf_profile *profile)
{
    if (!profile->first_commit_ms || !profile->sends[KF_API_OFFSET_COMMIT])
        return;
    json_t *slow = kf_fault_step(json_pack("{s:s, s:s, s:o, s:o}", "api", "OffsetCommit", "on",
                                           "response", "delay", kf_time_json(LATENCY_MS),
                                           "duration", kf_time_json(LOAD_MS)));
    add(catalogue, json_pack("[o{s:s}]", slow, "kind", "starts"),
        kf_strdup("one more instance starts while commits are answered late"),
        "an autoscaler adds a replica while the brokers are overloaded",
        (struct kf_candidate){.lasts_ms = LOAD_MS, .adds_instance = true});
}

void kf_add_process_faults(kf_catalogue *catalogue, const struct kf_profile *profile,
                           int64_t session_ms)
{
    /* A second copy of a test suite would be no second member, nor would it outlive a crash. */
    bool has_group = profile->group->protocol != KF_PROTOCOL_ASSIGN;
    if (!profile->runs_on)
        return;
    if (!profile->has_processes) {
        if (has_group)
            add_scaling(catalogue);
        return;
    }
    add_crash_at(catalogue, profile, KF_API_OFFSET_COMMIT, true);
    add(catalogue, json_pack("[oo]", signal_step("KILL"), restart_step()),
        kf_strdup("a process crashes"), CRASH, (struct kf_candidate){.awaits_expiry = true});
    add(catalogue, json_pack("[oo]", signal_step("TERM"), restart_step()),
        kf_strdup("a process is restarted"), "a deploy replaces it",
        (struct kf_candidate){.awaits_expiry = true});
    if (has_group)
        add_scaling(catalogue);
    add_crash_at(catalogue, profile, KF_API_OFFSET_COMMIT, false);
    add_crash_at(catalogue, profile, KF_API_END_TXN, true);
    add_crash_at(catalogue, profile, KF_API_END_TXN, false);
    add_crash_at(catalogue, profile, KF_API_PRODUCE, true);
    add_torn_transaction(catalogue, profile);
    if (has_group)
        add_scaling_under_load(catalogue, profile);

    json_t *freeze = signal_step("STOP");
    json_object_set_new(freeze, "duration", kf_time_json(session_ms + PAST_SESSION_MS));
    add(catalogue, json_pack("[o]", freeze), kf_strdup("a process freezes past its session"),
        "a long garbage collection, or a virtual machine that is moved",
        (struct kf_candidate){.lasts_ms = session_ms + PAST_SESSION_MS, .awaits_expiry = true});
}
