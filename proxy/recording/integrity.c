#include "recording/integrity.h"

static const char *damage_of(const struct kf_integrity *integrity, const struct kf_event *event)
{
    bool needs_fault = event->type == KF_EVENT_HIT || event->type == KF_EVENT_FAULT_END;
    if (integrity->has_ended || event->at_ms < integrity->last_ms)
        return "the lines are not in the order in which they were written";
    if (event->connection && event->type != KF_EVENT_CONNECT && event->type < KF_EVENT_PROGRESS &&
        !kf_map_get(&integrity->connections, kf_number_key(&event->connection)))
        return "the line that opens this connection is missing";
    if (needs_fault && !kf_map_get(&integrity->faults, kf_number_key(&event->fault.id)))
        return "the line that arms this fault is missing";
    if (event->type == KF_EVENT_END && !integrity->is_piece && !integrity->has_gap &&
        event->end.events && event->end.events != integrity->events)
        return "it does not have as many lines as were written";
    return NULL;
}

void kf_integrity_on_event(struct kf_integrity *integrity, const struct kf_event *event,
                           size_t line)
{
    if (!integrity->damage && event->type != KF_EVENT_TYPES) {
        integrity->damage = damage_of(integrity, event);
        integrity->damaged_line = line;
        integrity->last_ms = event->at_ms;
    }
    integrity->events++;
    integrity->has_gap |= event->type == KF_EVENT_GAP;
    integrity->has_ended |= event->type == KF_EVENT_END;
    if (event->type == KF_EVENT_START)
        integrity->is_piece = event->start.piece > 0;
    else if (event->type == KF_EVENT_CONNECT)
        kf_map_put(&integrity->connections, kf_number_key(&event->connection), integrity);
    else if (event->type == KF_EVENT_CLOSE)
        kf_map_remove(&integrity->connections, kf_number_key(&event->connection));
    else if (event->type == KF_EVENT_FAULT)
        kf_map_put(&integrity->faults, kf_number_key(&event->fault.id), integrity);
    else if (event->type == KF_EVENT_FAULT_END)
        kf_map_remove(&integrity->faults, kf_number_key(&event->fault.id));
}

void kf_integrity_free(struct kf_integrity *integrity)
{
    kf_map_free(&integrity->connections, NULL);
    kf_map_free(&integrity->faults, NULL);
}
