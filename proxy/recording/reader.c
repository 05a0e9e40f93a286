#include "recording/reader.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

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

/* pcap begins with a number in either byte order. pcapng's own reads as two blank lines. */
static bool is_capture(struct kf_bytes line)
{
    static const char *const numbers[] = {"\xd4\xc3\xb2\xa1", "\xa1\xb2\xc3\xd4",
                                          "\x4d\x3c\xb2\xa1", "\xa1\xb2\x3c\x4d",
                                          "\x4d\x3c\x2b\x1a", "\x1a\x2b\x3c\x4d"};
    for (size_t i = 0; i < KF_COUNT(numbers); i++)
        if (memmem(line.data, KF_MIN(line.size, 8), numbers[i], 4))
            return true;
    return false;
}

static bool check_header(struct kf_bytes line, const struct kf_json *json, struct kf_error *error)
{
    if (starts_with(line, "\xff\xfe") || starts_with(line, "\xfe\xff"))
        return KF_FAIL(error, "this is UTF-16; save it as UTF-8");
    if (starts_with(line, "PK\3\4") || starts_with(line, "\x28\xb5\x2f\xfd") ||
        starts_with(line, "\xfd"
                          "7zXZ") ||
        starts_with(line, "BZh"))
        return KF_FAIL(error, "this is packed, and not with gzip; unpack it first");
    if (is_capture(line))
        return KF_FAIL(error, "this is a packet capture; make a recording of it first, with: "
                              "kafault import CAPTURE -o RECORDING");
    if (!json && memmem(line.data, line.size, KF_FORMAT_NAME, strlen(KF_FORMAT_NAME)))
        return KF_FAIL(error,
                       "the line is damaged, or is not one JSON object ended by a line feed");
    if (!kf_text_equal(kf_json_as_text(kf_json_member(json, "format")), KF_FORMAT_NAME))
        return KF_FAIL(error, "this is not how a kafault recording starts");
    json_int_t version = kf_json_as_integer(kf_json_member(json, "version"));
    if (version < 1)
        return KF_FAIL(error, "\"version\" is not a whole number of 1 or more");
    if (version > KF_FORMAT_VERSION)
        return KF_FAIL(error,
                       "the recording has format version %" JSON_INTEGER_FORMAT
                       ", and this kafault reads up to %d; use a newer kafault",
                       version, KF_FORMAT_VERSION);
    return true;
}

static bool read_event(struct kf_reader *reader, const struct kf_json *json, struct kf_event *event,
                       struct kf_error *error)
{
    bool read = kf_line_read(&reader->line, json, event, error);
    if (read && event->type == KF_EVENT_START && reader->integrity.events)
        read = KF_FAIL(error, "a second recording starts here; keep each in a file of its own");
    if (read && !reader->integrity.events && event->type != KF_EVENT_START)
        read = KF_FAIL(error, "this is not how a kafault recording starts");
    if (read)
        kf_integrity_on_event(&reader->integrity, event, reader->number);
    return read;
}

static enum kf_reading read_line(struct kf_reader *reader, struct kf_bytes line,
                                 struct kf_event *event, struct kf_error *error)
{
    char *text = (char *)line.data;
    bool is_ended = text[line.size - 1] == '\n';
    const struct kf_json *json =
        kf_json_parse(text, text + line.size - is_ended, &reader->line.arena, error);
    if (!reader->integrity.events && !check_header(line, json, error))
        return KF_READ_FAILED;
    if (json)
        return read_event(reader, json, event, error) ? KF_READ_WHOLE : KF_READ_FAILED;
    if (!is_ended) {
        kf_error_set(error, "the last line stops short, and was left out");
        return reader->integrity.is_piece ? KF_READ_CUT : KF_READ_DAMAGED;
    }
    kf_error_set(error, "the line is damaged: %s", error->message);
    return KF_READ_FAILED;
}

static enum kf_reading judge_end(const struct kf_reader *reader, struct kf_error *error)
{
    const struct kf_lines *lines = &reader->lines;
    if (!reader->integrity.events) {
        kf_error_set(error, "cannot read the recording %s: %s", reader->name,
                     lines->failure  ? lines->failure
                     : lines->is_cut ? "the gzipped data stops short"
                                     : "it is empty");
        return KF_READ_FAILED;
    }
    const struct kf_integrity *integrity = &reader->integrity;
    if (lines->failure || lines->is_cut)
        kf_error_set(error, "%s, line %zu: %s", reader->name, reader->number + 1,
                     lines->failure ? lines->failure : "the gzipped data stops short");
    else if (integrity->damage)
        kf_error_set(error, "%s, line %zu: %s", reader->name, integrity->damaged_line,
                     integrity->damage);
    else if (!integrity->has_ended && !integrity->is_piece)
        kf_error_set(error, "%s stops before the end of its run", reader->name);
    else
        return KF_READ_WHOLE;
    return lines->failure ? KF_READ_FAILED : KF_READ_DAMAGED;
}

bool kf_reader_next(struct kf_reader *reader, struct kf_event *event, struct kf_error *error)
{
    kf_line_free(&reader->line);
    for (struct kf_bytes line; (line = kf_lines_next(&reader->lines)).size;) {
        size_t mark =
            ++reader->number == 1 ? kf_text_byte_order_mark((const char *)line.data, line.size) : 0;
        line = (struct kf_bytes){line.data + mark, line.size - mark};
        if (is_blank(line))
            continue;
        reader->result = read_line(reader, line, event, error);
        return reader->result == KF_READ_WHOLE ||
               KF_FAIL(error, "%s, line %zu: %s", reader->name, reader->number, error->message);
    }
    reader->result = judge_end(reader, error);
    return false;
}

void kf_reader_free(struct kf_reader *reader)
{
    kf_line_free(&reader->line);
    kf_lines_free(&reader->lines);
    kf_integrity_free(&reader->integrity);
}

enum kf_reading kf_read_recording(gzFile file, const char *name, kf_event_handler *handler,
                                  void *context, struct kf_error *error)
{
    struct kf_reader reader = {{file}, name};
    for (struct kf_event event; kf_reader_next(&reader, &event, error);)
        handler(context, &event);
    kf_reader_free(&reader);
    return reader.result;
}
