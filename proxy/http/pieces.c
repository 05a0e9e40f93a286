#include "http/pieces.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recording/pieces.h"
#include "relay/clock.h"

static bool has_recorder(const struct kf_control *control, struct kf_exchange *exchange)
{
    return control->setup.flight->directory ||
           kf_refuse(exchange, KF_HTTP_CONFLICT, NULL,
                     "this proxy has no flight recorder; start it with --record-dir");
}

void kf_get_pieces(struct kf_control *control, struct kf_exchange *exchange)
{
    int64_t last_ms = KF_LATEST_MS;
    if (!kf_input_time(exchange, "last", &last_ms) || !has_recorder(control, exchange))
        return;
    kf_proxy_catch_up(control->setup.proxy);
    if (control->setup.flight->path)
        kf_writer_sync(&control->setup.flight->writer);
    kf_pieces pieces = kf_pieces_list(control->setup.flight->directory);
    json_t *list = json_array();
    for (size_t i = 0; i < pieces.count; i++) {
        const struct kf_piece *piece = &pieces.items[i];
        if (piece->written_ms >= kf_now_ms() - last_ms)
            json_array_append_new(list, json_pack("{s:s, s:I, s:I}", "name", piece->name, "bytes",
                                                  (json_int_t)piece->size, "written_ms",
                                                  (json_int_t)piece->written_ms));
    }
    kf_pieces_free(&pieces);
    kf_reply(exchange, KF_HTTP_OK, json_pack("{s:o}", "pieces", list));
}

void kf_get_piece(struct kf_control *control, struct kf_exchange *exchange)
{
    const char *name = exchange->names[0];
    if (!has_recorder(control, exchange))
        return;
    char *path = kf_format("%s/%s", control->setup.flight->directory, name);
    int fd =
        kf_is_piece_name(name) ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    free(path);
    struct stat status;
    struct evbuffer *body = kf_must(evbuffer_new());
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        evbuffer_add_file(body, fd, 0, status.st_size) == 0) {
        kf_reply_with(exchange, "application/x-ndjson", body);
        return;
    }
    if (fd >= 0)
        close(fd);
    evbuffer_free(body);
    kf_reply_error(exchange, KF_HTTP_NOT_FOUND, "name", "there is no piece %s", name);
}
