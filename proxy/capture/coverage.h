/* What the captures do not show: the gaps of connections, of files, and of brokers not captured. */
#ifndef KF_CAPTURE_COVERAGE_H
#define KF_CAPTURE_COVERAGE_H

#include "base/map.h"
#include "capture/packet.h"
#include "decode/topic_table.h"

/* As its event has it. */
struct kf_capture_gap {
    enum kf_unseen_kind kind;
    int64_t since_ms, until_ms;
    char *address, *client_id;
    uint8_t topic_id[KF_UUID_SIZE]; /* whose name it lacks, unless that comes later */
};

struct kf_file_span {
    int64_t first_ms, last_ms;
    size_t before, after; /* the files around it in a ring, plus 1; or 0 */
    bool has_earlier_connections;
};

/* Zeroed is empty. */
struct kf_capture_coverage {
    int64_t first_ms, last_ms;
    KF_VEC(struct kf_file_span) files;
    struct kf_map hosts;   /* of consumers, by address */
    int64_t redirected_ms; /* when a broker first said that it is not the coordinator, or 0 */
    int64_t steps_back;    /* of the packets' clock */
    KF_VEC(struct kf_capture_gap) gaps;
    struct kf_capture_gap overflow[KF_UNSEEN_KINDS]; /* for those that there was no room for */
};

void kf_capture_coverage_on_packet(struct kf_capture_coverage *coverage,
                                   const struct kf_packet *packet);
/* A connection has gone on in another file. */
void kf_capture_coverage_on_change_of_file(struct kf_capture_coverage *coverage, size_t from,
                                           size_t to);
/* When the file ended, if others go on and none continues it. Else 0. */
int64_t kf_capture_coverage_early_end_ms(const struct kf_capture_coverage *coverage, size_t file);
/* The file shows a consumer at that address using a broker, which is only ever compared. */
void kf_capture_coverage_on_consumer(struct kf_capture_coverage *coverage, const char *address,
                                     size_t file, const void *broker);
/* Copies the names. */
void kf_capture_coverage_add_gap(struct kf_capture_coverage *coverage, struct kf_capture_gap gap);
/* Adds and drops gaps as only the whole shows, and sorts them by their beginnings. */
void kf_capture_coverage_end(struct kf_capture_coverage *coverage, bool has_all_brokers,
                             const struct kf_topic_table *topics);
void kf_capture_coverage_free(struct kf_capture_coverage *coverage);

#endif
