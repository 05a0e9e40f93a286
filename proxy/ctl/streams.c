#include "ctl/streams.h"

#include <event2/http.h>
#include <stdlib.h>
#include <string.h>

#include "recording/json_in.h"
#include "recording/line.h"
#include "relay/clock.h"

enum {
    /* An event waits this long for earlier ones from other proxies. */
    REORDER_MS = 150,
    RETRY_MS = 500,
    /* A proxy sends a progress event twice a second. */
    SILENT_SECONDS = 5,
};

struct queued {
    struct queued *next;
    struct kf_line line;
    struct kf_event event;
};

struct kf_stream {
    struct kf_asking asking;
    struct kf_answer answer;
    struct queued *first, *last;
    size_t source;     /* a proxy gets another each time that it comes back */
    int64_t offset_ms; /* from its clock to ours, by the event that came soonest */
    int64_t retry_ms;
    bool has_started, is_followed; /* its start event has come; and has been passed on */
};

static void free_queued(struct queued *queued)
{
    kf_line_free(&queued->line);
    free(queued);
}

static void on_line(void *context, const struct kf_target *from, char *line)
{
    (void)from;
    struct kf_stream *stream = context;
    struct kf_error unused;
    struct queued *queued = kf_alloc(sizeof *queued);
    size_t size = strlen(line);
    char *text = kf_arena_copy(&queued->line.arena, line, size);
    const struct kf_json *json = kf_json_parse(text, text + size, &queued->line.arena, &unused);
    if (!json || !kf_line_read(&queued->line, json, &queued->event, &unused) ||
        queued->event.type == KF_EVENT_TYPES ||
        (!stream->has_started && queued->event.type != KF_EVENT_START)) {
        free_queued(queued);
        return;
    }
    int64_t offset_ms = kf_now_ms() - queued->event.at_ms;
    stream->offset_ms = stream->has_started ? KF_MIN(stream->offset_ms, offset_ms) : offset_ms;
    stream->has_started = true;
    *(stream->first ? &stream->last->next : &stream->first) = queued;
    stream->last = queued;
}

static void disconnect(struct kf_stream *stream)
{
    if (stream->asking.connection)
        evhttp_connection_free(stream->asking.connection);
    kf_buffer_free(&stream->answer.body);
    json_decref(stream->answer.json);
    for (struct queued *next; stream->first; stream->first = next) {
        next = stream->first->next;
        free_queued(stream->first);
    }
    *stream = (struct kf_stream){.retry_ms = kf_now_ms() + RETRY_MS};
}

static void connect_to(struct kf_streams *streams, size_t proxy)
{
    struct kf_stream *stream = &streams->streams[proxy];
    stream->source = streams->sources++;
    stream->answer.from = &streams->client->targets.items[proxy];
    stream->asking = (struct kf_asking){
        streams->client,
        streams->base,
        {"GET", "/v1/events?snapshot=true", NULL, on_line, stream, SILENT_SECONDS},
        &stream->answer};
    kf_asking_begin(&stream->asking);
}

bool kf_streams_open(struct kf_streams *streams, struct kf_error *error)
{
    size_t count = streams->client->targets.count;
    streams->streams = kf_alloc(count * sizeof *streams->streams);
    for (size_t i = 0; i < count; i++)
        connect_to(streams, i);
    for (const struct kf_stream *each = streams->streams; each < streams->streams + count; each++) {
        while (!each->has_started && !each->asking.is_over)
            event_base_loop(streams->base, EVLOOP_ONCE);
        if (!each->has_started)
            return KF_FAIL(error, "%s%s%s", each->answer.status ? each->answer.from->url : "",
                           each->answer.status ? ": " : "", each->answer.failure.message);
    }
    return true;
}

static void emit(void *context, const struct kf_event *event)
{
    const struct kf_streams *streams = context;
    struct kf_event copy = *event;
    kf_bus_emit(streams->bus, &copy);
}

static void pass_on(struct kf_streams *streams, size_t proxy)
{
    struct kf_stream *stream = &streams->streams[proxy];
    struct queued *queued = stream->first;
    struct kf_event *event = &queued->event;
    stream->first = queued->next;
    stream->is_followed = true;
    struct kf_renaming renaming = {stream->source, proxy,
                                   KF_MAX(stream->offset_ms, streams->now_ms - event->at_ms)};
    if (streams->filter(streams->context, proxy, event) &&
        kf_renumber(&streams->renumbering, &renaming, event, &queued->line.arena)) {
        streams->now_ms = event->at_ms;
        emit(streams, event);
    }
    free_queued(queued);
}

/* The proxy whose event is the oldest of those that are due, or the number of proxies. */
static size_t next_due(const struct kf_streams *streams)
{
    size_t best = streams->client->targets.count;
    int64_t best_ms = kf_now_ms() - REORDER_MS;
    for (size_t i = 0; i < streams->client->targets.count; i++) {
        const struct kf_stream *stream = &streams->streams[i];
        if (stream->first && stream->first->event.at_ms + stream->offset_ms < best_ms) {
            best = i;
            best_ms = stream->first->event.at_ms + stream->offset_ms;
        }
    }
    return best;
}

static void lose(struct kf_streams *streams, size_t proxy)
{
    struct kf_stream *stream = &streams->streams[proxy];
    if (stream->is_followed) {
        streams->filter(streams->context, proxy, NULL);
        kf_renumbering_end_source(&streams->renumbering, stream->source, KF_ENDS_IN_RESTART,
                                  streams->now_ms, emit, streams);
    }
    disconnect(stream);
}

void kf_streams_poll(struct kf_streams *streams)
{
    size_t count = streams->client->targets.count;
    for (size_t next; (next = next_due(streams)) < count;)
        pass_on(streams, next);
    for (size_t i = 0; i < count; i++) {
        const struct kf_stream *stream = &streams->streams[i];
        if (stream->asking.is_over && !stream->first)
            lose(streams, i);
        else if (!stream->asking.connection && kf_now_ms() >= stream->retry_ms)
            connect_to(streams, i);
    }
}

bool kf_streams_reach(const struct kf_streams *streams, size_t proxy)
{
    return streams->streams[proxy].has_started && !streams->streams[proxy].asking.is_over;
}

void kf_streams_free(struct kf_streams *streams)
{
    for (size_t i = 0; streams->streams && i < streams->client->targets.count; i++)
        disconnect(&streams->streams[i]);
    free(streams->streams);
    kf_renumbering_free(&streams->renumbering);
}
