#include "rdkafka/matcher.h"

#include <string.h>

#include "base/json.h"
#include "rdkafka/link.h"
#include "relay/clock.h"
#include "workload/spec.h"

enum { LONGEST_SAMPLE = 200, MOST_WAITING = 64 << 20, ESCAPE = 0x1b };

struct shown {
    struct kf_workload_message message; /* whose `text_size` is that of the text */
    int64_t seen_ms;
};

void kf_matcher_open(struct kf_matcher *matcher, const json_t *spec, const struct kf_ids *ids)
{
    const char *pattern = kf_json_text(spec, "sink_match");
    *matcher = (struct kf_matcher){spec, ids, .waits_for_source = json_object_get(spec, "source")};
    matcher->has_pattern =
        pattern && regcomp(&matcher->pattern, pattern, REG_EXTENDED | REG_NOSUB) == 0;
}

static void tell_sample(struct kf_matcher *matcher, int32_t sink, struct kf_bytes text)
{
    const char *name = kf_spec_sink(matcher->spec, (size_t)sink);
    matcher->has_sample[sink] = true;
    kf_link_say(KF_WORKLOAD_NOTE, "counting %s, such as: %.*s",
                kf_sink_as(name, "topic") ? "records" : "lines",
                (int)KF_MIN(text.size, LONGEST_SAMPLE), (const char *)text.data);
}

/* Returns false, and tells nothing, if a record that it names has no offset yet and `may_wait`. */
static bool match(struct kf_matcher *matcher, struct kf_workload_message message,
                  struct kf_bytes text, bool may_wait)
{
    matcher->found.count = 0;
    message.text_size = 0;
    kf_ids_find(matcher->ids, text, &matcher->found);
    for (size_t i = 0; may_wait && i < matcher->found.count; i++)
        if (!kf_ids_locate(matcher->ids, matcher->found.items[i], &message.partition,
                           &message.offset))
            return false;
    for (size_t i = 0; i < matcher->found.count; i++)
        if (kf_ids_locate(matcher->ids, matcher->found.items[i], &message.partition,
                          &message.offset))
            kf_link_send(message);
    if (matcher->found.count && !matcher->has_sample[message.sink])
        tell_sample(matcher, message.sink, text);
    return true;
}

static void take(struct kf_matcher *matcher, struct kf_workload_message message,
                 struct kf_bytes text)
{
    if (!text.size || (!matcher->waits_for_source && match(matcher, message, text, true)))
        return;
    message.text_size = (int32_t)text.size;
    kf_buffer_add(&matcher->waiting, &(struct shown){message, kf_monotonic_ms()},
                  sizeof(struct shown));
    kf_buffer_add(&matcher->waiting, text.data, text.size);
}

void kf_matcher_catch_up(struct kf_matcher *matcher, int64_t before_ms)
{
    struct kf_buffer *waiting = &matcher->waiting;
    size_t done = 0;
    while (done < waiting->size) {
        struct shown shown;
        memcpy(&shown, waiting->data + done, sizeof shown);
        struct kf_bytes text = {waiting->data + done + sizeof shown,
                                (size_t)shown.message.text_size};
        bool must = shown.seen_ms < before_ms || waiting->size - done > MOST_WAITING;
        if ((!must && matcher->waits_for_source) || !match(matcher, shown.message, text, !must))
            break;
        done += sizeof shown + text.size;
    }
    if (done)
        memmove(waiting->data, waiting->data + done, waiting->size -= done);
}

/*
 * Without colours, which would run into an id, and without the zero bytes of UTF-16. A carriage
 * return parts words but ends no line, so a progress line that is redrawn repeats no record.
 */
static size_t make_plain(char *line, size_t size)
{
    size_t kept = 0, end = 0;
    for (size_t i = 0; i < size; i++) {
        if (line[i] == ESCAPE && i + 1 < size && line[i + 1] == '[') {
            i += 2;
            while (i < size && line[i] < '@')
                i++;
        } else if (line[i] == '\r' && kept) {
            line[kept++] = ' ';
        } else if (line[i] && line[i] != '\r') {
            line[kept++] = line[i];
            end = kept;
        }
    }
    line[end] = '\0';
    return end;
}

void kf_matcher_take_line(struct kf_matcher *matcher, int32_t sink, char *line, size_t size,
                          int64_t absent_ms)
{
    bool is_dead_letter = (size_t)sink >= json_array_size(json_object_get(matcher->spec, "sink"));
    size = make_plain(line, size);
    if (is_dead_letter || !matcher->has_pattern ||
        regexec(&matcher->pattern, line, 0, NULL, 0) == 0)
        take(matcher,
             (struct kf_workload_message){KF_WORKLOAD_OUTPUT, .sink = sink, .sink_offset = -1,
                                          absent_ms},
             (struct kf_bytes){(uint8_t *)line, size});
}

static void add_part(struct kf_buffer *text, const void *part, size_t size)
{
    if (!part)
        return;
    kf_buffer_puts(text, text->size ? " " : "");
    kf_buffer_add(text, part, size);
}

void kf_matcher_take_record(struct kf_matcher *matcher, int32_t sink,
                            const rd_kafka_message_t *record)
{
    struct kf_buffer text = {0};
    rd_kafka_headers_t *headers = NULL;
    const char *name;
    const void *value;
    size_t size;
    add_part(&text, record->payload, record->len);
    add_part(&text, record->key, record->key_len);
    rd_kafka_message_headers(record, &headers);
    for (size_t i = 0; headers && !rd_kafka_header_get_all(headers, i, &name, &value, &size); i++)
        add_part(&text, strcmp(name, KF_FED_HEADER) == 0 ? NULL : value, size);
    take(matcher,
         (struct kf_workload_message){KF_WORKLOAD_OUTPUT, .sink = sink,
                                      .sink_partition = record->partition, record->offset},
         kf_buffer_bytes(&text));
    kf_buffer_free(&text);
}
