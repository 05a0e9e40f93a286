#include "recording/flight.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "recording/pieces.h"

enum {
    FEWEST_PIECES = 8,
    LARGEST_PIECE = 32 << 20,
    LONGEST_PIECE_MS = 5 * 60 * 1000,
    RETRY_MS = 5000,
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

/* A piece that another proxy is writing is locked. */
static bool delete_piece(const struct kf_flight *flight, const struct kf_piece *piece)
{
    char *path = kf_format("%s/%s", flight->directory, piece->name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    bool is_gone = !is_locked && (unlink(path) == 0 || errno == ENOENT);
    if (fd >= 0)
        close(fd);
    free(path);
    return is_gone;
}

static void make_room(const struct kf_flight *flight, int64_t bytes)
{
    kf_pieces pieces = kf_pieces_list(flight->directory);
    for (size_t i = 0; i < pieces.count; i++)
        bytes += pieces.items[i].size;
    for (size_t i = 0; bytes > flight->most_bytes && i < pieces.count; i++)
        if (delete_piece(flight, &pieces.items[i]))
            bytes -= pieces.items[i].size;
    kf_pieces_free(&pieces);
}

static void close_piece(struct kf_flight *flight)
{
    if (!flight->path)
        return;
    kf_writer_close(&flight->writer);
    flight->has_failed = flight->writer.failed;
    if (flight->has_failed)
        flight->failure = flight->writer.failure;
    free(flight->path);
    flight->path = NULL;
}

static void open_piece(struct kf_flight *flight, int64_t now_ms)
{
    struct kf_buffer opening = {0};
    /* A number that is left out tells a reader that events were lost. */
    flight->number += 1 + flight->has_failed;
    flight->began_ms = now_ms;
    kf_piece_snapshot_write(&flight->snapshot, flight->model, flight->number, now_ms, &opening);
    flight->opening_size = (int64_t)opening.size;
    /* The line that takes a piece over its limit is still that piece's. */
    make_room(flight, flight->opening_size + piece_limit(flight) * 5 / 4);

    const char *recorder = kf_json_text(flight->snapshot.start, "recorder");
    char *name = kf_piece_name(now_ms, recorder, flight->number);
    char *path = kf_format("%s/%s", flight->directory, name);
    free(name);
    if (!kf_writer_open(&flight->writer, path, false, &flight->failure)) {
        flight->has_failed = true;
        kf_buffer_free(&opening);
        free(path);
        return;
    }
    flight->path = path;

    flight->writer.pending = opening;
    kf_writer_begin(&flight->writer);
    flight->has_failed &= flight->writer.failed;
}

static bool is_calm(const struct kf_model *model)
{
    for (size_t i = 0; i < model->groups.count; i++)
        if (model->groups.items[i]->rebalance || kf_group_awaits_removal(model->groups.items[i]))
            return false;
    return true;
}

/* A piece that begins between rebalances tells each of its own whole. */
static bool is_full(const struct kf_flight *flight, const struct kf_event *event)
{
    int64_t size =
        flight->writer.size + (int64_t)flight->writer.pending.size - flight->opening_size;
    int64_t age_ms = event->at_ms - flight->began_ms;
    if (size >= piece_limit(flight) || age_ms >= 2 * LONGEST_PIECE_MS)
        return true;
    return (size >= piece_limit(flight) / 2 || age_ms >= LONGEST_PIECE_MS) &&
           event->type == KF_EVENT_PROGRESS && is_calm(flight->model);
}

void kf_flight_on_event(void *context, const struct kf_event *event)
{
    struct kf_flight *flight = context;
    if (flight->path && (flight->writer.failed || is_full(flight, event)))
        close_piece(flight);
    if (flight->has_begun && !flight->path &&
        (!flight->has_failed || event->at_ms >= flight->began_ms + RETRY_MS))
        open_piece(flight, event->at_ms);
    if (flight->path)
        kf_writer_on_event(&flight->writer, event);
    if (flight->path && flight->writer.failed)
        close_piece(flight);
    kf_piece_snapshot_on_event(&flight->snapshot, event);
}

void kf_flight_begin(struct kf_flight *flight, int64_t now_ms)
{
    flight->has_begun = true;
    open_piece(flight, now_ms);
}

void kf_flight_close(struct kf_flight *flight)
{
    close_piece(flight);
    kf_piece_snapshot_free(&flight->snapshot);
}
