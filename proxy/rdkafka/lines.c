#include "rdkafka/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "relay/clock.h"
#include "workload/spec.h"

enum {
    CHUNK = 64 * 1024,
    LONGEST_LINE = 16 << 20,
    SEARCH_MS = 100,
    PROMPT_MS = 2000,
    CHUNKS_AT_ONCE = 64
};

void kf_line_sinks_add_terminal(struct kf_line_sinks *sinks, int fd)
{
    int32_t sink = 0;
    while (!kf_text_equal(kf_spec_sink(sinks->matcher->spec, (size_t)sink), "stdout"))
        sink++;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    fcntl(fd, F_SETFD, FD_CLOEXEC);
    KF_PUSH(&sinks->streams, (struct kf_line_stream){fd, sink, true, .empty_ms = 1});
}

static void open_file(struct kf_line_sinks *sinks, int32_t sink, const char *path, bool skips)
{
    struct stat status;
    if (stat(path, &status) != 0 || S_ISDIR(status.st_mode))
        return;
    uint64_t identity[] = {(uint64_t)sink, status.st_dev, status.st_ino};
    struct kf_bytes key = {(const uint8_t *)identity, sizeof identity};
    int fd = kf_map_get(&sinks->files, key) ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    lseek(fd, 0, skips ? SEEK_END : SEEK_SET);
    kf_map_put(&sinks->files, key, sinks);
    KF_PUSH(&sinks->streams,
            (struct kf_line_stream){fd, sink, .empty_ms = KF_MAX(sinks->searched_ms, 1)});
}

void kf_line_sinks_find_files(struct kf_line_sinks *sinks, bool skips)
{
    int64_t now_ms = kf_monotonic_ms();
    for (size_t sink = 0; kf_spec_sink(sinks->matcher->spec, sink); sink++) {
        const char *path = kf_sink_as(kf_spec_sink(sinks->matcher->spec, sink), "file");
        char *pattern = path ? kf_text_replace(path, "{instance}", "*") : NULL;
        glob_t found = {0};
        if (path)
            open_file(sinks, (int32_t)sink, path, skips);
        if (path && glob(pattern, 0, NULL, &found) == 0)
            for (size_t i = 0; i < found.gl_pathc; i++)
                open_file(sinks, (int32_t)sink, found.gl_pathv[i], skips);
        globfree(&found);
        free(pattern);
    }
    sinks->searched_ms = now_ms;
}

static void pass_on(const char *bytes, size_t size)
{
    while (size) {
        ssize_t count = write(STDOUT_FILENO, bytes, size);
        if (count < 0 && errno != EAGAIN && errno != EINTR)
            return;
        if (count < 0)
            poll(&(struct pollfd){STDOUT_FILENO, POLLOUT}, 1, -1);
        bytes += KF_MAX(count, 0);
        size -= (size_t)KF_MAX(count, 0);
    }
}

static void end_line(struct kf_matcher *matcher, struct kf_line_stream *stream)
{
    kf_matcher_take_line(matcher, stream->sink, kf_buffer_text(&stream->partial),
                         stream->partial.size, stream->empty_ms);
    stream->partial.size = stream->passed = 0;
}

static void pass_on_partial(struct kf_line_stream *stream)
{
    if (stream->is_terminal && stream->partial.size > stream->passed)
        pass_on((const char *)stream->partial.data + stream->passed,
                stream->partial.size - stream->passed);
    stream->passed = stream->partial.size;
}

/* Returns what read() did. */
static ssize_t read_chunk(struct kf_matcher *matcher, struct kf_line_stream *stream)
{
    char chunk[CHUNK];
    ssize_t count = read(stream->fd, chunk, sizeof chunk);

    for (const char *at = chunk; at < chunk + count;) {
        const char *end = memchr(at, '\n', (size_t)(chunk + count - at));
        if (!stream->partial.size)
            stream->began_ms = kf_monotonic_ms();
        kf_buffer_add(&stream->partial, at, (size_t)((end ? end + 1 : chunk + count) - at));
        if (end || stream->partial.size > LONGEST_LINE) {
            pass_on_partial(stream);
            stream->partial.size -= end != NULL;
            end_line(matcher, stream);
        }
        at = end ? end + 1 : chunk + count;
    }
    return count;
}

static bool read_stream(struct kf_matcher *matcher, struct kf_line_stream *stream)
{
    struct stat status;
    if (!stream->is_terminal && fstat(stream->fd, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size < lseek(stream->fd, 0, SEEK_CUR))
        lseek(stream->fd, 0, SEEK_SET);
    for (int chunks = 0; chunks < CHUNKS_AT_ONCE; chunks++) {
        int64_t now_ms = kf_monotonic_ms();
        ssize_t count = read_chunk(matcher, stream);
        if (count > 0)
            continue;
        bool has_ended = stream->is_terminal && (!count || errno != EAGAIN);
        /* Instances' lines must not mix, but a prompt has no line feed to wait for. */
        if (has_ended || now_ms - stream->began_ms > PROMPT_MS)
            pass_on_partial(stream);
        if (has_ended) {
            close(stream->fd);
            stream->fd = -1;
            end_line(matcher, stream);
        }
        /* A line that has begun may only lack its line feed. */
        if (!stream->partial.size)
            stream->empty_ms = now_ms;
        return chunks;
    }
    return true;
}

bool kf_line_sinks_read(struct kf_line_sinks *sinks)
{
    bool has_read = false;
    if (kf_monotonic_ms() - sinks->searched_ms >= SEARCH_MS)
        kf_line_sinks_find_files(sinks, false);
    for (size_t i = sinks->streams.count; i-- > 0;) {
        has_read |= read_stream(sinks->matcher, &sinks->streams.items[i]);
        if (sinks->streams.items[i].fd < 0) {
            kf_buffer_free(&sinks->streams.items[i].partial);
            KF_SWAP_REMOVE(&sinks->streams, i);
        }
    }
    return has_read;
}

static bool run_command(struct kf_matcher *matcher, int32_t sink, const char *command,
                        struct kf_error *error)
{
    FILE *output =
        popen(command, "r"); /* NOLINT(cert-env33-c): running it is what the user asked for */
    if (!output)
        return KF_FAIL(error, "cannot run the sink's command: %s", strerror(errno));
    struct kf_line_stream stream = {fileno(output), sink};
    while (read_chunk(matcher, &stream) > 0)
        kf_matcher_catch_up(matcher, INT64_MAX);
    end_line(matcher, &stream);
    kf_buffer_free(&stream.partial);
    int status = pclose(output);
    return !status || KF_FAIL(error, "the sink's command failed, with status %d",
                              WIFEXITED(status) ? WEXITSTATUS(status) : -1);
}

bool kf_line_sinks_finish(struct kf_line_sinks *sinks, struct kf_error *error)
{
    kf_line_sinks_find_files(sinks, false);
    while (kf_line_sinks_read(sinks))
        kf_matcher_catch_up(sinks->matcher, INT64_MAX);
    for (size_t i = 0; i < sinks->streams.count; i++)
        end_line(sinks->matcher, &sinks->streams.items[i]);
    for (size_t sink = 0; kf_spec_sink(sinks->matcher->spec, sink); sink++) {
        const char *command = kf_sink_as(kf_spec_sink(sinks->matcher->spec, sink), "command");
        if (command && !run_command(sinks->matcher, (int32_t)sink, command, error))
            return false;
    }
    return true;
}
