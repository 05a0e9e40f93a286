/* kafault import: makes a recording from packet captures. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include <event2/util.h>

#include "base/text.h"
#include "capture/files.h"
#include "capture/importer.h"
#include "cli/commands.h"
#include "recording/writer.h"
#include "runner/console.h"
#include "runner/output.h"

static bool check_files(const struct kf_options *options, struct kf_error *error)
{
    if (!options->operands.count || !options->output || strcmp(options->output, "-") == 0)
        return KF_FAIL(error, "name a capture and a file for its recording, as in: "
                              "kafault import kafka.pcap -o kafka.jsonl");
    size_t inputs = 0;
    for (size_t i = 0; i < options->operands.count; i++) {
        const char *path = options->operands.items[i];
        if (kf_same_file(path, options->output))
            return KF_FAIL(error, "the recording would overwrite its capture, %s", path);
        inputs += strcmp(path, "-") == 0;
    }
    return inputs <= 1 || KF_FAIL(error, "standard input can be read only once");
}

static FILE *open_scratch(struct kf_error *error)
{
    const char *directory = kf_nonempty(getenv("TMPDIR"));
    char *path = kf_format("%s/kafault-import-XXXXXX", directory ? directory : "/tmp");
    int fd = mkstemp(path);
    if (fd < 0)
        kf_error_set(error,
                     "cannot make a temporary file in %s: %s; set TMPDIR to another directory",
                     directory ? directory : "/tmp", strerror(errno));
    else
        unlink(path);
    free(path);
    return fd < 0 ? NULL : kf_must(fdopen(fd, "w+"));
}

static void warn(const char *text)
{
    kf_say("warning: %s", text);
}

static void tell_counts(const struct kf_taps *taps, const char *output)
{
    const struct kf_capture_counts *counts = &taps->counts;
    kf_say("wrote %s: %" PRId64 " request%s on %" PRId64 " connection%s, in %s", output,
           counts->requests, kf_plural(counts->requests), counts->connections,
           kf_plural(counts->connections),
           kf_duration_show(taps->coverage.last_ms - taps->coverage.first_ms).text);
    if (counts->incomplete_connections)
        kf_say("warning: messages are missing from %" PRId64
               " connection%s, so some checks will be "
               "skipped; %s",
               counts->incomplete_connections, kf_plural(counts->incomplete_connections),
               counts->cut_segments ? "capture whole packets, with -s 0"
                                    : "capture both directions, and give tcpdump a larger -B");
    if (counts->tls_connections)
        kf_say("warning: left out %" PRId64 " connection%s with TLS, as on port %" PRId64,
               counts->tls_connections, kf_plural(counts->tls_connections), counts->tls_port);
    if (taps->coverage.steps_back)
        warn("the packets' times run backwards, so checks will be skipped from there; give "
             "separate captures as separate files");
}

static void write_line(void *context, struct kf_bytes line)
{
    struct kf_writer *writer = context;
    /* Until now the file is untouched, so that an import that fails loses nothing. */
    if (!writer->spool)
        kf_writer_begin(writer);
    kf_writer_add_lines(writer, line);
}

static bool read_captures(const struct kf_options *options, struct kf_importer *importer,
                          struct kf_error *error)
{
    struct kf_capture_files files = {options->operands.items, options->operands.count, warn};
    bool is_open = kf_capture_files_open(&files, error);
    for (const struct kf_packet *packet;
         is_open && (packet = kf_capture_files_next(&files, error));)
        kf_importer_add(importer, packet);
    kf_capture_files_close(&files);
    bool is_read = is_open && !files.has_failed;
    struct kf_error later;
    return kf_importer_end(importer, is_read ? error : &later) && is_read;
}

static bool import(const struct kf_options *options, FILE *scratch, struct kf_error *error)
{
    struct kf_writer writer = {0};
    if (!kf_writer_open(&writer, options->output, options->force, error))
        return false;
    uint64_t recorder_bits;
    evutil_secure_rng_get_bytes(&recorder_bits, sizeof recorder_bits);
    char *recorder = kf_format("%016" PRIx64, recorder_bits);
    struct kf_importer importer;
    kf_importer_init(&importer, scratch,
                     (kf_ports){options->capture_ports.items, options->capture_ports.count},
                     recorder);
    bool is_done = read_captures(options, &importer, error) &&
                   kf_draft_read(&importer.draft, write_line, &writer, error);
    kf_writer_close(&writer);
    if (is_done && writer.failed)
        is_done = KF_FAIL(error, "%s", writer.failure.message);
    if (is_done)
        tell_counts(&importer.taps, options->output);
    kf_importer_free(&importer);
    free(recorder);
    return is_done;
}

enum kf_exit kf_command_import(struct kf_options *options)
{
    struct kf_error error;
    FILE *scratch = check_files(options, &error) ? open_scratch(&error) : NULL;
    bool is_done = scratch && import(options, scratch, &error);
    if (scratch)
        fclose(scratch);
    return is_done ? KF_EXIT_PASSED : kf_fail_with(&error);
}
