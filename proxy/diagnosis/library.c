#include "diagnosis/library.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define DOTTED "max.poll.interval.ms", "session.timeout.ms", "group.instance.id"
#define UNDERSCORED "max_poll_interval_ms", "session_timeout_ms", "group_instance_id"
#define AS_JAVA                                                            \
    DOTTED, "lower max.poll.records", "auto.offset.reset=earliest",        \
        "partition.assignment.strategy=org.apache.kafka.clients.consumer." \
        "CooperativeStickyAssignor",                                       \
        "close()"

static const struct kf_library LIBRARIES[] = {
    {KF_UNKNOWN_LIBRARY, "the client", AS_JAVA},
    {KF_JAVA, "the Java client", AS_JAVA, .fetches_in_poll = true},
    {KF_LIBRDKAFKA, "librdkafka", DOTTED, "take fewer records at a time",
     "auto.offset.reset=earliest", "partition.assignment.strategy=cooperative-sticky", "close()"},
    {KF_KAFKA_PYTHON, "kafka-python", UNDERSCORED, "lower max_poll_records",
     "auto_offset_reset=\"earliest\"", NULL, "close()"},
    {KF_AIOKAFKA, "aiokafka", UNDERSCORED, "lower max_poll_records",
     "auto_offset_reset=\"earliest\"", NULL, "stop()"},
    {KF_KAFKAJS, "KafkaJS", "rebalanceTimeout", "sessionTimeout", NULL,
     "lower maxBytesPerPartition", "fromBeginning: true", NULL, "disconnect()"},
    {KF_FRANZ_GO, "franz-go", "kgo.RebalanceTimeout", "kgo.SessionTimeout", "kgo.InstanceID",
     "ask PollRecords for fewer", "kgo.ConsumeResetOffset(kgo.NewOffset().AtStart())",
     "kgo.Balancers(kgo.CooperativeStickyBalancer())", "Close()", true},
    {KF_SARAMA, "Sarama", "Consumer.Group.Rebalance.Timeout", "Consumer.Group.Session.Timeout",
     "Consumer.Group.InstanceId", "return from ConsumeClaim sooner",
     "Consumer.Offsets.Initial = sarama.OffsetOldest", NULL, "Close()", true},
    {KF_KAFKA_GO, "kafka-go", "RebalanceTimeout", "SessionTimeout", NULL,
     "take fewer records at a time", "StartOffset: kafka.FirstOffset", NULL, "Close()", true},
};

struct sign {
    const char *text;
    enum kf_library_kind kind;
};

static const struct sign SOFTWARE[] = {
    {"apache-kafka-java", KF_JAVA},
    {"rdkafka", KF_LIBRDKAFKA},
    {"confluent-kafka", KF_LIBRDKAFKA},
    {"kafka-python", KF_KAFKA_PYTHON},
    {"aiokafka", KF_AIOKAFKA},
    {"kgo", KF_FRANZ_GO},
    {"sarama", KF_SARAMA},
};
/* Some clients never name their software, and show only in a default client id. */
static const struct sign CLIENT_IDS[] = {
    {"rdkafka", KF_LIBRDKAFKA},
    {"kafka-python-", KF_KAFKA_PYTHON},
    {"aiokafka-", KF_AIOKAFKA},
    {"faststream-", KF_AIOKAFKA},
    {"faust-", KF_AIOKAFKA},
    {"kafkajs", KF_KAFKAJS},
    {"nestjs-", KF_KAFKAJS},
    {"sarama", KF_SARAMA},
    {"segmentio/kafka-go", KF_KAFKA_GO},
};

/* Or in the assignors that they offer by default. */
static const struct sign ASSIGNORS[] = {{"RoundRobinAssigner", KF_KAFKAJS},
                                        {"roundrobin", KF_AIOKAFKA}};

const struct kf_library *kf_library_of(const struct kf_client *client)
{
    for (size_t i = 0; client && client->software && i < KF_COUNT(SOFTWARE); i++)
        if (strstr(client->software, SOFTWARE[i].text))
            return &LIBRARIES[SOFTWARE[i].kind];
    for (size_t i = 0; client && !client->software && client->client_id && i < KF_COUNT(CLIENT_IDS);
         i++)
        if (strstr(client->client_id, CLIENT_IDS[i].text))
            return &LIBRARIES[CLIENT_IDS[i].kind];
    const char *assignors = client && !client->software && client->members.count
                                ? client->members.items[0]->assignors
                                : NULL;
    for (size_t i = 0; i < KF_COUNT(ASSIGNORS); i++)
        if (kf_text_equal(assignors, ASSIGNORS[i].text))
            return &LIBRARIES[ASSIGNORS[i].kind];
    return &LIBRARIES[KF_UNKNOWN_LIBRARY];
}

static const char *after(const char *text, const char *prefix)
{
    const char *found = text ? strstr(text, prefix) : NULL;
    return found ? found + strlen(prefix) : NULL;
}

const char *kf_library_version(const struct kf_client *client)
{
    /* A binding gives its own version first, and then librdkafka's. */
    const char *places[] = {after(client->software, "-rdkafka-"), after(client->software, " "),
                            after(client->client_id, "aiokafka-"),
                            after(client->client_id, "kafka-python-")};
    for (size_t i = 0; i < KF_COUNT(places); i++) {
        const char *version = places[i] ? places[i] + (*places[i] == 'v') : "";
        if (isdigit((unsigned char)*version))
            return version;
    }
    return NULL;
}

struct kf_duration_text kf_library_time(const struct kf_library *library, int64_t ms)
{
    struct kf_duration_text time;
    snprintf(time.text, sizeof time.text, "%" PRId64 "%s", KF_MAX((ms + 999) / 1000, 1),
             library->is_go ? "*time.Second" : "000");
    return time;
}

int64_t kf_longest_poll_gap_ms(const struct kf_member *member)
{
    const struct kf_margins *margins = &member->margins;
    /* A client leaves when the interval runs out, and joins again at its next poll. */
    if (member->losses.count && member->losses.kind == KF_CAUSE_POLL_INTERVAL)
        return KF_MAX(member->rebalance_timeout_ms, 0) + margins->absence_ms;
    return kf_library_of(member->client)->fetches_in_poll ? margins->inactivity_ms
                                                          : margins->uncommitted_ms;
}
