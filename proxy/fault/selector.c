#include "fault/selector.h"

#include <stdlib.h>

#include "fault/rule.h"
#include "model/identity.h"
#include "model/partition.h"

bool kf_selector_is_role(const char *selector)
{
    return strcmp(selector, "leader") == 0 || strncmp(selector, "owner:", strlen("owner:")) == 0;
}

struct kf_member *kf_select_member(const struct kf_group *group, const char *selector)
{
    char *topic;
    int32_t index;
    if (strcmp(selector, "leader") == 0)
        return group->leader;
    if (kf_rule_names_owner(selector, &topic, &index)) {
        const struct kf_partition *partition = kf_group_partition(group, topic, index);
        free(topic);
        return partition ? partition->owner : NULL;
    }
    struct kf_member *named = kf_map_get(&group->members_by_name, kf_text_key(selector));
    if (named && kf_member_is_in_group(named))
        return named;
    for (size_t i = 0; i < group->active.count; i++)
        if (kf_member_has_name(group->active.items[i]->member, selector))
            return group->active.items[i]->member;
    return NULL;
}
