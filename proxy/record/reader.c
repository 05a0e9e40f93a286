#include "record/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "record/line.h"

struct reader {
    kf_listener *hear;
    void *context;
    bool started;
};

static bool starts_with(const char *line, const char *prefix)
{
    return strncmp(line, prefix, strlen(prefix)) == 0;
}

static bool check_header(const char *line, const json_t *json, struct kf_error *error)
{
    if (starts_with(line, "\x1f\x8b"))
        return KF_FAIL(error, "this is gzipped; pipe it through zcat to \"kafault report -\"");
    if (starts_with(line, "\xff\xfe") || starts_with(line, "\xfe\xff"))
        return KF_FAIL(error, "this is UTF-16; save it as UTF-8");
    if (!json && strstr(line, KF_FORMAT_NAME))
        return KF_FAIL(error,
                       "the line is damaged, or is not one JSON object ended by a line feed");
    if (!kf_text_equal(json_string_value(json_object_get(json, "format")), KF_FORMAT_NAME))
        return KF_FAIL(error, "this is not how a kafault recording starts");
    json_int_t version = json_integer_value(json_object_get(json, "version"));
    if (version < 1)
        return KF_FAIL(error, "\"version\" is not a whole number of 1 or more");
    if (version > KF_FORMAT_VERSION)
        return KF_FAIL(error,
                       "the recording has format version %" JSON_INTEGER_FORMAT
                       ", and this kafault reads up to %d; use a newer kafault",
                       version, KF_FORMAT_VERSION);
    return true;
}

static bool read_event(struct reader *reader, const json_t *json, struct kf_error *error)
{
    struct kf_arena arena = {0};
    struct kf_event event;
    bool read = kf_line_read(json, &arena, &event, error);
    if (read && event.type == KF_EVENT_START && reader->started)
        read = KF_FAIL(error, "a second recording starts here; keep each in a file of its own");
    if (read && event.type != KF_EVENT_TYPES)
        reader->hear(reader->context, &event);
    reader->started = true;
    kf_arena_free(&arena);
    return read;
}

static enum kf_reading read_line(struct reader *reader, const char *line, size_t size,
                                 struct kf_error *error)
{
    json_error_t syntax;
    json_t *json = json_loadb(line, size, 0, &syntax);
    enum kf_reading result = KF_READ_FAILED;
    bool is_recording = reader->started || check_header(line, json, error);
    if (is_recording && json) {
        result = read_event(reader, json, error) ? KF_READ_WHOLE : KF_READ_FAILED;
    } else if (is_recording && line[size - 1] != '\n') {
        kf_error_set(error, "the last line stops short, and was left out");
        result = KF_READ_CUT;
    } else if (is_recording) {
        kf_error_set(error, "the line is damaged: %s", syntax.text);
    }
    json_decref(json);
    return result;
}

enum kf_reading kf_read_recording(FILE *file, const char *name, kf_listener *hear, void *context,
                                  struct kf_error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    struct reader reader = {hear, context, false};
    enum kf_reading result = KF_READ_WHOLE;
    char *line = NULL;
    size_t capacity = 0;
    size_t number = 0;
    for (ssize_t size; result == KF_READ_WHOLE && (size = getline(&line, &capacity, file)) > 0;) {
        size_t start =
            ++number == 1 && starts_with(line, byte_order_mark) ? strlen(byte_order_mark) : 0;
        if (start + strspn(line + start, " \t\r\n") < (size_t)size)
            result = read_line(&reader, line + start, (size_t)size - start, error);
    }
    free(line);
    if (result != KF_READ_WHOLE) {
        kf_error_set(error, "%s, line %zu: %s", name, number, error->message);
    } else if (ferror(file) || !reader.started) {
        kf_error_set(error, "cannot read the recording %s: %s", name,
                     ferror(file) ? strerror(errno) : "it is empty");
        result = KF_READ_FAILED;
    }
    return result;
}
