#include "rdkafka/source.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "rdkafka/link.h"
#include "workload/spec.h"

/* A schema registry's framing: a zero byte and the schema's id. */
enum { REGISTRY_HEADER = 5 };

/* As RFC 6901 has it. */
static const json_t *pointed_at(const json_t *json, const char *pointer)
{
    char *copy = kf_strdup(pointer);
    char *rest = copy;
    strsep(&rest, "/");
    for (const char *step; json && (step = strsep(&rest, "/"));) {
        char *with_slashes = kf_text_replace(step, "~1", "/");
        char *key = kf_text_replace(with_slashes, "~0", "~");
        int64_t index;
        json = json_is_array(json) && kf_text_to_integer(key, 0, INT32_MAX, &index)
                   ? json_array_get(json, (size_t)index)
                   : json_object_get(json, key);
        free(with_slashes);
        free(key);
    }
    free(copy);
    return json;
}

static void add_json_id(struct kf_buffer *id, struct kf_bytes value, const char *pointer)
{
    size_t skipped = value.size > REGISTRY_HEADER && !value.data[0]
                         ? REGISTRY_HEADER
                         : kf_text_byte_order_mark((const char *)value.data, value.size);
    json_t *json =
        json_loadb((const char *)value.data + skipped, value.size - skipped, JSON_DECODE_ANY, NULL);
    const json_t *found = pointed_at(json, pointer);
    if (json_is_string(found))
        kf_buffer_puts(id, json_string_value(found));
    else if (json_is_integer(found))
        kf_buffer_printf(id, "%" JSON_INTEGER_FORMAT, json_integer_value(found));
    json_decref(json);
}

static struct kf_buffer id_of(const rd_kafka_message_t *record, const char *place)
{
    struct kf_buffer id = {0};
    const char *header = kf_sink_as(place, "header");
    rd_kafka_headers_t *headers;
    const void *value;
    size_t size;
    if (strcmp(place, "key") == 0 && record->key)
        kf_buffer_add(&id, record->key, record->key_len);
    else if (header && !rd_kafka_message_headers(record, &headers) &&
             !rd_kafka_header_get_last(headers, header, &value, &size) && value)
        kf_buffer_add(&id, value, size);
    else if (kf_sink_as(place, "json") && record->payload)
        add_json_id(&id, (struct kf_bytes){record->payload, record->len},
                    kf_sink_as(place, "json"));
    return id;
}

static void on_record(void *context, const rd_kafka_message_t *record)
{
    struct kf_source *source = context;
    if (source->is_stopped)
        return;
    struct kf_buffer id = id_of(record, source->place);
    bool has_id = id.size && id.size <= KF_LONGEST_ID;
    if (has_id && kf_ids_learn(source->ids, kf_buffer_bytes(&id))) {
        kf_ids_place(source->ids, source->ids->hashes.count - 1, record->partition, record->offset);
    } else if (!source->has_problem) {
        source->has_problem = true;
        kf_link_say(
            KF_WORKLOAD_PROBLEM,
            "the record at offset %" PRId64
            " of %s/%d has %s in %s; name a place where each has one of its own with --source-id",
            record->offset, rd_kafka_topic_name(record->rkt), record->partition,
            has_id ? "the same id as an earlier one" : "no id of up to 255 bytes", source->place);
    }
    kf_buffer_free(&id);
}

bool kf_source_open(struct kf_source *source, const json_t *spec, const struct kf_cluster *cluster,
                    struct kf_ids *ids, struct kf_error *error)
{
    const char *place = kf_json_text(spec, "source_id");
    *source = (struct kf_source){{.handler = on_record, source}, ids, place ? place : "key"};
    return kf_topic_reader_open(&source->reader, spec, cluster, kf_json_text(spec, "source"),
                                error);
}
