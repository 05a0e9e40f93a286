#include "recording/piece_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

#include "base/text.h"
#include "recording/pieces.h"
#include "recording/spool.h"

enum { CHUNK = 64 * 1024 };

struct kf_piece_store {
    char *directory;
    int64_t most_bytes, piece_bytes;
    char *path; /* of the open piece, or NULL */
    int fd;
    bool has_written; /* since it last met a full disk */
};

struct kf_piece_store *kf_piece_store_open(const char *directory, int64_t most_bytes,
                                           int64_t piece_bytes)
{
    struct kf_piece_store *store = kf_alloc(sizeof *store);
    *store = (struct kf_piece_store){kf_strdup(directory), most_bytes, piece_bytes};
    return store;
}

/* A piece that a proxy is writing is locked. */
static bool delete_piece(const struct kf_piece_store *store, const struct kf_piece *piece)
{
    char *path = kf_format("%s/%s", store->directory, piece->name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool is_locked = fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    bool is_gone = !is_locked && (unlink(path) == 0 || errno == ENOENT);
    if (fd >= 0)
        close(fd);
    free(path);
    return is_gone;
}

static void make_room(const struct kf_piece_store *store, const char *name, int64_t bytes)
{
    kf_pieces pieces = kf_pieces_list(store->directory);
    size_t first = 0;
    for (size_t i = 0; i < pieces.count; i++) {
        bytes += pieces.items[i].size;
        first += strcmp(pieces.items[i].name, name) < 0;
    }
    /* Any that are dated after the new one are from before the clock was set back. */
    for (size_t i = 0; bytes > store->most_bytes && i < pieces.count; i++) {
        const struct kf_piece *piece = &pieces.items[(first + i) % pieces.count];
        if (delete_piece(store, piece))
            bytes -= piece->size;
    }
    kf_pieces_free(&pieces);
}

/* A disk that is smaller than the limit still gets the newest events. */
static void delete_oldest(const struct kf_piece_store *store)
{
    kf_pieces pieces = kf_pieces_list(store->directory);
    for (size_t i = 0; i + 2 < pieces.count && !delete_piece(store, &pieces.items[i]);)
        i++;
    kf_pieces_free(&pieces);
}

static bool copy_gzipped(int from, const char *to)
{
    gzFile file = gzopen(to, "we");
    char chunk[CHUNK];
    ssize_t count = -1;
    for (off_t at = 0; file && (count = pread(from, chunk, sizeof chunk, at)) > 0; at += count)
        if (!gzwrite(file, chunk, (unsigned)count))
            break;
    return gzclose(file) == Z_OK && count == 0;
}

/* One that there is no room to gzip stays as it is. */
static void gzip_piece(const struct kf_piece_store *store)
{
    char *draft = kf_format("%s/.%s.part", store->directory, strrchr(store->path, '/') + 1);
    char *gzipped = kf_format("%s.gz", store->path);
    unlink(copy_gzipped(store->fd, draft) && rename(draft, gzipped) == 0 ? store->path : draft);
    free(gzipped);
    free(draft);
}

static void close_piece(struct kf_piece_store *store, bool gzips)
{
    if (!store->path)
        return;
    if (lseek(store->fd, 0, SEEK_END) == 0)
        unlink(store->path);
    else if (gzips)
        gzip_piece(store);
    close(store->fd);
    kf_replace(&store->path, NULL);
}

static int open_piece(struct kf_piece_store *store, const char *name, size_t opening_size)
{
    close_piece(store, true);
    /* The line that takes a piece over its limit is still that piece's, and so is its gzipped copy.
     */
    make_room(store, name, (int64_t)opening_size + store->piece_bytes * 5 / 4);
    char *path = kf_format("%s/%s", store->directory, name);
    store->fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (store->fd < 0) {
        int cause = errno;
        free(path);
        return cause;
    }
    flock(store->fd, LOCK_EX | LOCK_NB);
    store->path = path;
    return 0;
}

int kf_piece_store_write(void *context, const char *name, struct kf_bytes lines)
{
    struct kf_piece_store *store = context;
    int failure = name ? open_piece(store, name, lines.size) : 0;
    failure = failure ? failure : kf_write_lines(store->fd, lines);
    if ((failure == ENOSPC || failure == EDQUOT) && store->has_written)
        delete_oldest(store);
    if (failure)
        close_piece(store, true);
    store->has_written = !failure;
    return failure;
}

void kf_piece_store_close(void *context)
{
    struct kf_piece_store *store = context;
    close_piece(store, false);
    free(store->directory);
    free(store);
}
