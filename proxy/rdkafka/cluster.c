#include "rdkafka/cluster.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "rdkafka/link.h"
#include "relay/clock.h"
#include "workload/spec.h"

enum { TRY_MS = 500, RETRY_MS = 50, SAMPLE = 1000, FIRST_TO_SCRAM_WITH_KAFKA_4 = 0x020601ff };

static struct kf_error last_trouble;
static bool login_has_failed;

static void on_error(rd_kafka_t *client, int code, const char *reason, void *unused)
{
    (void)client;
    (void)unused;
    if (!login_has_failed && code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        kf_error_set(&last_trouble, "%s", reason);
    login_has_failed |= code == RD_KAFKA_RESP_ERR__AUTHENTICATION;
}

static bool set(rd_kafka_conf_t *conf, const char *key, const char *value, struct kf_error *error)
{
    return !value || rd_kafka_conf_set(conf, key, value, error->message, sizeof error->message) ==
                         RD_KAFKA_CONF_OK;
}

rd_kafka_t *kf_client_open(const json_t *spec, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                           const char *const *settings, struct kf_error *error)
{
    const json_t *login = json_object_get(spec, "login");
    rd_kafka_conf_set_log_cb(conf, NULL);
    rd_kafka_conf_set_error_cb(conf, on_error);
    bool is_set =
        set(conf, "bootstrap.servers", kf_json_text(spec, "bootstrap"), error) &&
        set(conf, "client.id", "kafault", error) &&
        set(conf, "security.protocol", json_is_object(login) ? "SASL_PLAINTEXT" : NULL, error) &&
        set(conf, "sasl.mechanism", kf_json_text(login, "mechanism"), error) &&
        set(conf, "sasl.username", kf_json_text(login, "username"), error) &&
        set(conf, "sasl.password", kf_json_text(login, "password"), error);
    for (; is_set && *settings; settings += 2)
        is_set = set(conf, settings[0], settings[1], error);
    return is_set ? rd_kafka_new(type, conf, error->message, sizeof error->message) : NULL;
}

static bool explain_silence(const json_t *spec, struct kf_error *error)
{
    const char *mechanism = kf_json_text(json_object_get(spec, "login"), "mechanism");
    if (login_has_failed && mechanism && strncmp(mechanism, "SCRAM", strlen("SCRAM")) == 0 &&
        rd_kafka_version() < FIRST_TO_SCRAM_WITH_KAFKA_4)
        return KF_FAIL(error,
                       "the SCRAM login of --command-config failed. librdkafka %s cannot log in to "
                       "Kafka 4 with SCRAM at all; "
                       "install 2.6.1 or later, which conda-forge has, or use PLAIN",
                       rd_kafka_version_str());
    if (login_has_failed)
        return KF_FAIL(error, "the cluster refuses the login of --command-config: %s",
                       last_trouble.message);
    return KF_FAIL(error, "the cluster does not answer kafault's own client%s",
                   mechanism ? ""
                             : "; if it demands SASL, give the credentials with --command-config");
}

/* Sets the count to 0 if the topic is missing, or has partitions with no leader yet. */
static rd_kafka_resp_err_t describe(const struct kf_cluster *cluster, const char *name,
                                    int32_t *count)
{
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_topic_t *topic = rd_kafka_topic_new(cluster->client, name, NULL);
    rd_kafka_resp_err_t code = rd_kafka_metadata(cluster->client, 0, topic, &metadata, TRY_MS);
    rd_kafka_topic_destroy(topic);
    rd_kafka_poll(cluster->client, 0);
    *count = 0;
    if (code)
        return RD_KAFKA_RESP_ERR__TRANSPORT;
    const rd_kafka_metadata_topic_t *found = metadata->topic_cnt ? metadata->topics : NULL;
    code = found ? found->err : RD_KAFKA_RESP_ERR__BAD_MSG;
    *count = found ? found->partition_cnt : 0;
    for (int i = 0; i < *count; i++)
        *count = found->partitions[i].leader < 0 ? 0 : *count;
    rd_kafka_metadata_destroy(metadata);
    return code;
}

/* Takes the queue, and returns what the broker said of the one topic. */
static rd_kafka_resp_err_t await_result(rd_kafka_queue_t *queue, struct kf_error *error)
{
    rd_kafka_event_t *event = rd_kafka_queue_poll(queue, -1);
    rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    const char *why = rd_kafka_event_error_string(event);
    if (!code) {
        size_t count;
        const rd_kafka_topic_result_t *result =
            (rd_kafka_event_type(event) == RD_KAFKA_EVENT_CREATETOPICS_RESULT
                 ? rd_kafka_CreateTopics_result_topics
                 : rd_kafka_DeleteTopics_result_topics)(event, &count)[0];
        code = rd_kafka_topic_result_error(result);
        why = rd_kafka_topic_result_error_string(result);
    }
    kf_error_set(error, "%s", why ? why : rd_kafka_err2str(code));
    rd_kafka_event_destroy(event);
    rd_kafka_queue_destroy(queue);
    return code;
}

static bool create(struct kf_cluster *cluster, const json_t *spec, const char *name, int partitions,
                   struct kf_error *error)
{
    rd_kafka_NewTopic_t *topic =
        rd_kafka_NewTopic_new(name, partitions, -1, error->message, sizeof error->message);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(cluster->client);
    rd_kafka_CreateTopics(cluster->client, &topic, 1, NULL, queue);
    rd_kafka_NewTopic_destroy(topic);
    rd_kafka_resp_err_t code = await_result(queue, error);
    const json_t *own = json_object_get(spec, "own_topic");
    bool is_own = false;
    for (size_t i = 0; i < json_array_size(own); i++)
        is_own |= kf_text_equal(json_string_value(json_array_get(own, i)), name);
    if (!code)
        json_object_set_new(cluster->created, name, json_boolean(is_own));
    return !code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ||
           KF_FAIL(error, "cannot create the topic %s: %s", name, error->message);
}

static bool prepare(struct kf_cluster *cluster, const json_t *spec, const char *name,
                    int partitions, struct kf_error *error)
{
    bool was_created = false;
    for (int64_t began_ms = kf_monotonic_ms(); !kf_cluster_partitions(cluster, name);) {
        int32_t count;
        rd_kafka_resp_err_t code = describe(cluster, name, &count);
        bool is_late = kf_monotonic_ms() - began_ms > KF_CLUSTER_TIMEOUT_MS / 2;
        if (count)
            json_object_set_new(cluster->partitions, name, json_integer(count));
        else if (code == RD_KAFKA_RESP_ERR__TRANSPORT && (login_has_failed || is_late))
            return explain_silence(spec, error);
        else if (is_late || code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED ||
                 code == RD_KAFKA_RESP_ERR__BAD_MSG)
            return KF_FAIL(error, "cannot use the topic %s: %s", name,
                           code ? rd_kafka_err2str(code) : "a partition has no leader");
        else if (code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || was_created)
            usleep(RETRY_MS * 1000);
        else if (!(was_created = create(cluster, spec, name, partitions, error)))
            return false;
    }
    return true;
}

bool kf_cluster_open(struct kf_cluster *cluster, const json_t *spec, struct kf_error *error)
{
    static const char *const settings[] = {"isolation.level",
                                           "read_uncommitted",
                                           "enable.partition.eof",
                                           "true",
                                           "fetch.wait.max.ms",
                                           "10",
                                           NULL};
    *cluster = (struct kf_cluster){
        kf_client_open(spec, RD_KAFKA_CONSUMER, rd_kafka_conf_new(), settings, error),
        json_object(), json_object()};
    bool is_ready = cluster->client;
    const json_t *topics = json_object_get(spec, "topic");
    for (size_t i = 0; is_ready && i < json_array_size(topics); i++) {
        char *size = kf_strdup(json_string_value(json_array_get(topics, i)));
        char *name = strsep(&size, ":");
        int64_t partitions;
        is_ready = prepare(cluster, spec, name,
                           size && kf_text_to_integer(size, 1, INT32_MAX, &partitions)
                               ? (int)partitions
                               : KF_DEFAULT_PARTITIONS,
                           error);
        free(name);
    }
    for (size_t i = 0; is_ready && kf_spec_sink(spec, i); i++) {
        const char *name = kf_sink_as(kf_spec_sink(spec, i), "topic");
        is_ready = !name || prepare(cluster, spec, name, KF_DEFAULT_PARTITIONS, error);
    }
    return is_ready && (!kf_spec_input(spec) ||
                        prepare(cluster, spec, kf_spec_input(spec), KF_DEFAULT_PARTITIONS, error));
}

int32_t kf_cluster_partitions(const struct kf_cluster *cluster, const char *topic)
{
    return topic ? (int32_t)kf_json_number(cluster->partitions, topic) : 0;
}

/* A new leader takes a moment to know that it is one. */
bool kf_cluster_offsets(const struct kf_cluster *cluster, const char *topic, int32_t partition,
                        int64_t *first, int64_t *end, struct kf_error *error)
{
    rd_kafka_resp_err_t code;
    int64_t limit_ms = kf_monotonic_ms() + KF_CLUSTER_TIMEOUT_MS;
    while ((code = rd_kafka_query_watermark_offsets(cluster->client, topic, partition, first, end,
                                                    KF_CLUSTER_TIMEOUT_MS / 4)) &&
           code != RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED && kf_monotonic_ms() < limit_ms)
        usleep(RETRY_MS * 1000);
    return !code || KF_FAIL(error, "cannot find the end of %s/%d: %s", topic, partition,
                            rd_kafka_err2str(code));
}

static bool check_sample(rd_kafka_topic_t *topic, int32_t partition, int64_t from, int64_t to,
                         struct kf_error *error)
{
    rd_kafka_resp_err_t code = 0;
    bool is_foreign = false;
    rd_kafka_consume_start(topic, partition, from);
    while (!code && !is_foreign && from < to) {
        rd_kafka_message_t *record = rd_kafka_consume(topic, partition, KF_CLUSTER_TIMEOUT_MS);
        rd_kafka_headers_t *headers;
        const void *value;
        size_t size;
        code = record ? record->err : RD_KAFKA_RESP_ERR__TIMED_OUT;
        is_foreign = !code && (rd_kafka_message_headers(record, &headers) ||
                               rd_kafka_header_get_last(headers, KF_FED_HEADER, &value, &size));
        from = record ? record->offset + 1 : to;
        if (record)
            rd_kafka_message_destroy(record);
    }
    rd_kafka_consume_stop(topic, partition);
    if (is_foreign || (code && code != RD_KAFKA_RESP_ERR__PARTITION_EOF))
        return KF_FAIL(error,
                       "the topic %s %s, so it is not fed; feed a new one, follow its own producer "
                       "with --source, or go ahead with --feed-anyway",
                       rd_kafka_topic_name(topic),
                       is_foreign ? "already holds records that kafault did not write"
                                  : "holds records that kafault cannot read");
    return true;
}

bool kf_cluster_check_unused(const struct kf_cluster *cluster, const char *name,
                             struct kf_error *error)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(cluster->client, name, NULL);
    bool is_unused = true;
    for (int32_t i = 0; is_unused && i < kf_cluster_partitions(cluster, name); i++) {
        int64_t first;
        int64_t end;
        is_unused =
            kf_cluster_offsets(cluster, name, i, &first, &end, error) &&
            (first == end || check_sample(topic, i, first, KF_MIN(first + SAMPLE, end), error)) &&
            (end - first <= SAMPLE || check_sample(topic, i, end - SAMPLE, end, error));
    }
    rd_kafka_topic_destroy(topic);
    return is_unused;
}

void kf_cluster_delete_created(const struct kf_cluster *cluster)
{
    const char *name;
    json_t *is_own;
    json_object_foreach (cluster->created, name, is_own) {
        if (!json_is_true(is_own))
            continue;
        struct kf_error error;
        rd_kafka_DeleteTopic_t *topic = rd_kafka_DeleteTopic_new(name);
        rd_kafka_queue_t *queue = rd_kafka_queue_new(cluster->client);
        rd_kafka_DeleteTopics(cluster->client, &topic, 1, NULL, queue);
        rd_kafka_DeleteTopic_destroy(topic);
        if (await_result(queue, &error))
            kf_link_say(KF_WORKLOAD_NOTE, "could not delete the topic %s: %s", name, error.message);
    }
}
