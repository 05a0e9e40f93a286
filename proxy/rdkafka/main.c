/* kafault-workload: the part of kafault that writes and reads records. Only kafault starts it. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "rdkafka/feed.h"
#include "rdkafka/lines.h"
#include "rdkafka/link.h"
#include "rdkafka/source.h"
#include "relay/clock.h"
#include "workload/spec.h"

enum {
    /* How closely a line's time is known. */
    POLL_MS = 4,
    /* For a record that the application has read to reach kafault's own reader too. */
    SOURCE_LAG_MS = 1000,
    DELIVERY_MS = 60000,
};

struct topic_sink {
    struct kf_topic_reader reader;
    struct kf_matcher *matcher;
    int32_t index;
};

struct workload {
    json_t *spec;
    struct kf_cluster cluster;
    struct kf_ids ids;
    struct kf_feed feed;
    struct kf_source source;
    struct kf_matcher matcher;
    struct kf_line_sinks lines;
    struct topic_sink topics[KF_MOST_SINKS];
    bool is_finished;
};

static void on_output(void *context, const rd_kafka_message_t *record)
{
    const struct topic_sink *sink = context;
    kf_matcher_take_record(sink->matcher, sink->index, record);
}

static bool open_topic_sink(struct workload *workload, int32_t index, const char *topic,
                            struct kf_error *error)
{
    struct topic_sink *sink = &workload->topics[index];
    *sink = (struct topic_sink){{.handler = on_output, sink}, &workload->matcher, index};
    bool is_open =
        kf_topic_reader_open(&sink->reader, workload->spec, &workload->cluster, topic, error);
    for (int32_t partition = 0; is_open && partition < sink->reader.count; partition++)
        is_open = kf_topic_reader_start(&sink->reader, partition, -1, error);
    return is_open;
}

static bool tell_ends(const struct workload *workload, struct kf_error *error)
{
    const char *topic = kf_spec_input(workload->spec);
    for (int32_t i = 0; i < kf_cluster_partitions(&workload->cluster, topic); i++) {
        int64_t first;
        int64_t end = 0;
        if (!json_object_get(workload->cluster.created, topic) &&
            !kf_cluster_offsets(&workload->cluster, topic, i, &first, &end, error))
            return false;
        kf_link_send((struct kf_workload_message){KF_WORKLOAD_ENDS_AT, .partition = i, end});
    }
    return true;
}

/* No one has asked for input that a replay only guesses, so it goes to kafault's topics alone. */
static void review_guess(struct workload *workload)
{
    const struct kf_cluster *cluster = &workload->cluster;
    const char *topic = kf_json_text(workload->spec, "feed");
    struct kf_error unused;
    int64_t first = 0;
    int64_t end = 0;
    if (json_object_get(cluster->created, topic))
        return;
    for (int32_t i = 0; first == end && i < kf_cluster_partitions(cluster, topic); i++)
        if (!kf_cluster_offsets(cluster, topic, i, &first, &end, &unused))
            first = end;
    if (first < end && kf_cluster_check_unused(cluster, topic, &unused))
        return;
    kf_link_say(KF_WORKLOAD_NOTE,
                "kafault did not make the topic %s, and does not feed it; keep its own producer "
                "running, or give --feed",
                topic);
    json_object_del(workload->spec, "feed");
}

static bool open_all(struct workload *workload, const char *text, struct kf_error *error)
{
    const json_t *spec = workload->spec = kf_must(json_loads(text, 0, NULL));
    bool is_source = json_object_get(spec, "source");
    if (!kf_cluster_open(&workload->cluster, spec, error))
        return false;
    if (json_object_get(spec, "is_guessed") && json_object_get(spec, "feed"))
        review_guess(workload);
    if ((json_object_get(spec, "starts_at_end") && !tell_ends(workload, error)) ||
        (json_object_get(spec, "feed") &&
         !kf_feed_open(&workload->feed, spec, &workload->cluster, &workload->ids, error)) ||
        (is_source &&
         !kf_source_open(&workload->source, spec, &workload->cluster, &workload->ids, error)))
        return false;
    kf_matcher_open(&workload->matcher, spec, &workload->ids);
    workload->lines.matcher = &workload->matcher;
    /* Only a source's ids can be in a file from an earlier run. */
    kf_line_sinks_find_files(&workload->lines, is_source);
    for (int32_t i = 0; kf_spec_sink(spec, (size_t)i); i++) {
        const char *topic = kf_sink_as(kf_spec_sink(spec, (size_t)i), "topic");
        if (topic && !open_topic_sink(workload, i, topic, error))
            return false;
    }
    kf_link_send((struct kf_workload_message){
        KF_WORKLOAD_OPENED,
        .partition = kf_cluster_partitions(&workload->cluster, kf_spec_input(spec))});
    return true;
}

static void stop_input(struct workload *workload)
{
    struct kf_error problem;
    kf_feed_stop(&workload->feed);
    if (workload->source.reader.consumer &&
        !kf_topic_reader_drain(&workload->source.reader, &problem))
        kf_link_say(KF_WORKLOAD_PROBLEM, "%s", problem.message);
    workload->source.is_stopped = true;
    kf_link_send((struct kf_workload_message){KF_WORKLOAD_STOPPED});
}

static void finish(struct workload *workload)
{
    struct kf_error problem;
    workload->matcher.waits_for_source = false;
    for (size_t i = 0; i < KF_MOST_SINKS; i++)
        if (workload->topics[i].reader.consumer &&
            !kf_topic_reader_drain(&workload->topics[i].reader, &problem))
            kf_link_say(KF_WORKLOAD_PROBLEM, "%s", problem.message);
    if (!kf_line_sinks_finish(&workload->lines, &problem))
        kf_link_say(KF_WORKLOAD_PROBLEM, "%s", problem.message);
    kf_matcher_catch_up(&workload->matcher, INT64_MAX);
    workload->is_finished = true;
}

static bool obey(struct workload *workload, struct kf_error *error)
{
    char *text;
    int fd;
    struct kf_workload_message message = kf_link_receive(&text, &fd);
    bool is_done = true;
    if (message.verb == KF_WORKLOAD_OPEN)
        is_done = open_all(workload, text, error);
    else if (message.verb == KF_WORKLOAD_FEED)
        workload->feed.began_ms = kf_monotonic_ms();
    else if (message.verb == KF_WORKLOAD_FOLLOW && workload->source.reader.consumer)
        is_done = kf_topic_reader_start(&workload->source.reader, message.partition, message.offset,
                                        error);
    else if (message.verb == KF_WORKLOAD_READ && fd >= 0)
        kf_line_sinks_add_terminal(&workload->lines, fd);
    else if (message.verb == KF_WORKLOAD_STOP)
        stop_input(workload);
    else if (message.verb == KF_WORKLOAD_FINISH)
        finish(workload);
    free(text);
    return is_done;
}

/* Returns whether there was anything to read. */
static bool read_all(struct workload *workload)
{
    const struct kf_source *source = &workload->source;
    size_t count =
        kf_topic_reader_poll(&workload->source.reader) + kf_line_sinks_read(&workload->lines);
    for (size_t i = 0; i < KF_MOST_SINKS; i++)
        count += kf_topic_reader_poll(&workload->topics[i].reader);
    bool knows_input = source->reader.consumer &&
                       (source->is_stopped || kf_topic_reader_is_at_end(&source->reader));
    kf_matcher_catch_up(&workload->matcher,
                        kf_monotonic_ms() - (knows_input ? SOURCE_LAG_MS : DELIVERY_MS));
    return count;
}

int main(void)
{
    static struct workload workload;
    struct stat status;
    struct kf_error error;
    if (fstat(STDIN_FILENO, &status) != 0 || !S_ISSOCK(status.st_mode)) {
        fputs(KF_WORKLOAD_PROGRAM ": kafault starts this itself, for --topic, --feed and --sink\n",
              stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    struct pollfd link = {kf_link_open(), POLLIN};
    bool is_sound = obey(&workload, &error);
    while (is_sound && !workload.is_finished) {
        bool is_busy = read_all(&workload);
        is_sound = kf_feed_advance(&workload.feed, &error);
        kf_link_flush();
        if (is_sound && poll(&link, 1, is_busy ? 0 : POLL_MS) > 0)
            is_sound = obey(&workload, &error);
    }
    kf_cluster_delete_created(&workload.cluster);
    kf_link_say(is_sound ? KF_WORKLOAD_FINISHED : KF_WORKLOAD_FAILED, "%s",
                is_sound ? "" : error.message);
    /* librdkafka's threads are still at work, and have nothing left to save. */
    _exit(0);
}
