#include "event/bus.h"

#include <stdlib.h>

#include "base/secrets.h"

void kf_bus_subscribe(struct kf_event_bus *bus, kf_event_handler *handler, void *context)
{
    KF_PUSH(&bus->subscribers, (struct kf_subscriber){handler, context});
}

/* Scripts write these, and could repeat a secret argument in them. */
static const char **free_text_of(struct kf_event *event)
{
    switch (event->type) {
    case KF_EVENT_NOTE:
    case KF_EVENT_MARK:
        return &event->note.text;
    case KF_EVENT_SCRIPT:
        return &event->script.message;
    case KF_EVENT_WORKLOAD_END:
        return &event->workload.problem;
    case KF_EVENT_END:
        return &event->end.failure;
    default:
        return NULL;
    }
}

void kf_bus_emit(const struct kf_event_bus *bus, struct kf_event *event)
{
    event->at_ms = bus->now_ms();
    const char **text = free_text_of(event);
    const char *given = text ? *text : NULL;
    char *clean = given ? kf_strdup(given) : NULL;
    if (clean) {
        kf_secrets_hide(clean);
        *text = clean;
    }
    for (size_t i = 0; i < bus->subscribers.count; i++)
        bus->subscribers.items[i].handler(bus->subscribers.items[i].context, event);
    if (clean)
        *text = given;
    free(clean);
}

void kf_bus_note(const struct kf_event_bus *bus, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = kf_vformat(format, arguments);
    va_end(arguments);
    kf_bus_emit(bus, &(struct kf_event){KF_EVENT_NOTE, .note = {.text = text}});
    free(text);
}

void kf_bus_free(struct kf_event_bus *bus)
{
    free(bus->subscribers.items);
}

void kf_bus_unsubscribe(struct kf_event_bus *bus, const void *context)
{
    size_t kept = 0;
    for (size_t i = 0; i < bus->subscribers.count; i++)
        if (bus->subscribers.items[i].context != context)
            bus->subscribers.items[kept++] = bus->subscribers.items[i];
    bus->subscribers.count = kept;
}
