/* The groups, topics and partitions that a message of any API is about. */
#ifndef KF_WIRE_PLACES_H
#define KF_WIRE_PLACES_H

#include "wire/message.h"

enum { KF_WHOLE_TOPIC = -1 };

/* A topic, by name or id or both, and perhaps one of its partitions. */
struct kf_place {
    const char *group; /* in a message that batches groups */
    const char *topic;
    const uint8_t *topic_id;
    int32_t partition;
    struct kf_value *entry; /* the struct, or the array element, that names it */
};

/* The part of a message that a rule aims at. NULL and KF_WHOLE_TOPIC leave a side open. */
struct kf_place_filter {
    const char *group;
    const char *topic;
    const uint8_t *topic_id; /* the same topic, if its id is known */
    int32_t partition;
};

typedef void kf_place_visitor(const struct kf_place *place, void *context);

/* Visits each topic as a whole, and then each of its partitions. */
void kf_places_visit(const struct kf_message *message, kf_place_visitor *visit, void *context);
/* Removes the partitions in scope, and the topics left empty. Returns whether any remain. */
bool kf_places_remove(struct kf_message *message, const struct kf_place_filter *scope);
/* The entry for a topic or partition, added if need be. NULL if the message has no such list. */
struct kf_value *kf_places_entry(const struct kf_message *message, const struct kf_place *place);

/* The `index`th group that a request names, or NULL. */
const char *kf_request_group(const struct kf_message *request, size_t index);
/* The member id that a request names; NULL if it names none or an empty one. */
const char *kf_request_member_id(const struct kf_message *request);
const char *kf_request_instance_id(const struct kf_message *request);
/* A JoinGroup, or a heartbeat with epoch 0. Not the first JoinGroup, which only fetches an id. */
bool kf_request_is_join(const struct kf_message *request);

bool kf_filter_is_narrow(const struct kf_place_filter *scope);
bool kf_filter_matches_topic(const struct kf_place_filter *scope, const struct kf_place *place);
/* False for a whole topic. */
bool kf_filter_matches_partition(const struct kf_place_filter *scope, const struct kf_place *place);

/* The array directly in `parent` whose elements have a field in this role, or NULL. */
struct kf_value *kf_list_with_role(const struct kf_message *message, const struct kf_value *parent,
                                   enum kf_role role);

#endif
