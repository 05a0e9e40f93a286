/* What the cluster did to clients by itself: errors, outages and throttling. */
#ifndef KF_MODEL_TROUBLE_H
#define KF_MODEL_TROUBLE_H

#include "base/map.h"
#include "event/event.h"
#include "model/history.h"

struct kf_client;

/* One error of one API, for one client. A throttled one has no API and no code. */
struct kf_client_trouble {
    const char *api; /* static */
    int16_t code;
    char *group; /* that its request named, or NULL */
    char *topic; /* the first that had the error, or NULL */
    char *client_key, *client_id;
    int64_t pid;
    int64_t count, throttled_ms;
    int64_t in_a_row; /* 0 once such a call has gone well */
    struct kf_event_ref first, last;
    struct kf_client_trouble *next; /* of the same client */
};

struct kf_broker_outage {
    int64_t broker; /* KF_UNKNOWN for the bootstrap address */
    int64_t from_ms, last_failure_ms;
    int64_t to_ms; /* KF_UNKNOWN until a client gets through again */
    struct kf_event_ref began;
};

/* Zeroed is empty. Each list keeps its latest few hundred. */
struct kf_trouble {
    KF_VEC(struct kf_client_trouble *) of_clients;
    struct kf_map by_client;
    KF_VEC(struct kf_broker_outage) outages;
};

void kf_trouble_on_call(struct kf_trouble *trouble, const struct kf_client *client,
                        const struct kf_call_event *call, struct kf_event_ref now);
void kf_trouble_on_activity(struct kf_trouble *trouble, const struct kf_client *client,
                            const struct kf_activity *activity, struct kf_event_ref now);
void kf_trouble_on_dial(struct kf_trouble *trouble, int64_t broker, bool got_through,
                        struct kf_event_ref now);
/* Whether the broker was unreachable at any time since then. */
bool kf_trouble_had_outage(const struct kf_trouble *trouble, int64_t broker, int64_t since_ms);
/* Whether trying again cannot help a consumer that gets this error, until someone changes a
 * setting. */
bool kf_error_is_refusal(int16_t code);
void kf_trouble_free(struct kf_trouble *trouble);

#endif
