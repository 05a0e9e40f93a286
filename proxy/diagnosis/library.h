/* Which Kafka client a consumer uses, and how that spells its settings. */
#ifndef KF_DIAGNOSIS_LIBRARY_H
#define KF_DIAGNOSIS_LIBRARY_H

#include "base/duration.h"
#include "model/group.h"

enum kf_library_kind {
    KF_UNKNOWN_LIBRARY,
    KF_JAVA,
    KF_LIBRDKAFKA,
    KF_KAFKA_PYTHON,
    KF_AIOKAFKA,
    KF_KAFKAJS,
    KF_FRANZ_GO,
    KF_SARAMA,
    KF_KAFKA_GO,
};

struct kf_library {
    enum kf_library_kind kind;
    const char *name;
    const char *poll_interval, *session, *instance_id;          /* the names of settings */
    const char *fewer_records, *earliest, *cooperative, *close; /* each follows a verb */
    bool is_go;
    bool fetches_in_poll; /* so a fetch shows that the application polls */
};

/* One that is not known, and NULL, get Java's spelling. */
const struct kf_library *kf_library_of(const struct kf_client *client);
/* As in "2.15.1"; NULL if the client does not say. It points into the client. */
const char *kf_library_version(const struct kf_client *client);
/* A time as the library's settings take it, rounded up to whole seconds. */
struct kf_duration_text kf_library_time(const struct kf_library *library, int64_t ms);
/* The longest between two of its polls, at most; 0 if nothing showed that. */
int64_t kf_longest_poll_gap_ms(const struct kf_member *member);

#endif
