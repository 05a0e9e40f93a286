#include "runner/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "relay/clock.h"
#include "report/comparison.h"
#include "report/markdown.h"

static bool cannot_write(const char *path, struct kf_error *error)
{
    return KF_FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

static bool write_file(const char *path, struct kf_bytes bytes)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    bool written = !bytes.size || fwrite(bytes.data, bytes.size, 1, file);
    return fclose(file) == 0 && written;
}

/* NULL on error. */
static FILE *open_output(const char *path, FILE *stream, struct kf_error *error)
{
    FILE *file = path ? fopen(path, "we") : stream;
    if (!file)
        cannot_write(path, error);
    return file;
}

static bool close_output(const char *path, FILE *file, struct kf_error *error)
{
    bool written = fflush(file) == 0 && !ferror(file);
    int cause = errno;
    if (path && fclose(file) != 0)
        return cannot_write(path, error);
    errno = cause;
    return written || cannot_write(path ? path : "the report", error);
}

bool kf_wants_colour(FILE *file)
{
    return isatty(fileno(file)) && !kf_nonempty(getenv("NO_COLOR")) &&
           !kf_text_equal(getenv("TERM"), "dumb");
}

bool kf_write_report(const struct kf_analysis *analysis, enum kf_format format, const char *path,
                     FILE *stream, struct kf_error *error)
{
    FILE *file = open_output(path, stream, error);
    if (!file)
        return false;
    /* A command may have left a pipe that it shares with us non-blocking. */
    int flags = fcntl(fileno(file), F_GETFL);
    fcntl(fileno(file), F_SETFL, flags & ~O_NONBLOCK);
    kf_report_as(format, analysis, file, kf_wants_colour(file));
    fflush(file);
    fcntl(fileno(file), F_SETFL, flags);
    return close_output(path, file, error);
}

bool kf_write_scorecard(const struct kf_scorecard *card, enum kf_format format, const char *path,
                        struct kf_error *error)
{
    FILE *file = open_output(path, stderr, error);
    if (file)
        kf_scorecard_write(card, format, file, kf_wants_colour(file));
    return file && close_output(path, file, error);
}

bool kf_write_comparison(const json_t *runs, enum kf_format format, const char *path,
                         struct kf_error *error)
{
    FILE *file = open_output(path, stdout, error);
    if (!file)
        return false;
    if (format == KF_FORMAT_JSON) {
        json_t *whole = json_pack("{s:O}", "runs", runs);
        json_dumpf(whole, file, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
        fputc('\n', file);
        json_decref(whole);
    } else {
        kf_comparison_text(runs, file, kf_wants_colour(file), format == KF_FORMAT_MARKDOWN);
    }
    return close_output(path, file, error);
}

enum kf_format kf_chosen_format(const struct kf_options *options)
{
    const char *extension = options->output ? strrchr(options->output, '.') : NULL;
    for (enum kf_format format = KF_FORMAT_JSON; format < KF_FORMAT_COUNT; format++)
        if (!options->has_format && extension &&
            strcasecmp(extension, KF_FORMATS[format].extension) == 0)
            return format;
    return options->format;
}

bool kf_write_atomically(const char *path, struct kf_bytes bytes, struct kf_error *error)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return write_file(path, bytes) || cannot_write(path, error);
    char *draft = kf_format("%s.%d.tmp", path, (int)getpid());
    bool written =
        (write_file(draft, bytes) && rename(draft, path) == 0) || cannot_write(path, error);
    if (!written)
        unlink(draft);
    free(draft);
    return written;
}

/* Whether kafault could have written it: a report in any format, a comparison or a ready file. */
static bool is_replaceable(const char *path)
{
    static const char *const starts[] = {"{\n  \"verdict\": ",
                                         "{\"verdict\": ",
                                         "{\n  \"runs\": ",
                                         "{\"bootstrap\": ",
                                         "PASS ",
                                         "FAIL ",
                                         "ERROR ",
                                         "UNTESTED ",
                                         "Run  ",
                                         KF_MARKDOWN_TITLE,
                                         "<testsuite"};
    char head[2048] = "";
    FILE *file = fopen(path, "re");
    size_t size = file ? fread(head, 1, sizeof head - 1, file) : 0;
    if (file)
        fclose(file);
    bool is = file && !size;
    for (size_t i = 0; i < KF_COUNT(starts); i++)
        is |= strncmp(head, starts[i], strlen(starts[i])) == 0;
    return is || (head[0] == '<' &&
                  (strstr(head, "<title>kafault report</title>") || strstr(head, "<testsuite")));
}

/* /dev/stdout is a link, and may lead to a log that has other things in it. */
static bool is_plain_file(const char *path)
{
    struct stat status;
    return strncmp(path, "/dev/", strlen("/dev/")) != 0 && stat(path, &status) == 0 &&
           S_ISREG(status.st_mode);
}

void kf_remove_output(const char *path)
{
    struct stat status;
    if (!path || !is_plain_file(path) || !is_replaceable(path))
        return;
    /* A link, or a file that is mounted into a container, can only be emptied. */
    if (lstat(path, &status) != 0 || S_ISLNK(status.st_mode) || unlink(path) != 0)
        write_file(path, (struct kf_bytes){0});
}

bool kf_check_writable(const char *path, struct kf_error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return KF_FAIL(error, "cannot write %s: it is a directory", path);
    if (is_plain_file(path) && access(path, W_OK) == 0 && !is_replaceable(path))
        return KF_FAIL(error,
                       "%s exists and is not a report, so it is not replaced; choose another name",
                       path);
    char *copy = kf_strdup(path);
    bool writable = access(exists ? path : dirname(copy), W_OK) == 0 || cannot_write(path, error);
    free(copy);
    return writable;
}

bool kf_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return a && b && stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

void kf_write_failure(const struct kf_options *options, const char *message)
{
    const struct {
        const char *path;
        enum kf_format format;
    } outputs[] = {
        {options->report, KF_FORMAT_JSON},
        {options->html, KF_FORMAT_HTML},
        {options->junit, KF_FORMAT_JUNIT},
        {options->markdown, KF_FORMAT_MARKDOWN},
        {options->command & (KF_COMMAND_CTL | KF_COMMAND_IMPORT) ? NULL : options->output,
         kf_chosen_format(options)}};
    struct kf_analysis analysis = {0};
    struct kf_error unused;
    kf_analysis_on_event(&analysis, &(struct kf_event){KF_EVENT_START, kf_now_ms()});
    kf_analysis_on_event(&analysis,
                         &(struct kf_event){KF_EVENT_END, kf_now_ms(), .end = {message}});
    for (size_t i = 0; i < KF_COUNT(outputs); i++) {
        const char *path = outputs[i].path;
        bool is_written = path && !kf_same_file(path, options->record) &&
                          !kf_text_equal(path, options->record) &&
                          kf_check_writable(path, &unused) &&
                          kf_write_report(&analysis, outputs[i].format, path, NULL, &unused);
        (void)is_written;
    }
    kf_analysis_free(&analysis);
}
