#include "record/reader.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "record/line.h"
#include "record/lines.h"

struct reader {
    kf_listener *hear;
    void *context;
    bool started;
};

static bool starts_with(struct kf_bytes line, const char *prefix)
{
    return line.size >= strlen(prefix) && memcmp(line.data, prefix, strlen(prefix)) == 0;
}

static bool is_blank(struct kf_bytes line)
{
    for (size_t i = 0; i < line.size; i++)
        if (!isspace(line.data[i]))
            return false;
    return true;
}

static bool check_header(struct kf_bytes line, const json_t *json, struct kf_error *error)
{
    if (starts_with(line, "\xff\xfe") || starts_with(line, "\xfe\xff"))
        return KF_FAIL(error, "this is UTF-16; save it as UTF-8");
    if (starts_with(line, "PK\3\4") || starts_with(line, "\x28\xb5\x2f\xfd") ||
        starts_with(line, "\xfd"
                          "7zXZ") ||
        starts_with(line, "BZh"))
        return KF_FAIL(error, "this is packed, and not with gzip; unpack it first");
    if (!json && memmem(line.data, line.size, KF_FORMAT_NAME, strlen(KF_FORMAT_NAME)))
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
    if (read && !reader->started && event.type != KF_EVENT_START)
        read = KF_FAIL(error, "this is not how a kafault recording starts");
    if (read)
        reader->hear(reader->context, &event);
    reader->started = true;
    kf_arena_free(&arena);
    return read;
}

static enum kf_reading read_line(struct reader *reader, struct kf_bytes line,
                                 struct kf_error *error)
{
    json_error_t syntax;
    json_t *json = json_loadb((const char *)line.data, line.size, 0, &syntax);
    enum kf_reading result = KF_READ_FAILED;
    bool is_recording = reader->started || check_header(line, json, error);
    if (is_recording && json) {
        result = read_event(reader, json, error) ? KF_READ_WHOLE : KF_READ_FAILED;
    } else if (is_recording && line.data[line.size - 1] != '\n') {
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
    struct reader reader = {hear, context, false};
    struct kf_lines lines = {file};
    enum kf_reading result = KF_READ_WHOLE;
    size_t number = 0;
    for (struct kf_bytes line; result == KF_READ_WHOLE && (line = kf_lines_next(&lines)).size;) {
        size_t mark =
            ++number == 1 ? kf_text_byte_order_mark((const char *)line.data, line.size) : 0;
        line = (struct kf_bytes){line.data + mark, line.size - mark};
        if (!is_blank(line))
            result = read_line(&reader, line, error);
    }
    if (result != KF_READ_WHOLE) {
        kf_error_set(error, "%s, line %zu: %s", name, number, error->message);
    } else if (!reader.started) {
        kf_error_set(error, "cannot read the recording %s: %s", name,
                     lines.failure  ? lines.failure
                     : lines.is_cut ? "the gzipped data stops short"
                                    : "it is empty");
        result = KF_READ_FAILED;
    } else if (lines.failure || lines.is_cut) {
        kf_error_set(error, "%s, line %zu: %s", name, number + 1,
                     lines.failure ? lines.failure : "the gzipped data stops short");
        result = lines.failure ? KF_READ_FAILED : KF_READ_CUT;
    }
    kf_lines_free(&lines);
    return result;
}
