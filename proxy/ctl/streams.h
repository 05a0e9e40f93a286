/* The live events of several proxies as one stream, in the order of their times. */
#ifndef KF_CTL_STREAMS_H
#define KF_CTL_STREAMS_H

#include "ctl/client.h"
#include "event/bus.h"
#include "recording/renumbering.h"

/*
 * It is told of each event before that is renumbered, and returns whether to pass it on. The event
 * is NULL when the proxy has stopped answering, and a start event when it answers again.
 */
typedef bool kf_stream_filter(void *context, size_t proxy, const struct kf_event *event);

/* Set the first five fields, and zero the rest. */
struct kf_streams {
    const struct kf_ctl_client *client;
    struct event_base *base;
    const struct kf_event_bus *bus;
    kf_stream_filter *filter;
    void *context;

    struct kf_stream *streams; /* by target */
    struct kf_renumbering renumbering;
    size_t sources;
    int64_t now_ms; /* of the last event */
};

/* Runs the loop until each proxy has said how things stand. Free the streams even if this fails. */
KF_MUST_USE bool kf_streams_open(struct kf_streams *streams, struct kf_error *error);

/* Call it often. It passes on the events that are due, and connects again where it must. */
void kf_streams_poll(struct kf_streams *streams);

bool kf_streams_reach(const struct kf_streams *streams, size_t proxy);
void kf_streams_free(struct kf_streams *streams);

#endif
