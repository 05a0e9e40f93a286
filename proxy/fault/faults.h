/*
 * The faults of a run, from arming to end.
 *
 *   armed --`after` has passed, and a kill or signal has found its victim--> engaged
 *   engaged --`duration` after the first hit--> ended     delays run out; holds and stalls end
 *   armed or engaged --removed by hand, or expired--> ended           delays end too
 *
 * `times` only stops new hits: what a rule holds or stalls stays so until the rule ends.
 */
#ifndef KF_FAULT_FAULTS_H
#define KF_FAULT_FAULTS_H

#include "event/bus.h"
#include "fault/call_context.h"
#include "fault/processes.h"
#include "fault/rule.h"

struct kf_fault;

/* How the owner of a fault runs its `when` and its `edit`. Either may arm and remove faults. */
struct kf_callbacks {
    bool (*when)(const struct kf_fault *fault, const struct kf_call_context *call_context);
    void (*edit)(const struct kf_fault *fault, const struct kf_call_context *call_context,
                 struct kf_message *message);
};

/* What a fault that was armed over HTTP is held to. Zeroed is nothing. */
struct kf_fault_limits {
    int64_t expires_ms;
    int64_t scope;
    json_t *groups; /* the scope's patterns */
};

/* To keep one beyond the current callback, keep its id or take a reference. */
struct kf_fault {
    int64_t id;
    size_t references;
    struct kf_rule rule;
    struct kf_fault_limits limits;
    void *owner; /* who armed it */
    char *asker; /* the same in words, or NULL */
    const struct kf_callbacks *callbacks;
    const struct kf_member *member; /* whom `rule.member` means; set by kf_fault_bind */
    bool engaged, ended, removed;
    bool has_hit;      /* a kill has begun to keep its victim out */
    bool by_heartbeat; /* a kill takes effect at its victim's next heartbeat */
    bool warned;
    int64_t armed_ms, first_hit_ms, ended_ms;
    int64_t matches, hits;
    int64_t releases;
    int64_t stopped_pid; /* 0 unless it has sent a STOP */
    uint64_t random;
};

/* Where a script runs once for several proxies. They tell of hits and ends in their own events. */
struct kf_remote_faults {
    bool (*allows)(const struct kf_rule *rule, const struct kf_member *member,
                   struct kf_error *error);
    void (*begin)(struct kf_remote_faults *remote, struct kf_fault *fault);
    void (*release)(struct kf_remote_faults *remote, const struct kf_fault *fault);
    void (*end)(struct kf_remote_faults *remote, const struct kf_fault *fault); /* and on removal */
    size_t proxies;
};

struct kf_faults {
    const struct kf_event_bus *bus;
    const struct kf_model *model;
    uint64_t seed;
    /* Called when connections must be looked at again, or kf_faults_advance is due sooner. */
    void (*on_change)(void *context);
    void *context;
    struct kf_processes *processes;       /* NULL unless `run` has its command running */
    struct kf_real_brokers *real_brokers; /* NULL without a local cluster */
    const json_t *only_groups;            /* patterns that bound every fault, or NULL */
    bool dry_run;                         /* faults are counted, and do nothing */

    bool is_shared_cluster;          /* groups may come through that the user never had in mind */
    struct kf_remote_faults *remote; /* NULL unless other proxies do the work */
    const char *asker; /* in whose name faults are being armed and removed just now, or NULL */
    bool begun, command_is_over;
    int64_t last_id;
    KF_VEC(struct kf_fault *) all;  /* in the order of their ids */
    KF_VEC(struct kf_fault *) live; /* in the same order; kf_faults_advance drops the ended */
    size_t live_kills, live_toxics;
    int64_t rack_changes, last_rack_fault;
    struct kf_map coordinators; /* a broker's id, by group */
};

/* Takes the rule. `member`, unless NULL, is whom `rule.member` means. */
struct kf_fault *kf_faults_arm(struct kf_faults *faults, struct kf_rule *rule, void *owner,
                               const struct kf_member *member, struct kf_fault_limits limits);
/* Gives a toxic other attributes. Takes the rule. */
void kf_faults_amend(struct kf_faults *faults, struct kf_fault *fault, struct kf_rule *rule);
/* Starts the clocks of the faults armed so far, and tells the stream of them. */
void kf_faults_begin(struct kf_faults *faults);
/* Engages and ends what is due. Returns when to call it again, or INT64_MAX. */
int64_t kf_faults_advance(struct kf_faults *faults);
/* Whether a fault is waiting for its group, so that any event may make kf_faults_advance due. */
bool kf_faults_await_victim(const struct kf_faults *faults);
void kf_faults_expire_at(struct kf_faults *faults, struct kf_fault *fault, int64_t at_ms);

/* As when its duration is over. */
void kf_faults_end(struct kf_faults *faults, struct kf_fault *fault);

void kf_faults_remove(struct kf_faults *faults, struct kf_fault *fault);
void kf_faults_remove_owned_by(struct kf_faults *faults, const void *owner);
void kf_faults_remove_all(struct kf_faults *faults);
/* Continues every stopped process, and gives up the right to signal any. */
void kf_faults_release_processes(struct kf_faults *faults);
/* Releases the calls that the fault holds now. */
void kf_faults_release(struct kf_faults *faults, struct kf_fault *fault);
/* `member` may be NULL. */
void kf_faults_hit(struct kf_faults *faults, struct kf_fault *fault, int64_t connection,
                   const struct kf_member *member);
/* NULL for an id that was never given, or is forgotten. */
struct kf_fault *kf_faults_get(const struct kf_faults *faults, int64_t id);
/* The fault that decides the broker's rack now, in the answer to this call; or NULL. */
struct kf_fault *kf_faults_rack(const struct kf_faults *faults, int32_t broker,
                                const struct kf_call_context *call_context);

/* Takes a reference to the member, which may be NULL. */
void kf_fault_bind(struct kf_fault *fault, const struct kf_member *member);
/* A fault with references is not forgotten. Both take NULL. Release before kf_faults_free. */
struct kf_fault *kf_fault_ref(const struct kf_fault *fault);
void kf_fault_unref(const struct kf_fault *fault);
/* Swaps the reference in `*slot` for one to `fault`. */
void kf_fault_hold(struct kf_fault **slot, const struct kf_fault *fault);
void kf_fault_free(struct kf_fault *fault);
/* Call it before the model is freed. */
void kf_faults_free(struct kf_faults *faults);

static inline bool kf_fault_is_active(const struct kf_fault *fault)
{
    return fault->engaged && !fault->ended;
}

#endif
