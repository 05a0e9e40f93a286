#include "wire/places.h"

#include <string.h>

#include "base/text.h"

static const uint8_t *topic_id_in(const struct kf_value *entry)
{
    static const uint8_t none[KF_UUID_SIZE];
    const struct kf_value *id = kf_get_role(entry, KF_ROLE_TOPIC_ID);
    return id && memcmp(id->bytes, none, sizeof none) != 0 ? id->bytes : NULL;
}

static bool same_topic(const char *name, const uint8_t *id, const struct kf_place *place)
{
    if (id && place->topic_id)
        return memcmp(id, place->topic_id, KF_UUID_SIZE) == 0;
    return name && kf_text_equal(name, place->topic);
}

/* Moves `place` into `entry`. Returns whether the entry names a topic. */
static bool enter(struct kf_place *place, struct kf_value *entry)
{
    const char *group = kf_text(kf_get_role(entry, KF_ROLE_GROUP));
    const char *topic = kf_text(kf_get_role(entry, KF_ROLE_TOPIC));
    const uint8_t *topic_id = topic_id_in(entry);
    const struct kf_value *partition = kf_get_role(entry, KF_ROLE_PARTITION);
    place->entry = entry;
    if (group)
        place->group = group;
    if (topic || topic_id) {
        place->topic = topic;
        place->topic_id = topic_id;
    }
    bool numbered = partition && !partition->is_array && (place->topic || place->topic_id);
    place->partition = numbered ? (int32_t)partition->number : KF_WHOLE_TOPIC;
    return topic || topic_id;
}

static void visit_struct(struct kf_value *entry, struct kf_place place, kf_place_visitor *visit,
                         void *context)
{
    bool names_topic = enter(&place, entry);
    if (names_topic || place.partition != KF_WHOLE_TOPIC)
        visit(&place, context);
    for (size_t i = 0; i < entry->field->child_count; i++) {
        struct kf_value *child = &entry->items[i];
        KF_EACH (element, child) {
            struct kf_place inner = place;
            inner.entry = element;
            if (child->field->type == KF_STRUCT) {
                visit_struct(element, place, visit, context);
            } else if (child->field->role == KF_ROLE_TOPIC) {
                inner.topic = kf_text(element);
                visit(&inner, context);
            } else if (child->field->role == KF_ROLE_PARTITION && names_topic) {
                inner.partition = (int32_t)element->number;
                visit(&inner, context);
            }
        }
    }
}

void kf_places_visit(const struct kf_message *message, kf_place_visitor *visit, void *context)
{
    struct kf_value root = message->root;
    visit_struct(&root, (struct kf_place){0}, visit, context);
}

static bool elements_have_role(const struct kf_message *message, const struct kf_field *list,
                               enum kf_role role)
{
    for (size_t i = 0; i < list->child_count; i++)
        if (list->children[i].role == role &&
            kf_versions_contain(list->children[i].versions, message->version))
            return true;
    return false;
}

struct kf_value *kf_list_with_role(const struct kf_message *message, const struct kf_value *parent,
                                   enum kf_role role)
{
    for (size_t i = 0; i < parent->field->child_count; i++) {
        struct kf_value *child = &parent->items[i];
        if (child->is_array && !child->absent && elements_have_role(message, child->field, role))
            return child;
    }
    return NULL;
}

static struct kf_value *topic_list(const struct kf_message *message)
{
    struct kf_value *named = kf_list_with_role(message, &message->root, KF_ROLE_TOPIC);
    return named ? named : kf_list_with_role(message, &message->root, KF_ROLE_TOPIC_ID);
}

/* Whether the entry lost its last partition. */
static bool remove_partitions(const struct kf_message *message, struct kf_value *topic,
                              struct kf_place place, const struct kf_place_filter *scope)
{
    struct kf_value *list = kf_list_with_role(message, topic, KF_ROLE_PARTITION);
    if (!list)
        list = kf_get_role(topic, KF_ROLE_PARTITION);
    for (size_t i = kf_length(list); i-- > 0;) {
        struct kf_value *element = &list->items[i];
        const struct kf_value *number = kf_get_role(element, KF_ROLE_PARTITION);
        place.partition = (int32_t)(number ? number : element)->number;
        if (kf_filter_matches_partition(scope, &place))
            kf_remove(list, i);
    }
    return kf_length(list) == 0;
}

bool kf_places_remove(struct kf_message *message, const struct kf_place_filter *scope)
{
    struct kf_value *topics = topic_list(message);
    for (size_t i = kf_length(topics); i-- > 0;) {
        struct kf_place place = {0};
        enter(&place, &topics->items[i]);
        if (kf_filter_matches_topic(scope, &place) &&
            remove_partitions(message, &topics->items[i], place, scope))
            kf_remove(topics, i);
    }
    return kf_length(topics) > 0;
}

static struct kf_value *topic_entry(const struct kf_message *message, const struct kf_place *place)
{
    struct kf_value *topics = topic_list(message);
    KF_EACH (entry, topics)
        if (same_topic(kf_text(kf_get_role(entry, KF_ROLE_TOPIC)), topic_id_in(entry), place))
            return entry;
    struct kf_value *entry = kf_append(message, topics);
    if (place->topic)
        kf_set_text(message, kf_get_role(entry, KF_ROLE_TOPIC), place->topic);
    if (place->topic_id)
        kf_set_bytes(message, kf_get_role(entry, KF_ROLE_TOPIC_ID),
                     (struct kf_bytes){place->topic_id, KF_UUID_SIZE});
    return entry;
}

struct kf_value *kf_places_entry(const struct kf_message *message, const struct kf_place *place)
{
    struct kf_value *topic = topic_entry(message, place);
    if (!topic || place->partition == KF_WHOLE_TOPIC)
        return topic;
    struct kf_value *partitions = kf_list_with_role(message, topic, KF_ROLE_PARTITION);
    KF_EACH (entry, partitions)
        if (kf_number(kf_get_role(entry, KF_ROLE_PARTITION), -1) == place->partition)
            return entry;
    struct kf_value *entry = kf_append(message, partitions);
    kf_set_number(kf_get_role(entry, KF_ROLE_PARTITION), place->partition);
    return entry;
}

const char *kf_request_group(const struct kf_message *request, size_t index)
{
    bool seeks_other_coordinator = request->api->key == KF_API_FIND_COORDINATOR &&
                                   kf_get_number(&request->root, "KeyType") > 0;
    if (seeks_other_coordinator)
        return NULL;
    const struct kf_value *groups = kf_get_role(&request->root, KF_ROLE_GROUP);
    if (groups && !groups->is_array)
        return index == 0 ? kf_text(groups) : NULL;
    if (groups)
        return index < kf_length(groups) ? kf_text(&groups->items[index]) : NULL;
    groups = kf_list_with_role(request, &request->root, KF_ROLE_GROUP);
    return index < kf_length(groups) ? kf_text(kf_get_role(&groups->items[index], KF_ROLE_GROUP))
                                     : NULL;
}

/* LeaveGroup and OffsetFetch moved the member into a list; a consumer's own has one entry. */
static const char *member_text(const struct kf_message *request, const char *name)
{
    const struct kf_value *holder = &request->root;
    if (request->api->key == KF_API_LEAVE_GROUP && kf_get(holder, "Members"))
        holder = kf_first(kf_get(holder, "Members"));
    else if (request->api->key == KF_API_OFFSET_FETCH)
        holder = kf_first(kf_get(holder, "Groups"));
    const char *text = kf_text(kf_get(holder, name));
    return text && *text ? text : NULL;
}

const char *kf_request_member_id(const struct kf_message *request)
{
    return member_text(request, "MemberId");
}

const char *kf_request_instance_id(const struct kf_message *request)
{
    const char *classic = member_text(request, "GroupInstanceId");
    return classic ? classic : member_text(request, "InstanceId");
}

bool kf_request_is_join(const struct kf_message *request)
{
    if (request->api->key == KF_API_JOIN_GROUP)
        return request->version < 4 || kf_request_member_id(request) ||
               kf_request_instance_id(request);
    return kf_api_is(request->api, KF_HEARTBEATS) &&
           kf_number(kf_get(&request->root, "MemberEpoch"), -1) == 0;
}

bool kf_filter_is_narrow(const struct kf_place_filter *scope)
{
    return scope->topic || scope->partition != KF_WHOLE_TOPIC;
}

bool kf_filter_matches_topic(const struct kf_place_filter *scope, const struct kf_place *place)
{
    if (scope->group && place->group && strcmp(scope->group, place->group) != 0)
        return false;
    return !scope->topic || kf_text_equal(scope->topic, place->topic) ||
           same_topic(NULL, scope->topic_id, place);
}

bool kf_filter_matches_partition(const struct kf_place_filter *scope, const struct kf_place *place)
{
    return place->partition != KF_WHOLE_TOPIC && kf_filter_matches_topic(scope, place) &&
           (scope->partition == KF_WHOLE_TOPIC || scope->partition == place->partition);
}
