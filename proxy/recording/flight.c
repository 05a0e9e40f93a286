#include "recording/flight.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "recording/line.h"
#include "recording/piece_store.h"
#include "recording/pieces.h"

enum {
    FEWEST_PIECES = 8,
    LARGEST_PIECE = 32 << 20,
    LONGEST_PIECE_MS = 5 * 60 * 1000,
    RETRY_MS = 5000,
    FLUSH_SIZE = 64 * 1024,
};

bool kf_flight_open(struct kf_flight *flight, struct kf_error *error)
{
    char *path = kf_format("%s/", flight->directory);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0777);
        *slash = '/';
    }
    bool is_open =
        access(path, W_OK | X_OK) == 0 ||
        KF_FAIL(error, "cannot record in the directory %s: %s", flight->directory, strerror(errno));
    free(path);
    return is_open;
}

static int64_t piece_limit(const struct kf_flight *flight)
{
    return KF_MIN(flight->most_bytes / FEWEST_PIECES, LARGEST_PIECE);
}

static void note_failure(struct kf_flight *flight, int cause)
{
    if (!cause || flight->has_failed)
        return;
    flight->has_failed = true;
    kf_error_set(&flight->failure, "cannot write the recording in %s: %s", flight->directory,
                 cause == EAGAIN ? "the disk does not keep up" : strerror(cause));
}

static void flush(struct kf_flight *flight)
{
    kf_spool_add(flight->spool, NULL, &flight->pending);
    note_failure(flight,
                 kf_spool_is_full(flight->spool) ? EAGAIN : kf_spool_state(flight->spool).failure);
}

static void begin_piece(struct kf_flight *flight, int64_t now_ms)
{
    struct kf_buffer opening = {0};
    /* A number that is left out tells a reader that events were lost. */
    flight->number += 1 + flight->has_failed;
    flight->has_failed = false;
    flight->began_ms = now_ms;
    flight->size = 0;
    kf_piece_snapshot_write(flight->snapshot, flight->model, flight->number, now_ms, &opening);
    char *name =
        kf_piece_name(now_ms, kf_json_text(flight->snapshot->start, "recorder"), flight->number);
    kf_spool_add(flight->spool, NULL, &flight->pending);
    kf_spool_add(flight->spool, name, &opening);
    free(name);
}

static bool is_calm(const struct kf_model *model)
{
    for (size_t i = 0; i < model->in_use.count; i++)
        if (model->in_use.items[i]->rebalance || kf_group_awaits_removal(model->in_use.items[i]))
            return false;
    return true;
}

/* A piece that begins between rebalances tells each of its own whole. */
static bool is_full(const struct kf_flight *flight, const struct kf_event *event)
{
    int64_t size = flight->size;
    int64_t age_ms = event->at_ms - flight->began_ms;
    if (size >= piece_limit(flight) || age_ms >= 2 * LONGEST_PIECE_MS)
        return true;
    return (size >= piece_limit(flight) / 2 || age_ms >= LONGEST_PIECE_MS) &&
           event->type == KF_EVENT_PROGRESS && is_calm(flight->model);
}

void kf_flight_on_event(void *context, const struct kf_event *event)
{
    struct kf_flight *flight = context;
    if (!flight->spool)
        return;
    if (flight->has_failed) {
        if (event->at_ms < flight->began_ms + RETRY_MS || kf_spool_state(flight->spool).waiting)
            return;
        kf_spool_retry(flight->spool);
    }
    if (flight->has_failed || is_full(flight, event))
        begin_piece(flight, event->at_ms);

    size_t before = flight->pending.size;
    kf_line_write(event, &flight->pending);
    flight->size += (int64_t)(flight->pending.size - before);
    if (flight->pending.size >= FLUSH_SIZE || event->type == KF_EVENT_PROGRESS ||
        event->type == KF_EVENT_END)
        flush(flight);
}

void kf_flight_begin(struct kf_flight *flight, int64_t now_ms)
{
    struct kf_piece_store *store =
        kf_piece_store_open(flight->directory, flight->most_bytes, piece_limit(flight));
    flight->spool = kf_spool_open(
        (struct kf_spool_target){kf_piece_store_write, store, .finish = kf_piece_store_close});
    begin_piece(flight, now_ms);
    kf_flight_sync(flight);
}

void kf_flight_sync(struct kf_flight *flight)
{
    if (!flight->spool || flight->has_failed)
        return;
    flush(flight);
    note_failure(flight, kf_spool_wait(flight->spool, KF_SPOOL_PATIENCE_MS)
                             ? kf_spool_state(flight->spool).failure
                             : EAGAIN);
}

void kf_flight_close(struct kf_flight *flight)
{
    kf_flight_sync(flight);
    if (flight->spool && kf_spool_close(flight->spool))
        flight->spool = NULL;
    kf_buffer_free(&flight->pending);
}
