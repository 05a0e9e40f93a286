#include "recording/recorder_files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static bool open_file(struct kf_reader *reader, const char *path, struct kf_error *error)
{
    *reader = (struct kf_reader){{gzopen(path, "re")}, path};
    return reader->lines.file ||
           KF_FAIL(error, "cannot read the recording %s: %s", path, strerror(errno));
}

static void close_file(struct kf_reader *reader)
{
    gzFile file = reader->lines.file;
    if (!file)
        return;
    kf_reader_free(reader);
    gzclose(file);
    *reader = (struct kf_reader){0};
}

static struct kf_recorder_files *recorder_of(kf_recorders *recorders, const char *recorder)
{
    for (size_t i = 0; i < recorders->count; i++)
        if (strcmp(recorders->items[i].recorder, recorder) == 0)
            return &recorders->items[i];
    KF_PUSH(recorders, (struct kf_recorder_files){kf_strdup(recorder)});
    return &recorders->items[recorders->count - 1];
}

static int compare_pieces(const void *left, const void *right)
{
    return kf_compare(((const struct kf_recorder_file *)left)->piece,
                      ((const struct kf_recorder_file *)right)->piece);
}

static bool order_files(struct kf_recorder_files *recorder, struct kf_error *error)
{
    qsort(recorder->files.items, recorder->files.count, sizeof *recorder->files.items,
          compare_pieces);
    for (size_t i = 1; i < recorder->files.count; i++) {
        const struct kf_recorder_file *earlier = &recorder->files.items[i - 1];
        const struct kf_recorder_file *later = &recorder->files.items[i];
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

bool kf_recorders_gather(kf_recorders *recorders, char *const *paths, size_t count,
                         struct kf_error *error)
{
    for (size_t i = 0; i < count; i++) {
        struct kf_reader reader;
        struct kf_event start;
        bool is_read =
            open_file(&reader, paths[i], error) && kf_reader_next(&reader, &start, error);
        if (is_read) {
            struct kf_recorder_files *recorder =
                recorder_of(recorders, start.start.recorder ? start.start.recorder : paths[i]);
            KF_PUSH(&recorder->files,
                    (struct kf_recorder_file){paths[i], KF_MAX(start.start.piece, 0)});
        }
        close_file(&reader);
        if (!is_read)
            return false;
    }
    for (size_t i = 0; i < recorders->count; i++)
        if (!order_files(&recorders->items[i], error))
            return false;
    return true;
}

static bool read_on(struct kf_recorder_files *recorder, struct kf_event *event)
{
    struct kf_error error;
    if (recorder->reader.lines.file && kf_reader_next(&recorder->reader, event, &error))
        return true;
    if (recorder->reader.result > recorder->result) {
        recorder->result = recorder->reader.result;
        recorder->trouble = error;
    }
    close_file(&recorder->reader);
    return false;
}

bool kf_recorder_next(struct kf_recorder_files *recorder, struct kf_event *event)
{
    while (!read_on(recorder, event)) {
        if (recorder->result == KF_READ_FAILED || recorder->next_file == recorder->files.count)
            return false;
        if (!open_file(&recorder->reader, recorder->files.items[recorder->next_file++].path,
                       &recorder->trouble)) {
            recorder->result = KF_READ_FAILED;
            return false;
        }
        int64_t repeated =
            recorder->next_file > 1 && read_on(recorder, event) ? event->start.carried : 0;
        while (repeated > 0 && read_on(recorder, event))
            repeated--;
    }
    recorder->number++;
    return true;
}

void kf_recorder_rewind(struct kf_recorder_files *recorder)
{
    close_file(&recorder->reader);
    recorder->next_file = 0;
    recorder->number = 0;
}

void kf_recorders_free(kf_recorders *recorders)
{
    for (size_t i = 0; i < recorders->count; i++) {
        close_file(&recorders->items[i].reader);
        free(recorders->items[i].files.items);
        free(recorders->items[i].recorder);
    }
    free(recorders->items);
}
