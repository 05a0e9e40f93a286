/* What a broker or the network can do to one request. */
#include <stdlib.h>

#include "explore/candidate.h"
#include "replay/script_text.h"
#include "wire/api.h"

enum {
    LATE_ANSWER_MS = 1000,
    /* Long enough for a client to give up and try again, and short of the shortest session. */
    LATE_REQUEST_MS = 2500,
    LONGEST_BACKOFF_MS = 1200, /* retry.backoff.max.ms, and its jitter */
    /* What an abort has dropped is lost only once later input has been committed. */
    ABORT_MS = 3000,
    LATENCY_MS = 200,
    LATENCY_LASTS_MS = 6000,
    CLASSIC = KF_IN(EAGER) | KF_IN(COOPERATIVE) | KF_IN(OTHER),
    EPOCHS = KF_IN(CONSUMER) | KF_IN(STREAMS),
    JOINING = KF_STARTING | KF_RECOVERING,
    RUNNING = KF_STEADY | KF_RECOVERING,
    ALWAYS = KF_STARTING | RUNNING,
};

/* Each error, and what makes a broker give it. `is_after` is for one that comes once it has acted.
 */
enum error {
    NONE,
    MOVED,
    NO_COORDINATOR,
    LOADING,
    MOVED_AFTER,
    TIMED_OUT,
    TOLD_TO_REJOIN,
    REJOINING,
    UNSTABLE,
    STALE_EPOCH,
    FENCED_EPOCH,
    OLD_GENERATION,
    LOST_GENERATION,
    CONCURRENT,
    EXPIRED_TRANSACTION,
    NO_LEADER,
    NOT_LEADER,
    NEW_LEADER_EPOCH,
    FEW_REPLICAS,
    FEW_REPLICAS_AFTER,
    LOST_SESSION,
    LOST_SHARE_SESSION,
};
/* clang-format off */
static const struct {
    const char *name, *why;
    bool is_after, needs_rebalance;
} ERRORS[] = {
    [MOVED] = {"NOT_COORDINATOR", "the coordinator has moved, as when a broker restarts"},
    [NO_COORDINATOR] = {"COORDINATOR_NOT_AVAILABLE", "the coordinator's partition has no leader, or too few replicas"},
    [LOADING] = {"COORDINATOR_LOAD_IN_PROGRESS", "a new coordinator is still reading its log"},
    [MOVED_AFTER] = {"NOT_COORDINATOR", "the coordinator moves while its write is being replicated", true},
    [TIMED_OUT] = {"REQUEST_TIMED_OUT", "the followers are slow to copy what the leader has written", true},
    [TOLD_TO_REJOIN] = {"REBALANCE_IN_PROGRESS", "another member joins or leaves just then"},
    [REJOINING] = {"REBALANCE_IN_PROGRESS", "it comes between the group's joins and its syncs", false, true},
    [UNSTABLE] = {"UNSTABLE_OFFSET_COMMIT", "a transaction with offsets for that partition is still open"},
    [STALE_EPOCH] = {"STALE_MEMBER_EPOCH", "the member's epoch rises while the request is on its way"},
    [FENCED_EPOCH] = {"FENCED_MEMBER_EPOCH", "the member has missed an answer that raised its epoch"},
    [OLD_GENERATION] = {"ILLEGAL_GENERATION", "the rebalance ends while the request is on its way", false, true},
    [LOST_GENERATION] = {"ILLEGAL_GENERATION", "the coordinator moves away and back after the joins, and loads the last generation that it stored"},
    [CONCURRENT] = {"CONCURRENT_TRANSACTIONS", "the markers of the last transaction are still being written"},
    [EXPIRED_TRANSACTION] = {"INVALID_PRODUCER_EPOCH", "the coordinator has aborted a transaction that ran past its timeout"},
    [NO_LEADER] = {"LEADER_NOT_AVAILABLE", "a leader is being elected"},
    [NOT_LEADER] = {"NOT_LEADER_OR_FOLLOWER", "the partition's leader has moved"},
    [NEW_LEADER_EPOCH] = {"FENCED_LEADER_EPOCH", "the partition's replicas have changed"},
    [FEW_REPLICAS] = {"NOT_ENOUGH_REPLICAS", "fewer replicas are in sync than min.insync.replicas"},
    [FEW_REPLICAS_AFTER] = {"NOT_ENOUGH_REPLICAS_AFTER_APPEND", "a replica falls out of sync during the write", true},
    [LOST_SESSION] = {"FETCH_SESSION_ID_NOT_FOUND", "the broker's cache of fetch sessions is full"},
    [LOST_SHARE_SESSION] = {"SHARE_SESSION_NOT_FOUND", "the broker has restarted, or has dropped the session"},
};

static const struct row {
    enum kf_api_key key;
    enum kf_family family;
    unsigned phases, protocols; /* 0 is all protocols */
    enum error errors[6];
} REQUESTS[] = {
    {KF_API_PRODUCE, KF_OF_OUTPUT, KF_STEADY, 0, {NOT_LEADER, FEW_REPLICAS, FEW_REPLICAS_AFTER, TIMED_OUT, EXPIRED_TRANSACTION}},
    {KF_API_INIT_PRODUCER_ID, KF_OF_OUTPUT, KF_STARTING, 0, {LOADING}},
    {KF_API_ADD_PARTITIONS_TO_TXN, KF_OF_OUTPUT, KF_STEADY, 0, {MOVED, CONCURRENT}},
    {KF_API_ADD_OFFSETS_TO_TXN, KF_OF_OUTPUT, KF_STEADY, 0, {MOVED, CONCURRENT}},
    {KF_API_TXN_OFFSET_COMMIT, KF_OF_OUTPUT, KF_STEADY, 0, {MOVED, LOADING, TIMED_OUT}},
    {KF_API_TXN_OFFSET_COMMIT, KF_OF_OUTPUT, KF_RECOVERING, CLASSIC, {OLD_GENERATION}},
    {KF_API_END_TXN, KF_OF_OUTPUT, KF_STEADY, 0, {MOVED, NO_COORDINATOR, CONCURRENT, MOVED_AFTER}},
    {KF_API_FIND_COORDINATOR, KF_OF_GROUP, JOINING, 0, {NO_COORDINATOR}},
    {KF_API_JOIN_GROUP, KF_OF_GROUP, JOINING, 0, {MOVED, NO_COORDINATOR, LOADING}},
    {KF_API_SYNC_GROUP, KF_OF_GROUP, JOINING, 0, {MOVED, NO_COORDINATOR, TOLD_TO_REJOIN}},
    {KF_API_HEARTBEAT, KF_OF_GROUP, KF_STEADY, 0, {MOVED, NO_COORDINATOR, TOLD_TO_REJOIN}},
    {KF_API_CONSUMER_GROUP_HEARTBEAT, KF_OF_GROUP, ALWAYS, 0, {MOVED, NO_COORDINATOR, LOADING, FENCED_EPOCH}},
    {KF_API_SHARE_GROUP_HEARTBEAT, KF_OF_GROUP, ALWAYS, 0, {MOVED, NO_COORDINATOR, LOADING, FENCED_EPOCH}},
    {KF_API_STREAMS_GROUP_HEARTBEAT, KF_OF_GROUP, ALWAYS, 0, {MOVED, NO_COORDINATOR, LOADING, FENCED_EPOCH}},
    {KF_API_OFFSET_FETCH, KF_OF_GROUP, JOINING, ~(unsigned)EPOCHS, {MOVED, NO_COORDINATOR, LOADING, UNSTABLE}},
    {KF_API_OFFSET_FETCH, KF_OF_GROUP, JOINING, EPOCHS, {MOVED, NO_COORDINATOR, LOADING, UNSTABLE, STALE_EPOCH}},
    {KF_API_OFFSET_COMMIT, KF_OF_GROUP, KF_STEADY, 0, {MOVED, NO_COORDINATOR, LOADING, MOVED_AFTER, TIMED_OUT}},
    {KF_API_OFFSET_COMMIT, KF_OF_GROUP, KF_RECOVERING, CLASSIC, {REJOINING, MOVED}},
    {KF_API_OFFSET_COMMIT, KF_OF_GROUP, KF_RECOVERING, EPOCHS, {STALE_EPOCH, MOVED}},
    {KF_API_SHARE_ACKNOWLEDGE, KF_OF_GROUP, KF_STEADY, 0, {NOT_LEADER}},
    {KF_API_METADATA, KF_OF_INPUT, KF_STARTING, 0, {NO_LEADER}},
    {KF_API_LIST_OFFSETS, KF_OF_INPUT, KF_STARTING, 0, {NOT_LEADER}},
    {KF_API_FETCH, KF_OF_INPUT, KF_STEADY, 0, {NOT_LEADER, NEW_LEADER_EPOCH, LOST_SESSION}},
    {KF_API_SHARE_FETCH, KF_OF_INPUT, KF_STEADY, 0, {NOT_LEADER, LOST_SHARE_SESSION}},
};

/* A member's request is held until another member's has been answered. */
static const struct {
    enum kf_api_key held, other;
    enum kf_phase phase;
} OVERTAKINGS[] = {
    {KF_API_OFFSET_COMMIT, KF_API_OFFSET_COMMIT, KF_STEADY},
    {KF_API_SYNC_GROUP, KF_API_SYNC_GROUP, KF_RECOVERING},
    {KF_API_OFFSET_COMMIT, KF_API_OFFSET_FETCH, KF_RECOVERING},
};
/* clang-format on */

struct aim {
    kf_catalogue *catalogue;
    const struct kf_profile *profile;
    const struct kf_api *api;
    struct kf_candidate candidate;
};

/* Takes `steps`. */
static void add_steps(const struct aim *aim, json_t *steps, const char *what, const char *why,
                      int64_t lasts_ms)
{
    struct kf_candidate candidate = aim->candidate;
    candidate.steps = steps;
    candidate.words = kf_format("%s %s", aim->api->name, what);
    candidate.why = candidate.action = why;
    candidate.target = aim->api->name;
    candidate.key = aim->api->key;
    candidate.lasts_ms = lasts_ms;
    /* At the start no one is a member yet. */
    if (candidate.phase == KF_STARTING)
        json_object_del(json_array_get(steps, 0), "member");
    kf_catalogue_add(aim->catalogue, candidate);
}

/* Takes `keys`. A request that recurs shows that the client has got over it by coming again. */
static void add(const struct aim *aim, json_t *keys, const char *what, const char *why,
                int64_t lasts_ms)
{
    json_t *step = kf_call_step(aim->profile, aim->api, keys);
    json_t *steps = json_pack("[o]", step);
    bool has_failed = json_object_get(step, "error") || json_object_get(step, "drop");
    if (has_failed && !kf_api_is_reaction(aim->api) && aim->candidate.phase == KF_STEADY &&
        aim->api->key != KF_API_METADATA)
        json_array_append_new(
            steps, kf_fault_step(json_pack("{s:O*, s:s, s:i, s:b}", "member",
                                           json_object_get(step, "member"), "api", aim->api->name,
                                           "times", 1, "optional", true)));
    /* The next commit may be a new one, while the failed one still waits to be sent again. */
    bool may_be_retried = has_failed && aim->api->key == KF_API_OFFSET_COMMIT;
    add_steps(aim, steps, what, why, may_be_retried ? LONGEST_BACKOFF_MS : lasts_ms);
}

static void add_error(const struct aim *aim, enum error error)
{
    if ((error == UNSTABLE && !aim->profile->requires_stable) ||
        (error == EXPIRED_TRANSACTION && !aim->profile->sends[KF_API_END_TXN]) ||
        (error == LOST_SESSION && !aim->profile->has_fetch_sessions) ||
        (error == FENCED_EPOCH && aim->candidate.phase == KF_STARTING))
        return;
    /* Leaders move one partition at a time. */
    bool is_for_one =
        aim->candidate.family == KF_OF_INPUT && (error == NOT_LEADER || error == NEW_LEADER_EPOCH);
    char *what = kf_format("%sgets %s", ERRORS[error].is_after ? "takes effect, and " : "",
                           ERRORS[error].name);
    add(aim,
        json_pack("{s:s*, s:s, s:o*, s:s*}", "on", ERRORS[error].is_after ? "response" : NULL,
                  "error", ERRORS[error].name, "partition", is_for_one ? json_integer(0) : NULL,
                  "state", ERRORS[error].needs_rebalance ? "rebalancing" : NULL),
        what, ERRORS[error].why, 0);
    free(what);
}

/* Java splits a large batch. librdkafka cannot, so that tests how a service aborts. */
static void add_large_batch(const struct aim *aim)
{
    if (!aim->profile->uses_librdkafka || !aim->profile->sends[KF_API_END_TXN])
        return;
    add(aim, json_pack("{s:s}", "error", "MESSAGE_TOO_LARGE"), "gets MESSAGE_TOO_LARGE",
        "a burst of output makes a batch larger than the topic's max.message.bytes", ABORT_MS);
    /* The client retries after the other errors, so this one is unlike them and comes early. */
    aim->catalogue->items[aim->catalogue->count - 1].target = "transaction";
}

static void add_network_faults(const struct aim *aim)
{
    static const char *const slow = "the network or the broker is slow for a moment";
    int key = aim->api->key;
    add(aim, json_pack("{s:s, s:s}", "on", "response", "drop", "close"), "loses its answer",
        "the connection breaks after the broker has acted", 0);
    if (key == KF_API_FETCH || key == KF_API_PRODUCE)
        add(aim,
            json_pack("{s:s, s:s, s:i}", "on", "response", "set", "ThrottleTimeMs:500", "times", 2),
            "is throttled", "the client is over its quota", LATE_ANSWER_MS);
    if (aim->candidate.family == KF_OF_INPUT || key == KF_API_FIND_COORDINATOR)
        return;
    add(aim, json_pack("{s:s}", "drop", "close"), "is lost",
        "the connection breaks before the broker has the request", 0);
    add(aim, json_pack("{s:s, s:o}", "on", "response", "delay", kf_time_json(LATE_ANSWER_MS)),
        "is answered late", slow, LATE_ANSWER_MS);
    add(aim, json_pack("{s:o}", "delay", kf_time_json(LATE_REQUEST_MS)), "arrives late",
        "packets are lost and sent again", LATE_REQUEST_MS);
    if (!kf_api_is_reaction(aim->api) && aim->candidate.phase == KF_STEADY)
        add(aim,
            json_pack("{s:s, s:o, s:o}", "on", "response", "delay", kf_time_json(LATENCY_MS),
                      "duration", kf_time_json(LATENCY_LASTS_MS)),
            "is always answered a little late", "the broker is overloaded", LATENCY_LASTS_MS);
}

/* It arrives after its sender has given up on the connection, tried again and gone on. */
static void add_straggler(const struct aim *aim, enum kf_api_key next)
{
    add_steps(
        aim,
        json_pack(
            "[oooo]",
            kf_call_step(aim->profile, aim->api, json_pack("{s:b, s:b}", "hold", true, "id", true)),
            kf_fault_step(json_pack("{s:s, s:s}", "outage", "all", "duration", "100ms")),
            kf_fault_step(json_pack("{s:s, s:s, s:i, s:i, s:b}", "api", kf_apis[next].name, "on",
                                    "response", "skip", (int)next == aim->api->key, "times", 1,
                                    "optional", true)),
            kf_end_step()),
        "arrives after its retry",
        "a load balancer still delivers a request after the client's connection has broken", 0);
}

static void add_overtakings(kf_catalogue *catalogue, const struct kf_profile *profile)
{
    for (size_t i = 0; i < KF_COUNT(OVERTAKINGS); i++) {
        struct aim aim = {catalogue,
                          profile,
                          &kf_apis[OVERTAKINGS[i].held],
                          {.phase = OVERTAKINGS[i].phase, KF_OF_GROUP}};
        const char *other = kf_apis[OVERTAKINGS[i].other].name;
        if (!profile->sends[aim.api->key] ||
            (aim.candidate.phase == KF_STEADY && profile->members < 2))
            continue;
        char *what = kf_format("waits for another member's %s", other);
        add_steps(
            &aim,
            json_pack(
                "[ooo]",
                kf_call_step(profile, aim.api, json_pack("{s:b, s:b}", "hold", true, "id", true)),
                kf_fault_step(json_pack("{s:b, s:s, s:s, s:i, s:o, s:b}", "other_than", true, "api",
                                        other, "on", "response", "times", 1, "within",
                                        kf_time_json(LATE_REQUEST_MS), "optional", true)),
                kf_end_step()),
            what, "one member's network is slower than another's", 0);
        free(what);
    }
}

/* Takes `keys`. A rejoin has a member id and partitions to lose, which a first join has not. */
static void add_in_rejoin(const struct aim *aim, json_t *keys, const char *what, const char *why,
                          int64_t lasts_ms)
{
    json_t *told = kf_call_step(aim->profile, &kf_apis[KF_API_HEARTBEAT],
                                json_pack("{s:s}", "error", ERRORS[TOLD_TO_REJOIN].name));
    char *words = kf_format("%s, in a rebalance that begins", what);
    json_t *steps = json_pack("[oo]", told, kf_call_step(aim->profile, aim->api, keys));
    /* A client can lose its committed offsets only once it has some. */
    if (aim->api->key == KF_API_OFFSET_FETCH && aim->profile->first_commit_ms) {
        int commit = aim->profile->sends[KF_API_END_TXN] ? KF_API_END_TXN : KF_API_OFFSET_COMMIT;
        json_array_insert_new(
            steps, 0,
            kf_call_step(aim->profile, &kf_apis[commit], json_pack("{s:s}", "on", "response")));
    }
    add_steps(aim, steps, words, why, lasts_ms);
    free(words);
}

static void add_rejoins(kf_catalogue *catalogue, const struct kf_profile *profile,
                        int64_t session_ms)
{
    static const enum kf_api_key keys[] = {KF_API_JOIN_GROUP, KF_API_SYNC_GROUP,
                                           KF_API_OFFSET_FETCH};
    for (size_t i = 0; profile->sends[KF_API_HEARTBEAT] && i < KF_COUNT(keys); i++) {
        struct aim aim = {catalogue, profile, &kf_apis[keys[i]], {.phase = KF_STEADY, KF_OF_GROUP}};
        if (!profile->sends[keys[i]])
            continue;
        if (keys[i] != KF_API_OFFSET_FETCH)
            add_in_rejoin(&aim, json_pack("{s:s}", "drop", "close"), "is lost",
                          "a connection breaks while the group rebalances", 0);
        else if (profile->group->protocol == KF_PROTOCOL_EAGER)
            add_in_rejoin(&aim, json_pack("{s:s}", "error", ERRORS[MOVED].name),
                          "gets NOT_COORDINATOR", ERRORS[MOVED].why, 0);
        /* A generation is stored only with its assignment, and a first one leaves no member. */
        if (keys[i] == KF_API_SYNC_GROUP && !profile->group->broker_assigns)
            add_in_rejoin(&aim, json_pack("{s:s}", "error", ERRORS[LOST_GENERATION].name),
                          "gets ILLEGAL_GENERATION", ERRORS[LOST_GENERATION].why, 0);
        if (keys[i] != KF_API_JOIN_GROUP)
            continue;
        int64_t late_ms = session_ms + LATE_ANSWER_MS;
        aim.candidate.awaits_expiry = true;
        add_in_rejoin(&aim, json_pack("{s:o}", "delay", kf_time_json(late_ms)),
                      "arrives after the session has expired",
                      "the network stalls while the group rebalances", late_ms);
    }
}

void kf_add_request_faults(kf_catalogue *catalogue, const struct kf_profile *profile,
                           int64_t session_ms)
{
    for (const struct row *row = REQUESTS; row < REQUESTS + KF_COUNT(REQUESTS); row++) {
        if (!profile->sends[row->key] ||
            (row->protocols && !(row->protocols & 1U << profile->group->protocol)))
            continue;
        for (unsigned phase = KF_STARTING; phase <= KF_RECOVERING; phase <<= 1) {
            struct aim aim = {
                catalogue, profile, &kf_apis[row->key], {.phase = phase, row->family}};
            if (!(row->phases & phase))
                continue;
            for (size_t i = 0; row->errors[i]; i++)
                add_error(&aim, row->errors[i]);
            if (row->key == KF_API_PRODUCE)
                add_large_batch(&aim);
            add_network_faults(&aim);
            if (phase == KF_STEADY && (row->key == KF_API_END_TXN || row->key == KF_API_PRODUCE))
                add_straggler(&aim, KF_API_PRODUCE);
        }
    }
    add_rejoins(catalogue, profile, session_ms);
    add_overtakings(catalogue, profile);
}
