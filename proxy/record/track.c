#include "record/track.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool open_file(struct kf_reader *reader, const char *path, struct kf_error *error)
{
    *reader = (struct kf_reader){{fopen(path, "re")}, path};
    return reader->lines.file ||
           KF_FAIL(error, "cannot read the recording %s: %s", path, strerror(errno));
}

static void close_file(struct kf_reader *reader)
{
    FILE *file = reader->lines.file;
    if (!file)
        return;
    kf_reader_free(reader);
    fclose(file);
    *reader = (struct kf_reader){0};
}

static struct kf_track *track_of(kf_tracks *tracks, const char *recorder)
{
    for (size_t i = 0; i < tracks->count; i++)
        if (strcmp(tracks->items[i].recorder, recorder) == 0)
            return &tracks->items[i];
    KF_PUSH(tracks, (struct kf_track){kf_strdup(recorder)});
    return &tracks->items[tracks->count - 1];
}

static int compare_pieces(const void *left, const void *right)
{
    return kf_compare(((const struct kf_track_file *)left)->piece,
                      ((const struct kf_track_file *)right)->piece);
}

static bool order_files(struct kf_track *track, struct kf_error *error)
{
    qsort(track->files.items, track->files.count, sizeof *track->files.items, compare_pieces);
    for (size_t i = 1; i < track->files.count; i++) {
        const struct kf_track_file *earlier = &track->files.items[i - 1];
        const struct kf_track_file *later = &track->files.items[i];
        if (!earlier->piece || earlier->piece == later->piece)
            return KF_FAIL(error,
                           "%s and %s are the same recording; --compare sets runs side by side",
                           earlier->path, later->path);
        if (later->piece - 1 != earlier->piece)
            return KF_FAIL(error,
                           "piece %" PRId64 " is missing between %s and %s; name those before it "
                           "or those after it",
                           earlier->piece + 1, earlier->path, later->path);
    }
    return true;
}

bool kf_tracks_gather(kf_tracks *tracks, char *const *paths, size_t count, struct kf_error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct kf_reader reader;
        struct kf_event start;
        bool is_read =
            open_file(&reader, paths[i], error) && kf_reader_next(&reader, &start, error);
        if (is_read) {
            struct kf_track *track =
                track_of(tracks, start.start.recorder ? start.start.recorder : paths[i]);
            KF_PUSH(&track->files, (struct kf_track_file){paths[i], KF_MAX(start.start.piece, 0)});
        }
        close_file(&reader);
        if (!is_read)
            return false;
    }
    for (size_t i = 0; i < tracks->count; i++)
        if (!order_files(&tracks->items[i], error))
            return false;
    return true;
}

static bool read_on(struct kf_track *track, struct kf_event *event)
{
    struct kf_error error;
    if (track->reader.lines.file && kf_reader_next(&track->reader, event, &error))
        return true;
    if (track->reader.result != KF_READ_WHOLE) {
        track->result = track->reader.result;
        track->trouble = error;
    }
    close_file(&track->reader);
    return false;
}

bool kf_track_next(struct kf_track *track, struct kf_event *event)
{
    while (!read_on(track, event)) {
        if (track->result == KF_READ_FAILED || track->next_file == track->files.count)
            return false;
        if (!open_file(&track->reader, track->files.items[track->next_file++].path,
                       &track->trouble)) {
            track->result = KF_READ_FAILED;
            return false;
        }
        int64_t repeated = track->next_file > 1 && read_on(track, event) ? event->start.carried : 0;
        while (repeated > 0 && read_on(track, event))
            repeated--;
    }
    track->number++;
    return true;
}

void kf_track_rewind(struct kf_track *track)
{
    close_file(&track->reader);
    track->next_file = 0;
    track->number = 0;
}

void kf_tracks_free(kf_tracks *tracks)
{
    for (size_t i = 0; i < tracks->count; i++) {
        close_file(&tracks->items[i].reader);
        free(tracks->items[i].files.items);
        free(tracks->items[i].recorder);
    }
    free(tracks->items);
}
