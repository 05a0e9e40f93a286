/* The one stream that every event of a live run passes through. */
#ifndef KF_EVENT_BUS_H
#define KF_EVENT_BUS_H

#include "event/event.h"

/* Must not emit. */
typedef void kf_event_handler(void *context, const struct kf_event *event);

struct kf_subscriber {
    kf_event_handler *handler;
    void *context;
};

struct kf_event_bus {
    int64_t (*now_ms)(void);
    KF_VEC(struct kf_subscriber) subscribers;
};

void kf_bus_subscribe(struct kf_event_bus *bus, kf_event_handler *handler, void *context);
void kf_bus_unsubscribe(struct kf_event_bus *bus, const void *context);
/* Stamps the event with the time. */
void kf_bus_emit(const struct kf_event_bus *bus, struct kf_event *event);
/* Something that the user should be told now. */
KF_PRINTF(2) void kf_bus_note(const struct kf_event_bus *bus, const char *format, ...);
void kf_bus_free(struct kf_event_bus *bus);

#endif
