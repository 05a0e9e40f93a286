/*
 * What kafault and kafault-workload say to each other, over a socket that is the second's standard
 * input. They are built and installed together, so a message is a plain struct, and then any text.
 */
#ifndef KF_WORKLOAD_MESSAGE_H
#define KF_WORKLOAD_MESSAGE_H

#include <stdint.h>

#define KF_WORKLOAD_PROGRAM "kafault-workload"

enum kf_workload_verb {
    /* To the workload. */
    KF_WORKLOAD_OPEN, /* the text is the spec, as JSON */
    KF_WORKLOAD_FEED,
    KF_WORKLOAD_FOLLOW, /* the source's `partition`, from `offset` or else from its end */
    KF_WORKLOAD_READ,   /* the terminal that comes with the message is an instance's standard output
                         */
    KF_WORKLOAD_STOP,   /* no more input */
    KF_WORKLOAD_FINISH, /* read the sinks to their ends, and delete the run's own topics */
    /* To kafault. */
    KF_WORKLOAD_ENDS_AT, /* the `offset` of each `partition` of the input, in turn */
    KF_WORKLOAD_OPENED, /* `partition` is how many the input has, or 0 if it is not fed after all */
    KF_WORKLOAD_INPUT,
    KF_WORKLOAD_OUTPUT,
    KF_WORKLOAD_STOPPED,
    KF_WORKLOAD_FINISHED,
    KF_WORKLOAD_NOTE,    /* for the console only, since it may quote a record */
    KF_WORKLOAD_PROBLEM, /* the records cannot be judged */
    KF_WORKLOAD_FAILED,
};

struct kf_workload_message {
    int32_t verb, text_size;
    int32_t sink, partition;
    int64_t offset;
    /* An output has its place in a sink topic, or else a monotonic time before which it was not
     * there. */
    int64_t sink_partition, sink_offset, absent_ms;
};

#endif
