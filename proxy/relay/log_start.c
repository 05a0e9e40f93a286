#include "relay/log_start.h"

#include "base/text.h"

enum { EARLIEST = -2 };

static const struct kf_value *partitions_of(const struct kf_message *message, const char *topic)
{
    KF_EACH (each, kf_get(&message->root, "Topics"))
        if (kf_text_equal(kf_get_text(each, "Name"), topic))
            return kf_get(each, "Partitions");
    return NULL;
}

static bool asks_for_earliest(const struct kf_value *partitions, int64_t index)
{
    KF_EACH (each, partitions)
        if (kf_get_number(each, "PartitionIndex") == index)
            return kf_get_number(each, "Timestamp") == EARLIEST;
    return false;
}

bool kf_log_start_apply(const struct kf_log_start *start, const struct kf_message *request,
                        struct kf_message *response)
{
    const struct kf_value *asked = start->topic ? partitions_of(request, start->topic) : NULL;
    const struct kf_value *answers = asked ? partitions_of(response, start->topic) : NULL;
    bool has_changed = false;
    KF_EACH (answer, answers) {
        int64_t index = kf_get_number(answer, "PartitionIndex");
        int64_t offset = kf_get_number(answer, "Offset");
        if (index < 0 || index >= (int64_t)start->offsets.count || offset < 0 ||
            offset >= start->offsets.items[index] || !asks_for_earliest(asked, index))
            continue;
        kf_set_number(kf_get(answer, "Offset"), start->offsets.items[index]);
        has_changed = true;
    }
    return has_changed;
}
