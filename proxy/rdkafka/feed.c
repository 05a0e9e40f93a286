#include "rdkafka/feed.h"

#include "base/json.h"
#include "base/text.h"
#include "rdkafka/link.h"
#include "relay/clock.h"
#include "workload/spec.h"

/* Small bursts give a consumer batches, and so records in hand when a fault comes. */
enum { BURST_MS = 100, MOST_AT_ONCE = 20000 };

static void on_delivery(rd_kafka_t *producer, const rd_kafka_message_t *record, void *context)
{
    (void)producer;
    struct kf_feed *feed = context;
    if (!record->err && record->offset >= 0)
        kf_ids_place(feed->ids, (size_t)record->_private, record->partition, record->offset);
    else if (!feed->refusal)
        feed->refusal = record->err;
}

bool kf_feed_open(struct kf_feed *feed, const json_t *spec, const struct kf_cluster *cluster,
                  struct kf_ids *ids, struct kf_error *error)
{
    /* Java's partitioner, so that a key goes where the application's own producer would put it. */
    static const char *const settings[] = {
        "enable.idempotence",           "true",  "partitioner", "murmur2_random",
        "queue.buffering.max.messages", "50000", NULL};
    const char *name = kf_json_text(spec, "feed");
    const char *rate = kf_json_text(spec, "feed_rate");
    if (!json_is_true(json_object_get(spec, "feed_anyway")) &&
        !kf_cluster_check_unused(cluster, name, error))
        return false;
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_dr_msg_cb(conf, on_delivery);
    rd_kafka_conf_set_opaque(conf, feed);
    *feed = (struct kf_feed){kf_client_open(spec, RD_KAFKA_PRODUCER, conf, settings, error),
                             NULL,
                             ids,
                             kf_json_text(spec, "feed_value"),
                             kf_json_text(spec, "feed_key"),
                             kf_cluster_partitions(cluster, name)};
    feed->value = feed->value ? feed->value : "{id}";
    if (!rate || !kf_text_to_integer(rate, 1, INT32_MAX, &feed->rate))
        feed->rate = KF_DEFAULT_FEED_RATE;
    const char *backlog = kf_json_text(spec, "feed_backlog");
    if (!backlog || !kf_text_to_integer(backlog, 0, INT32_MAX, &feed->backlog))
        feed->backlog = 0;
    kf_ids_invent(ids);
    feed->topic = feed->producer ? rd_kafka_topic_new(feed->producer, name, NULL) : NULL;
    return feed->producer;
}

static rd_kafka_resp_err_t write_next(const struct kf_feed *feed, struct kf_buffer *text)
{
    text->size = 0;
    kf_ids_fill(feed->ids, feed->value, feed->sent, text);
    size_t value_size = text->size;
    kf_ids_fill(feed->ids, feed->key ? feed->key : "", feed->sent, text);
    char *value = kf_buffer_text(text);
    rd_kafka_vu_t fields[] = {
        {RD_KAFKA_VTYPE_RKT, {.rkt = feed->topic}},
        {RD_KAFKA_VTYPE_PARTITION,
         {.i32 = feed->key ? RD_KAFKA_PARTITION_UA
                           : (int32_t)(feed->sent % (size_t)feed->partitions)}},
        {RD_KAFKA_VTYPE_VALUE, {.mem = {value, value_size}}},
        {RD_KAFKA_VTYPE_KEY,
         {.mem = {feed->key ? value + value_size : NULL, text->size - value_size}}},
        {RD_KAFKA_VTYPE_HEADER, {.header = {KF_FED_HEADER, "fed", -1}}},
        {RD_KAFKA_VTYPE_MSGFLAGS, {.i = RD_KAFKA_MSG_F_COPY}},
        {RD_KAFKA_VTYPE_OPAQUE,
         {.ptr = (void *)feed->sent}}, /* NOLINT(performance-no-int-to-ptr) */
    };
    rd_kafka_error_t *failure = rd_kafka_produceva(feed->producer, fields, KF_COUNT(fields));
    rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
    rd_kafka_error_destroy(failure);
    return code;
}

bool kf_feed_advance(struct kf_feed *feed, struct kf_error *error)
{
    if (!feed->producer)
        return true;
    int64_t elapsed_ms = (kf_monotonic_ms() - feed->began_ms) / BURST_MS * BURST_MS + BURST_MS;
    size_t due = feed->began_ms
                     ? KF_MIN((size_t)(feed->backlog + (elapsed_ms * feed->rate + 999) / 1000),
                              feed->sent + MOST_AT_ONCE)
                     : 0;
    struct kf_buffer text = {0};
    rd_kafka_resp_err_t code = 0;
    while (feed->sent < due && !(code = write_next(feed, &text)))
        feed->sent++;
    kf_buffer_free(&text);
    rd_kafka_poll(feed->producer, 0);
    code = feed->refusal ? feed->refusal : code;
    return !code || code == RD_KAFKA_RESP_ERR__QUEUE_FULL ||
           KF_FAIL(error, "cannot feed %s: %s", rd_kafka_topic_name(feed->topic),
                   rd_kafka_err2str(code));
}

void kf_feed_stop(struct kf_feed *feed)
{
    feed->began_ms = 0;
    if (feed->producer && rd_kafka_flush(feed->producer, KF_CLUSTER_TIMEOUT_MS))
        kf_link_say(KF_WORKLOAD_NOTE,
                    "the cluster has not taken the last records, which are left out of the count");
}
