#include "recording/pieces.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/duration.h"

char *kf_piece_name(int64_t began_ms, const char *recorder, int64_t number)
{
    const struct kf_duration_text instant = kf_instant_show(began_ms);
    const char *at = instant.text;
    return kf_format("kafault-%.4s%.2s%.5s%.2s%.2sZ-%s-%06" PRId64 ".jsonl", at, at + 5, at + 8,
                     at + 14, at + 17, recorder, number);
}

/* It is strict, since what it accepts may be deleted. */
bool kf_is_piece_name(const char *name)
{
    static const char shape[] = "kafault-########T######Z-****************-######";
    for (const char *at = shape; *at; at++, name++) {
        const char *allowed = *at == '#' ? "0123456789" : *at == '*' ? "0123456789abcdef" : NULL;
        if (!*name || (allowed ? !strchr(allowed, *name) : *name != *at))
            return false;
    }
    name += strspn(name, "0123456789");
    return strcmp(name, ".jsonl") == 0 || strcmp(name, ".jsonl.gz") == 0;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(((const struct kf_piece *)left)->name, ((const struct kf_piece *)right)->name);
}

kf_pieces kf_pieces_list(const char *directory)
{
    kf_pieces pieces = {0};
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat status;
        if (kf_is_piece_name(entry->d_name) &&
            fstatat(dirfd(listing), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode) && status.st_size > 0)
            KF_PUSH(&pieces, (struct kf_piece){kf_strdup(entry->d_name), status.st_size,
                                               (int64_t)status.st_mtime * 1000 + 999});
    }
    if (listing)
        closedir(listing);
    if (pieces.count)
        qsort(pieces.items, pieces.count, sizeof *pieces.items, compare_names);
    return pieces;
}

void kf_pieces_free(kf_pieces *pieces)
{
    for (size_t i = 0; i < pieces->count; i++)
        free(pieces->items[i].name);
    free(pieces->items);
    *pieces = (kf_pieces){0};
}
