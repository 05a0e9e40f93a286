#include "http/pieces.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "http/jobs.h"
#include "recording/pieces.h"
#include "relay/clock.h"

static bool has_recorder(const struct kf_control *control, struct kf_exchange *exchange)
{
    return control->setup.flight->directory ||
           kf_refuse(exchange, KF_HTTP_CONFLICT, NULL,
                     "this proxy has no flight recorder; start it with --record-dir");
}

struct listing {
    const char *directory;
    int64_t since_ms;
};

static void list_pieces(void *context, FILE *out)
{
    const struct listing *listing = context;
    kf_pieces pieces = kf_pieces_list(listing->directory);
    json_t *list = json_array();
    for (size_t i = 0; i < pieces.count; i++) {
        const struct kf_piece *piece = &pieces.items[i];
        if (piece->written_ms >= listing->since_ms)
            json_array_append_new(list, json_pack("{s:s, s:I, s:I}", "name", piece->name, "bytes",
                                                  (json_int_t)piece->size, "written_ms",
                                                  (json_int_t)piece->written_ms));
    }
    kf_job_begin(out, KF_JOB_DONE);
    json_dumpf(json_pack("{s:o}", "pieces", list), out, 0);
    fputc('\n', out);
}

/* Whether all that happened before the request is on the disk, or has had time enough. */
static bool is_written(struct kf_control *control, struct kf_exchange *exchange)
{
    enum { POLL_MS = 10 };
    if (!exchange->goal) {
        kf_proxy_catch_up(control->setup.proxy);
        exchange->goal =
            json_integer((json_int_t)kf_spool_state(control->setup.flight->spool).added);
    }
    exchange->wait_until_ms = kf_now_ms() + POLL_MS;
    return (json_int_t)kf_spool_state(control->setup.flight->spool).ended >=
               json_integer_value(exchange->goal) ||
           kf_now_ms() > exchange->began_ms + KF_SPOOL_PATIENCE_MS;
}

void kf_get_pieces(struct kf_control *control, struct kf_exchange *exchange)
{
    int64_t last_ms = KF_LATEST_MS;
    if (kf_input_time(exchange, "last", &last_ms) && has_recorder(control, exchange) &&
        is_written(control, exchange) && kf_may_start_job(control, exchange))
        kf_reply_from_job(
            control, exchange, "application/json", list_pieces,
            &(struct listing){control->setup.flight->directory, kf_wall_ms() - last_ms});
}

/* A plain piece may have been gzipped since it was listed. */
static void copy_piece(void *path, FILE *out)
{
    enum { CHUNK = 64 * 1024, FLAGS = O_RDONLY | O_NOFOLLOW | O_NONBLOCK };
    char chunk[CHUNK];
    struct stat status;
    int fd = open(path, FLAGS);
    fd = fd >= 0 ? fd : open(kf_format("%s.gz", (char *)path), FLAGS);
    bool is_there = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size;
    kf_job_begin(out, is_there ? KF_JOB_DONE : KF_JOB_NOT_FOUND);
    for (ssize_t count; is_there && (count = read(fd, chunk, sizeof chunk)) > 0;)
        fwrite(chunk, (size_t)count, 1, out);
}

void kf_get_piece(struct kf_control *control, struct kf_exchange *exchange)
{
    const char *name = exchange->names[0];
    if (!has_recorder(control, exchange))
        return;
    if (!kf_is_piece_name(name)) {
        kf_reply_error(exchange, KF_HTTP_NOT_FOUND, "name", "there is no piece %s", name);
    } else if (kf_may_start_job(control, exchange)) {
        char *path = kf_format("%s/%s", control->setup.flight->directory, name);
        kf_reply_from_job(control, exchange,
                          strstr(name, ".gz") ? "application/gzip" : "application/x-ndjson",
                          copy_piece, path);
        free(path);
    }
}
