#include "explore/catalogue.h"

#include <stdlib.h>

#include "replay/scan.h"

enum {
    LATE_ANSWER_MS = 1000,
    /* Long enough for a client to give up and try again, and short of the shortest session. */
    LATE_REQUEST_MS = 2500,
    LATENCY_MS = 200,
    LATENCY_LASTS_MS = 20000,
    BLIP_MS = 2000,
    LONGEST_SESSION_MS = 60000,
};

#define COORDINATOR_ERRORS "NOT_COORDINATOR", "COORDINATOR_NOT_AVAILABLE"
#define LOADING "COORDINATOR_LOAD_IN_PROGRESS"
enum {
    CLASSIC = KF_IN(EAGER) | KF_IN(COOPERATIVE) | KF_IN(OTHER),
    EPOCHS = KF_IN(CONSUMER) | KF_IN(STREAMS),
    JOINING = KF_STARTING | KF_REBALANCING,
    RUNNING = KF_STEADY | KF_REBALANCING,
};

/*
 * The errors that a broker gives each request in the ordinary course of things. ILLEGAL_GENERATION
 * is not among them, since it needs a generation that has really moved on.
 */
static const struct {
    int key;
    unsigned phases, protocols; /* 0 is all protocols */
    const char *errors[5];
} REQUESTS[] = {
    {KF_API_FIND_COORDINATOR, KF_STARTING, 0, {"COORDINATOR_NOT_AVAILABLE"}},
    {KF_API_JOIN_GROUP, JOINING, 0, {COORDINATOR_ERRORS, LOADING}},
    {KF_API_SYNC_GROUP, JOINING, 0, {COORDINATOR_ERRORS, "REBALANCE_IN_PROGRESS"}},
    {KF_API_HEARTBEAT, KF_STEADY, 0, {COORDINATOR_ERRORS, "REBALANCE_IN_PROGRESS"}},
    {KF_API_CONSUMER_GROUP_HEARTBEAT, KF_STARTING | RUNNING, 0, {COORDINATOR_ERRORS, LOADING}},
    {KF_API_SHARE_GROUP_HEARTBEAT, KF_STARTING | RUNNING, 0, {COORDINATOR_ERRORS, LOADING}},
    {KF_API_STREAMS_GROUP_HEARTBEAT, KF_STARTING | RUNNING, 0, {COORDINATOR_ERRORS, LOADING}},
    {KF_API_OFFSET_FETCH,
     JOINING,
     CLASSIC,
     {COORDINATOR_ERRORS, LOADING, "UNSTABLE_OFFSET_COMMIT"}},
    {KF_API_OFFSET_FETCH,
     JOINING,
     EPOCHS,
     {COORDINATOR_ERRORS, LOADING, "UNSTABLE_OFFSET_COMMIT", "STALE_MEMBER_EPOCH"}},
    {KF_API_OFFSET_COMMIT, KF_STEADY, 0, {COORDINATOR_ERRORS, LOADING}},
    {KF_API_OFFSET_COMMIT, KF_REBALANCING, CLASSIC, {"REBALANCE_IN_PROGRESS", "NOT_COORDINATOR"}},
    {KF_API_OFFSET_COMMIT, KF_REBALANCING, EPOCHS, {"STALE_MEMBER_EPOCH", "NOT_COORDINATOR"}},
    {KF_API_TXN_OFFSET_COMMIT, KF_STEADY, 0, {COORDINATOR_ERRORS, LOADING}},
    {KF_API_END_TXN, KF_STEADY, 0, {COORDINATOR_ERRORS, "CONCURRENT_TRANSACTIONS"}},
    {KF_API_METADATA, KF_STARTING, 0, {"LEADER_NOT_AVAILABLE"}},
    {KF_API_LIST_OFFSETS, KF_STARTING, 0, {"NOT_LEADER_OR_FOLLOWER"}},
    {KF_API_FETCH, KF_STEADY, 0, {"NOT_LEADER_OR_FOLLOWER"}},
    {KF_API_SHARE_FETCH, KF_STEADY, 0, {"NOT_LEADER_OR_FOLLOWER"}},
};

static const char *phase_words(enum kf_phase phase)
{
    return phase == KF_STARTING ? "at the start"
           : phase == KF_STEADY ? "while stable"
                                : "in that rebalance";
}

/* Takes the step and the words. */
static void add(kf_catalogue *catalogue, struct kf_candidate candidate)
{
    char *words = candidate.words;
    candidate.words = kf_format("%s %s", words, phase_words(candidate.phase));
    free(words);
    KF_PUSH(catalogue, candidate);
}

/* Takes `keys` and `what`. */
static void add_for_call(kf_catalogue *catalogue, struct kf_candidate candidate, const char *action,
                         json_t *keys, char *what)
{
    candidate.action = action;
    candidate.step = json_pack("{s:s, s:s}", "kind", "fault", "api", candidate.target);
    json_object_update_new(candidate.step, keys);
    if (!json_object_get(candidate.step, "duration"))
        json_object_set_new(candidate.step, "times", json_integer(1));
    candidate.words = kf_format("%s %s", candidate.target, what);
    free(what);
    add(catalogue, candidate);
}

static void add_network_faults(kf_catalogue *catalogue, struct kf_candidate candidate,
                               const struct kf_api *api)
{
    add_for_call(catalogue, candidate, "lost answer",
                 json_pack("{s:s, s:s}", "on", "response", "drop", "close"),
                 kf_strdup("loses its answer"));
    if (candidate.is_minor)
        return;
    add_for_call(catalogue, candidate, "lost request", json_pack("{s:s}", "drop", "close"),
                 kf_strdup("is lost"));
    candidate.lasts_ms = LATE_ANSWER_MS;
    add_for_call(catalogue, candidate, "late answer",
                 json_pack("{s:s, s:o}", "on", "response", "delay", kf_time_json(LATE_ANSWER_MS)),
                 kf_strdup("is answered late"));
    candidate.lasts_ms = LATE_REQUEST_MS;
    add_for_call(catalogue, candidate, "late request",
                 json_pack("{s:o}", "delay", kf_time_json(LATE_REQUEST_MS)),
                 kf_strdup("arrives late"));
    if (!kf_api_is_reaction(api) && candidate.phase != KF_STARTING)
        add_for_call(catalogue, candidate, "latency",
                     json_pack("{s:s, s:o, s:o}", "on", "response", "delay",
                               kf_time_json(LATENCY_MS), "duration",
                               kf_time_json(LATENCY_LASTS_MS)),
                     kf_strdup("is always answered a little late"));
}

static void add_request_faults(kf_catalogue *catalogue, const struct kf_profile *profile,
                               size_t row, enum kf_phase phase)
{
    const struct kf_api *api = &kf_apis[REQUESTS[row].key];
    bool is_minor = !kf_api_is(api, KF_COORDINATES | KF_PRODUCES);
    struct kf_candidate candidate = {.target = api->name, .phase = phase, .is_minor = is_minor};
    for (size_t i = 0; i < KF_COUNT(REQUESTS[row].errors) && REQUESTS[row].errors[i]; i++) {
        const char *error = REQUESTS[row].errors[i];
        if (strcmp(error, "UNSTABLE_OFFSET_COMMIT") == 0 && !profile->requires_stable)
            continue;
        struct kf_candidate refusal = candidate;
        refusal.starts_rebalance =
            api->key == KF_API_HEARTBEAT && strcmp(error, "REBALANCE_IN_PROGRESS") == 0;
        /* Leaders move one partition at a time. */
        bool by_partition =
            is_minor && api->key != KF_API_FIND_COORDINATOR && api->key != KF_API_METADATA;
        add_for_call(catalogue, refusal, error,
                     by_partition ? json_pack("{s:s, s:i}", "error", error, "partition", 0)
                                  : json_pack("{s:s}", "error", error),
                     kf_format("gets %s", error));
    }
    add_network_faults(catalogue, candidate, api);
}

static void add_member_fault(kf_catalogue *catalogue, const char *key, const char *value,
                             int64_t ms, const char *words)
{
    json_t *step =
        json_pack("{s:s, s:s, s:o}", "kind", "fault", key, value, "duration", kf_time_json(ms));
    add(catalogue, (struct kf_candidate){step, kf_strdup(words), "member", words, ms, KF_STEADY});
}

static void add_reader_faults(kf_catalogue *catalogue)
{
    add_member_fault(catalogue, "kill", "disconnect", BLIP_MS, "a reader is cut off briefly");
    add_member_fault(catalogue, "outage", "coordinator", BLIP_MS,
                     "the coordinator is away briefly");
}

static void add_member_faults(kf_catalogue *catalogue, const struct kf_profile *profile)
{
    add_member_fault(catalogue, "kill", "evict", BLIP_MS / 2, "a member is evicted");
    /* A classic member can be told to rejoin, which is a plainer way to a rebalance. */
    catalogue->items[catalogue->count - 1].starts_rebalance = profile->group->broker_assigns;
    add_member_fault(catalogue, "kill", "disconnect", BLIP_MS, "a member is cut off briefly");
    add_member_fault(catalogue, "outage", "coordinator", BLIP_MS,
                     "the coordinator is away briefly");
    if (profile->session_ms > 0 && profile->session_ms <= LONGEST_SESSION_MS)
        add_member_fault(catalogue, "kill", "silence", profile->session_ms + BLIP_MS,
                         "a member is silent past its session");
    /* A second copy of a test suite would be no second member. */
    if (profile->runs_on)
        add(catalogue, (struct kf_candidate){json_pack("{s:s}", "kind", "starts"),
                                             kf_strdup("one more instance starts"), "member",
                                             "starts", profile->forming_ms + BLIP_MS, KF_STEADY,
                                             .starts_rebalance = true, .adds_member = true});
}

kf_catalogue kf_catalogue_for(const struct kf_profile *profile)
{
    kf_catalogue catalogue = {0};
    bool are_readers = profile->group->protocol == KF_PROTOCOL_ASSIGN;
    for (size_t row = 0; row < KF_COUNT(REQUESTS); row++) {
        unsigned protocols = REQUESTS[row].protocols;
        if (!profile->sends[REQUESTS[row].key] ||
            (protocols && !(protocols & 1U << profile->group->protocol)))
            continue;
        for (unsigned phase = KF_STARTING; phase <= KF_REBALANCING; phase <<= 1)
            if (REQUESTS[row].phases & phase && !(are_readers && phase == KF_REBALANCING))
                add_request_faults(&catalogue, profile, row, phase);
    }
    if (are_readers)
        add_reader_faults(&catalogue);
    else
        add_member_faults(&catalogue, profile);
    return catalogue;
}

void kf_catalogue_free(kf_catalogue *catalogue)
{
    for (size_t i = 0; i < catalogue->count; i++) {
        json_decref(catalogue->items[i].step);
        free(catalogue->items[i].words);
    }
    free(catalogue->items);
}
