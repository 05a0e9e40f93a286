#include "check/check.h"

#include <stdlib.h>

#include "model/grace.h"

enum { MOST_FINDINGS = 1000, PROMPT_MS = 2000 };

struct finding_key {
    uint64_t words[5];
};

static struct finding_key key_of_finding(const struct kf_finding *finding)
{
    return (struct finding_key){{(uintptr_t)finding->group, (uintptr_t)finding->member,
                                 (uintptr_t)finding->topic, (uint64_t)finding->partition,
                                 (uint64_t)finding->events[0].number}};
}

void kf_check_retract(struct kf_check *check, size_t index)
{
    struct kf_finding *finding = &check->findings.items[index];
    struct finding_key words = key_of_finding(finding);
    kf_map_remove(&check->found, (struct kf_bytes){(const uint8_t *)&words, sizeof words});
    free(finding->message);
    memmove(finding, finding + 1, (--check->findings.count - index) * sizeof *finding);
}

void kf_check_find(struct kf_check *check, struct kf_finding finding, const char *format, ...)
{
    struct finding_key words = key_of_finding(&finding);
    struct kf_bytes key = {(const uint8_t *)&words, sizeof words};
    if (kf_map_get(&check->found, key))
        return;
    if (check->findings.count == MOST_FINDINGS) {
        check->has_more_findings = true;
        return;
    }
    kf_map_put(&check->found, key, check);
    va_list arguments;
    va_start(arguments, format);
    finding.message = kf_vformat(format, arguments);
    va_end(arguments);
    if (!finding.at_ms)
        finding.at_ms = finding.group->model->now.at_ms;
    KF_PUSH(&check->findings, finding);
}

struct kf_finding kf_finding_of(const struct kf_observation *observation)
{
    const struct kf_partition *partition = observation->partition;
    struct kf_event_ref now = observation->group->model->now;
    bool has_earlier = observation->earlier.number && observation->earlier.number != now.number;
    return (struct kf_finding){
        observation->group,
        observation->member,
        partition ? partition->topic : NULL,
        partition ? partition->index : 0,
        .events = {has_earlier ? observation->earlier : now,
                   has_earlier ? now : (struct kf_event_ref){0}},
    };
}

void kf_check_skip(struct kf_check *check, const char *format, ...)
{
    if (check->skip_reason)
        return;
    va_list arguments;
    va_start(arguments, format);
    check->skip_reason = kf_vformat(format, arguments);
    va_end(arguments);
}

bool kf_check_is_overdue(struct kf_check *check, const struct kf_group *group, const void *subject,
                         int64_t since_ms, enum kf_deadline_kind kind)
{
    int64_t waited_ms = group->model->now.at_ms - since_ms;
    bool is_late = waited_ms > KF_MIN(PROMPT_MS, check->settle_ms / 2);
    if (is_late || (check->is_final && kind == KF_DUE_ONCE))
        kf_map_put(&check->pending, kf_address_key(&subject), check);
    return waited_ms > check->settle_ms;
}

bool kf_check_member_is_overdue(struct kf_check *check, const struct kf_member *member,
                                int64_t since_ms, enum kf_deadline_kind kind)
{
    /* Nothing is expected of one that is killed, and so nothing is left open. */
    return !member->kill && kf_check_is_overdue(check, member->group, member,
                                                KF_MAX(since_ms, kf_grace_until_ms(member)), kind);
}

void kf_check_clear_pending(struct kf_check *check, const void *subject)
{
    if (check->pending.count)
        kf_map_remove(&check->pending, kf_address_key(&subject));
}

void kf_check_free(struct kf_check *check)
{
    for (size_t i = 0; i < check->findings.count; i++)
        free(check->findings.items[i].message);
    free(check->findings.items);
    free(check->skip_reason);
    kf_map_free(&check->found, NULL);
    kf_map_free(&check->pending, NULL);
}
