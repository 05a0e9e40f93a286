#include "fault/rule.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "event/event.h"

void kf_rule_free(struct kf_rule *rule)
{
    json_decref(rule->spelling);
    free(rule->settings.items);
    *rule = (struct kf_rule){0};
}

bool kf_rule_names_owner(const char *member, char **topic, int32_t *partition)
{
    static const char prefix[] = "owner:";
    const char *slash = strrchr(member, '/');
    int64_t number;
    if (strncmp(member, prefix, strlen(prefix)) != 0 || !slash ||
        !kf_text_to_integer(slash + 1, 0, INT32_MAX, &number))
        return false;
    member += strlen(prefix);
    *topic = kf_format("%.*s", (int)(slash - member), member);
    *partition = (int32_t)number;
    return true;
}

bool kf_rule_is_for_calls(const struct kf_rule *rule)
{
    return !rule->kill && !rule->rack && !rule->outage && !rule->signal && !rule->toxic &&
           !kf_rule_is_for_real_brokers(rule);
}

bool kf_rule_edits(const struct kf_rule *rule)
{
    return rule->set || rule->edit || rule->client_rack;
}

#define WORD(word, applies) word,
const char *const KF_ACTION_WORDS[] = {KF_ACTIONS(WORD)};

size_t kf_rule_action(const struct kf_rule *rule)
{
#define APPLIES(word, applies) (applies),
    const bool applying[] = {KF_ACTIONS(APPLIES)};
    size_t index = 0;
    while (!applying[index])
        index++;
    return index;
}
