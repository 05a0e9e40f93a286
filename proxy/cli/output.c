#include "cli/output.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/json.h"
#include "report/text.h"

static bool cannot_write(const char *path, struct kf_error *error)
{
    return KF_FAIL(error, "cannot write %s: %s", path, strerror(errno));
}

static bool write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    bool written = fputs(text, file) >= 0;
    return fclose(file) == 0 && written;
}

bool kf_write_report(const struct kf_story *story, enum kf_format format, const char *path,
                     FILE *stream, struct kf_error *error)
{
    struct kf_buffer text = {0};
    if (format == KF_FORMAT_JSON) {
        json_t *report = kf_report_json(story);
        char *dumped = kf_must(json_dumps(report, JSON_INDENT(2) | JSON_REAL_PRECISION(15)));
        kf_buffer_printf(&text, "%s\n", dumped);
        free(dumped);
        json_decref(report);
    } else {
        kf_report_text(story, &text);
    }
    bool written = (path ? write_file(path, kf_buffer_text(&text))
                         : fputs(kf_buffer_text(&text), stream) >= 0 && fflush(stream) == 0) ||
                   cannot_write(path ? path : "the report", error);
    kf_buffer_free(&text);
    return written;
}

bool kf_write_atomically(const char *path, const char *text, struct kf_error *error)
{
    struct stat status;
    if (lstat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return write_file(path, text) || cannot_write(path, error);
    char *draft = kf_format("%s.%d.tmp", path, (int)getpid());
    bool written =
        (write_file(draft, text) && rename(draft, path) == 0) || cannot_write(path, error);
    if (!written)
        unlink(draft);
    free(draft);
    return written;
}

bool kf_check_writable(const char *path, struct kf_error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return KF_FAIL(error, "cannot write %s: it is a directory", path);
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
