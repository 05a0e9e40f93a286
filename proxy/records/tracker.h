/*
 * What became of each record of the input topic: which sinks showed it, and when it was committed.
 * It knows records only by their offsets, and reads nothing but events.
 */
#ifndef KF_RECORDS_TRACKER_H
#define KF_RECORDS_TRACKER_H

#include "model/model.h"

enum { KF_MOST_SINKS = 8 };
/* A record's marks. The bit of the first sink is KF_SHOWN, and the others follow it. */
enum { KF_IS_INPUT = 1, KF_WAS_ACKNOWLEDGED = 2, KF_WAS_DEAD_LETTERED = 4, KF_SHOWN = 8 };

enum kf_guarantee { KF_AT_LEAST_ONCE, KF_EXACTLY_ONCE, KF_AT_MOST_ONCE, KF_GUARANTEES };
extern const char *const KF_GUARANTEE_NAMES[KF_GUARANTEES];

/* By `at_ms`, something had come up to `offset`. */
struct kf_offset_time {
    int64_t offset, at_ms;
};
typedef KF_VEC(struct kf_offset_time) kf_offset_times;

/* One member's commit of the offsets from `from` up to `to`, or its reading of them. */
struct kf_offset_step {
    int64_t from, to;
    const char *member; /* NULL if it is not known */
    struct kf_event_ref event;
};
typedef KF_VEC(struct kf_offset_step) kf_offset_steps;

struct kf_tracked_partition {
    int64_t base; /* the offset of the first mark */
    KF_VEC(uint16_t) marks;
    kf_offset_times fed, shown;
    kf_offset_steps commits; /* by offset; those whose records have all been shown are dropped */
    kf_offset_steps reads;   /* by time; the last one's `to` is not set */
    size_t commits_kept;
    int64_t passed;                      /* the highest commit */
    size_t last_range[KF_MOST_SINKS][2]; /* of duplicates and of early commits, counted from 1 */
};

enum kf_record_fate { KF_DUPLICATED, KF_COMMITTED_EARLY, KF_LOST };

struct kf_record_range {
    enum kf_record_fate fate;
    int32_t partition, sink;
    int64_t offset, count;
    int64_t at_ms;                /* when it was repeated, was safe at last, or was committed */
    struct kf_offset_step commit; /* zeroed for duplicates */
    char *story;                  /* NULL until the end, and for ranges beyond the first thousand */
};

struct kf_tracked_sink {
    char *name;
    bool is_dead_letter, has_times;
    int64_t shown, duplicated;
};

/* A time in which a fault acted, or a script started an instance, for which `fault` is 0. */
struct kf_disturbance {
    int64_t fault, from_ms, to_ms;
};

struct kf_record_counts {
    int64_t fed, handled, lost, duplicated, pending, dead_lettered;
    int64_t met; /* that were in flight when a fault acted */
};

/* Zeroed follows the workload of the run itself. */
struct kf_tracker {
    int64_t scope;
    const json_t *groups; /* patterns of those that may read the input, or NULL for all */
    char *topic;          /* NULL unless there is a workload */
    bool is_source;
    enum kf_guarantee guarantee;
    KF_VEC(struct kf_tracked_sink) sinks;
    uint16_t all_shown; /* the bits of the sinks that must show each record */
    KF_VEC(struct kf_tracked_partition) partitions;
    size_t mark_count;
    struct kf_map names;
    KF_VEC(struct kf_record_range) ranges;
    KF_VEC(struct kf_disturbance) disturbances;
    struct kf_record_counts counts; /* `lost` and `pending` are set at the end */
    int64_t refetched;
    int64_t usual_delay_ms; /* the longest from input to output before the first fault */
    int64_t progress_ms;    /* when a record was last shown or committed for the first time */
    bool has_ended, was_killed, is_judged;
    char *problem; /* why the records cannot be judged, or NULL */
};

/* Call it after the model has the event. */
void kf_tracker_on_event(struct kf_tracker *tracker, const struct kf_model *model,
                         const struct kf_event *event);
void kf_tracker_on_observation(struct kf_tracker *tracker,
                               const struct kf_observation *observation);
/* The first commit that passed the offset, or NULL. */
const struct kf_offset_step *kf_commit_past(const struct kf_tracked_partition *partition,
                                            int64_t offset);
/* When it first came past the offset, or 0. */
int64_t kf_time_past(const kf_offset_times *times, int64_t offset);
void kf_tracker_free(struct kf_tracker *tracker);

static inline bool kf_tracker_has_sinks(const struct kf_tracker *tracker)
{
    return tracker->all_shown != 0;
}

/* Whether the record is input that some sink has yet to show. */
static inline bool kf_is_missing(const struct kf_tracker *tracker, uint16_t marks)
{
    return marks & KF_IS_INPUT && !(marks & KF_WAS_DEAD_LETTERED) &&
           (marks & tracker->all_shown) != tracker->all_shown;
}

/* After the last record of input. */
static inline int64_t kf_input_end(const struct kf_tracked_partition *partition)
{
    return partition->base + (int64_t)partition->marks.count;
}

#endif
