/*
 * What was seen. Events are facts, never conclusions, and everything in one is borrowed for the
 * time of the call that delivers it. Times are Unix milliseconds; an unknown number is KF_UNKNOWN.
 */
#ifndef KF_EVENT_EVENT_H
#define KF_EVENT_EVENT_H

#include <jansson.h>

#include "wire/message.h"

enum { KF_UNKNOWN = -1 };
/* The year 10000: sums of times below it cannot overflow. */
#define KF_LATEST_MS INT64_C(253402300800000)

enum kf_event_type {
    KF_EVENT_START,
    KF_EVENT_BROKER,
    KF_EVENT_TOPIC,
    KF_EVENT_CONNECT,
    KF_EVENT_CLIENT,
    KF_EVENT_HANGUP,
    KF_EVENT_CLOSE,
    KF_EVENT_GONE,
    KF_EVENT_CALL,
    KF_EVENT_FETCHER,
    KF_EVENT_FETCH,
    KF_EVENT_PROGRESS,
    KF_EVENT_MEMBER, /* as it stood when a piece of a recording began */
    KF_EVENT_UNSEEN, /* a capture lacks something, from now on */
    KF_EVENT_FAULT,
    KF_EVENT_HIT,
    KF_EVENT_FAULT_END,
    KF_EVENT_NOTE,
    KF_EVENT_MARK,
    KF_EVENT_SCRIPT,
    KF_EVENT_ABORT,  /* --abort-if-paused has undone every fault */
    KF_EVENT_STOP,   /* kafault begins to end the run */
    KF_EVENT_LAUNCH, /* a script starts an instance of the command */
    KF_EVENT_EXIT,
    KF_EVENT_WORKLOAD, /* kafault begins to follow the records of a topic */
    KF_EVENT_INPUT,
    KF_EVENT_OUTPUT,
    KF_EVENT_ACKNOWLEDGED, /* by a share consumer, for good */
    KF_EVENT_WORKLOAD_END,
    KF_EVENT_GAP, /* events are missing before this one */
    KF_EVENT_END,
    KF_EVENT_TYPES,
};

struct kf_list {
    const void *items;
    size_t count;
};

/* A call's way through the proxy. One that a fault answers or drops misses some stages. */
enum kf_stage { KF_RECEIVED, KF_FORWARDED, KF_ANSWERED, KF_DELIVERED, KF_STAGES };

/* A call that takes its time gives several events, each with all that is known so far. */
struct kf_call_event {
    int64_t key, version, correlation_id;
    int64_t stage_ms[KF_STAGES]; /* 0 where not reached */
    int64_t first_new_stage;     /* earlier events told of the stages before it */
    int64_t error;               /* the first error code in what the client got, or will */
    int64_t undecodable;   /* its messages that did not fit the table, and were not told yet */
    struct kf_list faults; /* of int64_t ids */
    /* What each side sent and got at each stage. NULL where not reached, or not recordable. */
    const struct kf_message *messages[KF_STAGES];
};

struct kf_position {
    const char *topic;
    int64_t partition;
    int64_t offset;  /* KF_UNKNOWN in a share group */
    int64_t dropped; /* 1 if the connection's last fetch left the partition out */
    int64_t end;     /* after the last record that the client may read, or KF_UNKNOWN */
    /*
     * After the last batch that it was sent, or KF_UNKNOWN. A summary has it only where it is past
     * the offset. In a fetch event it is where the connection stood before.
     */
    int64_t reached;
};

/* One connection's steady traffic since the last progress event. */
struct kf_activity {
    int64_t connection;
    int64_t heartbeats,
        heartbeat_ms; /* repeats of its last heartbeat; when the last was forwarded */
    int64_t fetches, fetch_ms, fetched_bytes; /* fetch_ms is when the last was received */
    int64_t produces; /* that went well; they are among the other calls too */
    int64_t other_calls;
    int64_t throttled_ms;     /* for which a quota made its fetches and produces wait */
    struct kf_list positions; /* of kf_position; those that changed */
};

/* Records of the input topic, at consecutive offsets. */
struct kf_offset_range {
    int64_t partition, offset, count;
    int64_t sink; /* that showed them, as an index into the workload's */
    int64_t
        at_ms; /* before which their output was not safe, or when they were acknowledged; or 0 */
};

struct kf_sink_name {
    const char *name;
    int64_t is_dead_letter; /* 1 or 0 */
};

struct kf_event {
    enum kf_event_type type;
    int64_t at_ms;
    int64_t connection; /* 0 if the event is about none */
    union {
        struct {
            const char *recorder, *program;
            int64_t monotonic_ms;
            json_t *options;
            int64_t piece;   /* counts from 1 in a flight recording; else 0 */
            int64_t carried; /* the events that follow and only repeat what still holds */
        } start;
        struct {
            int64_t id, port; /* the port is 0 once it has left the cluster for good */
            const char *host, *rack;
        } broker;
        struct {
            const char *name, *id;
            int64_t partitions;   /* 0 once it is deleted */
            const char *replicas; /* broker ids, as in "1,2;2,3" for two partitions */
        } topic;
        struct {
            const char *address;
            int64_t port, broker;
        } connect;
        struct {
            const char *client_id, *software;
            int64_t pid;
        } client;
        /* Also for a hangup: the client has gone, while the broker still has calls to answer. */
        struct {
            const char *reason, *detail;
            int64_t fault;
        } close;
        /* A process that had a consumer, and no longer runs. */
        struct {
            int64_t pid;
        } gone;
        struct kf_call_event call;
        /* How a connection fetches. The rack is a fault's only if the client gives none. */
        struct {
            int64_t broker, wait_ms;
            const char *rack;
        } fetcher;
        /* Partitions that a connection starts to fetch, or fetches again after an assignment. */
        struct kf_list fetch; /* of kf_position */
        struct {
            struct kf_list connections; /* of kf_activity */
            int64_t late_ms;            /* for which kafault itself stood still just before */
        } progress;
        struct {
            const char *group, *name, *id, *instance_id, *protocol, *assignor, *rack;
            const char *address, *client_id;
            int64_t pid, generation, heard_ms;
            int64_t session_timeout_ms, rebalance_timeout_ms, heartbeat_interval_ms;
            int64_t leads, broker_assigns, assignment_unseen; /* each 1 or 0 */
            struct kf_list topics;   /* of kf_position, with only the topic */
            struct kf_list assigned; /* of kf_position, with the committed offset */
        } member;
        /* Without a client id it is of all at the address, and without that of all clients. */
        struct {
            const char *address, *client_id;
            const char *missing; /* one of KF_UNSEEN_NAMES */
            int64_t until_ms;
        } unseen;
        /* Also for a hit, and for a fault's end. */
        struct {
            int64_t id;
            json_t *rule;
            const char *action, *group, *member, *member_id;
            const char *by; /* who armed it or undid it, if anyone did */
        } fault;
        /* Also for a mark and an abort, which have no source. */
        struct {
            const char *source, *text;
        } note;
        struct {
            const char *name, *state, *message;
            int64_t id;     /* 0 for the one of --script */
            int64_t faults; /* how many the run had armed by then */
        } script;
        /* For the five events of a workload. */
        struct {
            int64_t scope; /* 0 for the run's own */
            const char *topic, *guarantee;
            int64_t partitions;
            int64_t is_source;     /* 1 if the user's own producer writes the input */
            struct kf_list sinks;  /* of kf_sink_name */
            struct kf_list ranges; /* of kf_offset_range */
            const char *problem;   /* at the end: why the sinks may not tell the whole truth */
            int64_t was_killed;    /* at the end: 1 if kafault had to KILL the command */
        } workload;
        /* Also for a launch, which has only the instance. */
        struct {
            int64_t instance, status, signal;
            int64_t stopped; /* 1 if kafault ended it */
        } exit;
        struct {
            int64_t signal; /* that interrupted the run, or 0 */
        } stop;
        struct {
            int64_t from_ms;
            const char *cause;
        } gap;
        struct {
            const char *failure; /* why kafault could not do its job, if so */
            int64_t events;      /* how many came before it, or 0 if that is not known */
        } end;
    };
};

/* The values of `gap.cause`. */
#define KF_GAP_UNWRITTEN "unwritten"
#define KF_GAP_RESTART "restart"
/* A `close.reason`: the connection may well go on, but what it does is not recorded. */
#define KF_CLOSED_BY_GAP "gap"

/* What a gap may have taken. */
enum kf_unseen_kind {
    KF_UNSEEN_PARTITIONS, /* that some partitions are fetched at all */
    KF_UNSEEN_FETCH_RESPONSES,
    KF_UNSEEN_FETCHES,
    KF_UNSEEN_TOPIC_NAMES, /* for ids that clients use */
    KF_UNSEEN_CALLS,       /* of any API */
    KF_UNSEEN_KINDS,
};
#define KF_UNSEEN_NAMES                                                    \
    {                                                                      \
        "partitions", "fetch-responses", "fetches", "topic-names", "calls" \
    }

/* The values of `script.state`. */
#define KF_SCRIPT_RUNNING "running"
#define KF_SCRIPT_DONE "done"
#define KF_SCRIPT_FAILED "failed"
#define KF_SCRIPT_SKIPPED "skipped"
#define KF_SCRIPT_BROKEN "error"
#define KF_SCRIPT_UNFINISHED "unfinished"
#define KF_SCRIPT_STOPPED "stopped"

/* The values of `fault.action` that the group model acts on. */
#define KF_ACTION_KILL "kill"
#define KF_ACTION_RACK "rack"
#define KF_ACTION_OUTAGE "outage"
#define KF_ACTION_SIGNAL "signal"
#define KF_ACTION_TOXIC "toxic"
#define KF_ACTION_COUNT "count"

/* Whether the event is the first to tell of the stage, and has the messages to make sense of it. */
static inline bool kf_call_shows(const struct kf_call_event *call, enum kf_stage stage)
{
    return (int64_t)stage >= call->first_new_stage && call->stage_ms[stage] &&
           call->messages[stage] && (stage != KF_ANSWERED || call->messages[KF_FORWARDED]);
}

/* The first fault that touched the call, or KF_UNKNOWN. */
static inline int64_t kf_call_fault(const struct kf_call_event *call)
{
    return call->faults.count ? *(const int64_t *)call->faults.items : KF_UNKNOWN;
}

static inline bool kf_event_is_of_workload(const struct kf_event *event)
{
    return event->type >= KF_EVENT_WORKLOAD && event->type <= KF_EVENT_WORKLOAD_END;
}

#endif
