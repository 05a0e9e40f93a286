#include "capture/coverage.h"

#include <stdlib.h>

enum {
    /* By which captures that ran together may differ in their first or last packets. */
    TOLERANCE_MS = 2000,
    /* A ring changes files at a packet, and heartbeats come more often than this. */
    LONGEST_CHANGE_OF_FILE_MS = 10000,
    MOST_GAPS = 100000,
};

struct host {
    struct kf_ip_text address;
    size_t file;
    const void *broker;
    bool is_captured; /* one file shows it with two brokers, so that was not made on a broker */
};

void kf_capture_coverage_on_packet(struct kf_capture_coverage *coverage,
                                   const struct kf_packet *packet)
{
    while (coverage->files.count <= packet->file)
        KF_PUSH(&coverage->files, (struct kf_file_span){0});
    struct kf_file_span *file = &coverage->files.items[packet->file];
    /* The recording's clock stands still until this one has caught up. */
    if (packet->at_ms < coverage->last_ms - TOLERANCE_MS && !coverage->steps_back++)
        kf_capture_coverage_add_gap(
            coverage, (struct kf_capture_gap){KF_UNSEEN_CALLS, file->last_ms, coverage->last_ms});
    file->first_ms = file->first_ms ? file->first_ms : packet->at_ms;
    file->last_ms = packet->at_ms;
    coverage->first_ms = coverage->first_ms ? coverage->first_ms : packet->at_ms;
    coverage->last_ms = KF_MAX(coverage->last_ms, packet->at_ms);
}

static bool continues(const struct kf_capture_coverage *coverage, size_t before, size_t after)
{
    if (!before || !after)
        return false;
    int64_t between_ms =
        coverage->files.items[after - 1].first_ms - coverage->files.items[before - 1].last_ms;
    return between_ms > -TOLERANCE_MS && between_ms < LONGEST_CHANGE_OF_FILE_MS;
}

void kf_capture_coverage_on_change_of_file(struct kf_capture_coverage *coverage, size_t from,
                                           size_t to)
{
    if (continues(coverage, from + 1, to + 1)) {
        coverage->files.items[from].after = to + 1;
        coverage->files.items[to].before = from + 1;
    }
}

int64_t kf_capture_coverage_early_end_ms(const struct kf_capture_coverage *coverage, size_t file)
{
    const struct kf_file_span *span = &coverage->files.items[file];
    return span->last_ms < coverage->last_ms - TOLERANCE_MS &&
                   !continues(coverage, file + 1, span->after)
               ? span->last_ms
               : 0;
}

void kf_capture_coverage_on_consumer(struct kf_capture_coverage *coverage, const char *address,
                                     size_t file, const void *broker)
{
    struct host *host = kf_map_get_or_add(&coverage->hosts, kf_text_key(address), sizeof *host);
    memcpy(host->address.text, address, strlen(address) + 1);
    host->is_captured |= host->broker && host->broker != broker && host->file == file;
    host->file = file;
    host->broker = broker;
}

void kf_capture_coverage_add_gap(struct kf_capture_coverage *coverage, struct kf_capture_gap gap)
{
    struct kf_capture_gap *overflow = &coverage->overflow[gap.kind];
    if (coverage->gaps.count < MOST_GAPS) {
        gap.address = kf_strdup(gap.address);
        gap.client_id = kf_strdup(gap.client_id);
        KF_PUSH(&coverage->gaps, gap);
        return;
    }
    overflow->kind = gap.kind;
    overflow->since_ms =
        overflow->until_ms ? KF_MIN(overflow->since_ms, gap.since_ms) : gap.since_ms;
    overflow->until_ms = KF_MAX(overflow->until_ms, gap.until_ms);
}

static void add_unseen_brokers(void *context, void *value)
{
    struct kf_capture_coverage *coverage = context;
    struct host *host = value;
    kf_capture_coverage_add_gap(
        coverage,
        (struct kf_capture_gap){host->is_captured ? KF_UNSEEN_PARTITIONS : KF_UNSEEN_FETCHES,
                                coverage->first_ms, coverage->last_ms, host->address.text});
    if (!host->is_captured && coverage->redirected_ms)
        kf_capture_coverage_add_gap(
            coverage, (struct kf_capture_gap){KF_UNSEEN_CALLS, coverage->redirected_ms,
                                              coverage->last_ms, host->address.text});
}

static int compare_gaps(const void *left, const void *right)
{
    return kf_compare(((const struct kf_capture_gap *)left)->since_ms,
                      ((const struct kf_capture_gap *)right)->since_ms);
}

static void drop_named_topics(struct kf_capture_coverage *coverage,
                              const struct kf_topic_table *topics)
{
    for (size_t i = coverage->gaps.count; i-- > 0;) {
        const struct kf_capture_gap *gap = &coverage->gaps.items[i];
        if (gap->kind != KF_UNSEEN_TOPIC_NAMES || !kf_topic_table_name(topics, gap->topic_id))
            continue;
        free(gap->address);
        free(gap->client_id);
        KF_SWAP_REMOVE(&coverage->gaps, i);
    }
}

void kf_capture_coverage_end(struct kf_capture_coverage *coverage, bool has_all_brokers,
                             const struct kf_topic_table *topics)
{
    drop_named_topics(coverage, topics);
    for (size_t i = 0; i < coverage->files.count; i++) {
        const struct kf_file_span *file = &coverage->files.items[i];
        if (file->has_earlier_connections && file->first_ms > coverage->first_ms + TOLERANCE_MS &&
            !continues(coverage, file->before, i + 1))
            kf_capture_coverage_add_gap(
                coverage,
                (struct kf_capture_gap){KF_UNSEEN_FETCHES, coverage->first_ms, file->first_ms});
    }
    if (!has_all_brokers)
        kf_map_visit(&coverage->hosts, add_unseen_brokers, coverage);
    for (size_t kind = 0; kind < KF_UNSEEN_KINDS; kind++)
        if (coverage->overflow[kind].until_ms)
            KF_PUSH(&coverage->gaps, coverage->overflow[kind]);
    if (coverage->gaps.count)
        qsort(coverage->gaps.items, coverage->gaps.count, sizeof *coverage->gaps.items,
              compare_gaps);
}

void kf_capture_coverage_free(struct kf_capture_coverage *coverage)
{
    for (size_t i = 0; i < coverage->gaps.count; i++) {
        free(coverage->gaps.items[i].address);
        free(coverage->gaps.items[i].client_id);
    }
    free(coverage->gaps.items);
    free(coverage->files.items);
    kf_map_free(&coverage->hosts, free);
}
