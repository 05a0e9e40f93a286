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

static bool is_gzipped_copy(const char *path, const char *of)
{
    return strncmp(path, of, strlen(of)) == 0 && strcmp(path + strlen(of), ".gz") == 0;
}

/* A second dump into one directory has the whole of a piece that was open during the first. */
static bool drop_repeats(struct kf_recorder_files *recorder, struct kf_error *error)
{
    size_t kept = 1;
    for (size_t i = 1; i < recorder->files.count; i++) {
        struct kf_recorder_file *earlier = &recorder->files.items[kept - 1];
        const struct kf_recorder_file *later = &recorder->files.items[i];
        if (earlier->piece && earlier->piece != later->piece)
            recorder->files.items[kept++] = *later;
        else if (earlier->piece && is_gzipped_copy(later->path, earlier->path))
            *earlier = *later;
        else if (!earlier->piece || !is_gzipped_copy(earlier->path, later->path))
            return KF_FAIL(error,
                           "%s and %s are the same recording; --compare sets runs side by side",
                           earlier->path, later->path);
    }
    recorder->files.count = kept;
    return true;
}

/* Takes the recorder, and adds an entry for each unbroken series of its pieces. */
static void split_at_gaps(kf_recorders *recorders, const struct kf_recorder_files *recorder)
{
    const struct kf_recorder_file *files = recorder->files.items;
    for (size_t i = 0; i < recorder->files.count; i++) {
        bool follows_gap = i && files[i].piece - 1 != files[i - 1].piece;
        if (follows_gap)
            recorders->items[recorders->count - 1].ends_in_gap = true;
        if (!i || follows_gap)
            KF_PUSH(recorders, (struct kf_recorder_files){kf_strdup(recorder->recorder)});
        KF_PUSH(&recorders->items[recorders->count - 1].files, files[i]);
    }
    free(recorder->files.items);
    free(recorder->recorder);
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
    for (size_t i = 0; i < recorders->count; i++) {
        struct kf_recorder_files *each = &recorders->items[i];
        qsort(each->files.items, each->files.count, sizeof *each->files.items, compare_pieces);
        if (!drop_repeats(each, error))
            return false;
    }
    kf_recorders whole = *recorders;
    *recorders = (kf_recorders){0};
    for (size_t i = 0; i < whole.count; i++)
        split_at_gaps(recorders, &whole.items[i]);
    free(whole.items);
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
