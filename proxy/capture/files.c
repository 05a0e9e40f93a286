#include "capture/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <pcap/pcap.h>
#include <zlib.h>

#include "event/event.h"

enum { READ_SIZE = 128 << 10 };

struct kf_capture_file {
    const char *path, *name;
    bool can_reopen;
    pcap_t *pcap;
    gzFile unpacked;
    char *buffer;
    struct kf_packet next; /* its time is 0 past the last */
};

/* zlib passes plain files through, and libpcap reads only a FILE. */
static ssize_t read_unpacked(void *context, char *into, size_t size)
{
    gzFile unpacked = context;
    int status;
    int got = gzread(unpacked, into, (unsigned)KF_MIN(size, READ_SIZE));
    gzerror(unpacked, &status);
    if (got > 0 || status == Z_OK)
        return got;
    errno = status == Z_ERRNO ? errno : EIO;
    return -1;
}

#ifdef __APPLE__
static int read_for_funopen(void *context, char *into, int size)
{
    return (int)read_unpacked(context, into, (size_t)size);
}
#define OPEN_UNPACKED(unpacked) fropen(unpacked, read_for_funopen)
#else
#define OPEN_UNPACKED(unpacked) fopencookie(unpacked, "r", (cookie_io_functions_t){read_unpacked})
#endif

static const char *cause_of(const struct kf_capture_file *file, const char *libpcaps)
{
    int status;
    gzerror(file->unpacked, &status);
    if (status == Z_BUF_ERROR)
        return "the gzipped data stops short";
    return status == Z_DATA_ERROR ? "the gzipped data is damaged" : libpcaps;
}

static void close_file(struct kf_capture_file *file)
{
    if (file->pcap)
        pcap_close(file->pcap);
    if (file->unpacked)
        gzclose(file->unpacked);
    free(file->buffer);
    file->pcap = NULL;
    file->unpacked = NULL;
    file->buffer = NULL;
}

static bool read_packet(struct kf_capture_file *file, struct kf_error *error)
{
    struct pcap_pkthdr *header;
    const u_char *bytes;
    int status = pcap_next_ex(file->pcap, &header, &bytes);
    file->next.at_ms = 0;
    if (status == PCAP_ERROR) {
        const char *cause = cause_of(file, pcap_geterr(file->pcap));
        return KF_FAIL(error, "%s%s", cause,
                       strstr(cause, "different from") ? "; give each interface a file of its own"
                                                       : "");
    }
    if (status == 1) {
        int64_t seconds = KF_MIN(KF_MAX(header->ts.tv_sec, 1), KF_LATEST_MS / 1000 - 1);
        file->next.at_ms = seconds * 1000 + KF_MIN(KF_MAX(header->ts.tv_usec / 1000, 0), 999);
        file->next.bytes = (struct kf_bytes){bytes, header->caplen};
        file->next.wire_size = header->len;
    }
    return true;
}

static bool read_header(struct kf_capture_file *file, struct kf_error *error)
{
    int first = gzgetc(file->unpacked);
    if (first < 0)
        return KF_FAIL(error, "%s", cause_of(file, "it is empty"));
    gzungetc(first, file->unpacked);
    char cause[PCAP_ERRBUF_SIZE];
    FILE *stream = kf_must(OPEN_UNPACKED(file->unpacked));
    setvbuf(stream, file->buffer = kf_alloc(READ_SIZE), _IOFBF, READ_SIZE);
    file->pcap = pcap_fopen_offline(stream, cause);
    if (!file->pcap) {
        fclose(stream);
        if (first == '{')
            return KF_FAIL(error, "it is JSON; if it is a recording, give it to kafault report");
        return KF_FAIL(error,
                       "%s; give a pcap or pcapng file, plain or gzipped, as tcpdump -w writes",
                       cause_of(file, cause));
    }
    file->next.link_type = pcap_datalink(file->pcap);
    return kf_link_type_is_known(file->next.link_type) ||
           KF_FAIL(error, "its link type is %s; capture on Ethernet, on loopback or with -i any",
                   pcap_datalink_val_to_description_or_dlt(file->next.link_type));
}

static bool open_file(struct kf_capture_file *file, struct kf_error *error)
{
    bool is_input = strcmp(file->path, "-") == 0;
    int fd = is_input ? dup(STDIN_FILENO) : open(file->path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    file->name = is_input ? "on standard input" : file->path;
    if (fd < 0 || fstat(fd, &status) != 0)
        return KF_FAIL(error, "cannot read the capture %s: %s", file->name, strerror(errno));
    file->can_reopen = !is_input && S_ISREG(status.st_mode);
    file->unpacked = kf_must(gzdopen(fd, "r"));
    gzbuffer(file->unpacked, READ_SIZE / 2);
    bool is_open = S_ISDIR(status.st_mode) ? KF_FAIL(error, "it is a directory; name its files")
                                           : read_header(file, error) && read_packet(file, error);
    return is_open || KF_FAIL(error, "cannot read the capture %s: %s", file->name, error->message);
}

static int compare_starts(const void *left, const void *right)
{
    const struct kf_packet *a = &((const struct kf_capture_file *)left)->next;
    const struct kf_packet *b = &((const struct kf_capture_file *)right)->next;
    return a->at_ms != b->at_ms ? kf_compare(a->at_ms, b->at_ms)
                                : kf_compare((int64_t)a->file, (int64_t)b->file);
}

static bool is_empty(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && !status.st_size;
}

bool kf_capture_files_open(struct kf_capture_files *files, struct kf_error *error)
{
    files->all = kf_alloc(files->count * sizeof *files->all);
    for (size_t i = 0; i < files->count; i++) {
        struct kf_capture_file *file = &files->all[i];
        *file = (struct kf_capture_file){files->paths[i], .next.file = i};
        /* So is the newest file of a ring, until tcpdump has filled a buffer. */
        if (files->count > 1 && is_empty(file->path))
            continue;
        if (!open_file(file, error))
            return false;
        /* A ring may have more files than a process may have open. */
        if (file->can_reopen)
            close_file(file);
    }
    qsort(files->all, files->count, sizeof *files->all, compare_starts);
    return true;
}

static struct kf_capture_file *earliest(const struct kf_capture_files *files)
{
    struct kf_capture_file *best = NULL;
    for (size_t i = 0; i < files->reading.count; i++)
        if (!best || files->reading.items[i]->next.at_ms < best->next.at_ms)
            best = files->reading.items[i];
    return best;
}

static void advance(struct kf_capture_files *files, struct kf_capture_file *file,
                    struct kf_error *error)
{
    if (!read_packet(file, error)) {
        kf_error_set(error, "the capture %s was read only in part: %s", file->name, error->message);
        files->warn(error->message);
    }
    if (file->next.at_ms)
        return;
    close_file(file);
    for (size_t i = 0; i < files->reading.count; i++)
        if (files->reading.items[i] == file)
            KF_SWAP_REMOVE(&files->reading, i);
}

const struct kf_packet *kf_capture_files_next(struct kf_capture_files *files,
                                              struct kf_error *error)
{
    if (files->last)
        advance(files, files->last, error);
    files->last = earliest(files);
    for (; files->begun < files->count; files->begun++) {
        struct kf_capture_file *file = &files->all[files->begun];
        if (files->last && file->next.at_ms >= files->last->next.at_ms)
            break;
        files->has_failed = file->next.at_ms && file->can_reopen && !open_file(file, error);
        if (files->has_failed)
            return NULL;
        if (file->next.at_ms)
            KF_PUSH(&files->reading, files->last = file);
    }
    return files->last ? &files->last->next : NULL;
}

void kf_capture_files_close(struct kf_capture_files *files)
{
    for (size_t i = 0; files->all && i < files->count; i++)
        close_file(&files->all[i]);
    free(files->all);
    free(files->reading.items);
}
