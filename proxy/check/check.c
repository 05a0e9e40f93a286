#include "check/check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "check/kinds.h"
#include "check/unseen.h"
#include "model/pattern.h"

enum { MOST_FINDINGS = 1000, PROMPT_MS = 2000 };

void *kf_check_state(struct kf_check *check, const void *subject, size_t size)
{
    return kf_map_get_or_add(&check->states, kf_address_key(&subject), size);
}

void kf_check_forget(struct kf_check *check, const void *subject)
{
    kf_map_remove(&check->undoubted, kf_address_key(&subject));
    free(kf_map_get(&check->states, kf_address_key(&subject)));
    kf_map_remove(&check->states, kf_address_key(&subject));
}

static struct kf_buffer key_of(const struct kf_finding *finding)
{
    const char *names[] = {finding->group, finding->member, finding->topic, finding->client};
    struct kf_buffer key = {0};
    kf_buffer_printf(&key, "%d %" PRId64 " %" PRId64, finding->partition, finding->events[0].number,
                     finding->serial);
    for (size_t i = 0; i < KF_COUNT(names); i++)
        kf_buffer_add(&key, names[i] ? names[i] : "", names[i] ? strlen(names[i]) + 1 : 1);
    return key;
}

static void free_finding(const struct kf_finding *finding)
{
    const char *texts[] = {finding->group, finding->member, finding->topic, finding->client,
                           finding->message};
    for (size_t i = 0; i < KF_COUNT(texts); i++)
        free((char *)texts[i]);
}

void kf_check_retract(struct kf_check *check, size_t index)
{
    struct kf_finding *finding = &check->findings.items[index];
    struct kf_buffer key = key_of(finding);
    kf_map_remove(&check->found, kf_buffer_bytes(&key));
    kf_buffer_free(&key);
    free_finding(finding);
    memmove(finding, finding + 1, (--check->findings.count - index) * sizeof *finding);
}

void kf_check_retract_pause(struct kf_check *check, const struct kf_partition *partition)
{
    for (size_t i = check->findings.count; i-- > 0;) {
        const struct kf_finding *finding = &check->findings.items[i];
        if (kf_text_equal(finding->topic, partition->topic) &&
            finding->partition == partition->index &&
            finding->events[0].number == partition->pause_began.number)
            kf_check_retract(check, i);
    }
}

bool kf_check_ignores(const struct kf_check *check, const char *group, const char *topic)
{
    const json_t *const *ignored = (const json_t *const *)check->options->ignored;
    return !kf_patterns_match(check->groups, group) ||
           (ignored[KF_IGNORED_GROUPS] && kf_patterns_match(ignored[KF_IGNORED_GROUPS], group)) ||
           (ignored[KF_IGNORED_TOPICS] && kf_patterns_match(ignored[KF_IGNORED_TOPICS], topic));
}

void kf_finding_add_doubt(struct kf_finding *finding, const char *doubt)
{
    char *message = kf_format("%s; %s", finding->message, doubt);
    free((char *)finding->message);
    finding->message = message;
    finding->doubt = doubt;
}

void kf_check_doubt(struct kf_check *check, const void *subject, const char *doubt)
{
    if (!check->undoubted.count || !kf_map_get(&check->undoubted, kf_address_key(&subject)))
        return;
    kf_map_remove(&check->undoubted, kf_address_key(&subject));
    for (size_t i = 0; i < check->findings.count; i++)
        if (check->findings.items[i].subject == subject && !check->findings.items[i].doubt)
            kf_finding_add_doubt(&check->findings.items[i], doubt);
}

bool kf_check_has_failed(const struct kf_check *check)
{
    for (size_t i = 0; i < check->findings.count; i++)
        if (check->is_strict || !check->findings.items[i].doubt)
            return true;
    return false;
}

void kf_check_find(struct kf_check *check, struct kf_finding finding, const char *format, ...)
{
    if (kf_check_ignores(check, finding.group, finding.topic) ||
        kf_check_meets_gap(check, kf_model_group(check->model, finding.group)))
        return;
    struct kf_buffer key = key_of(&finding);
    bool is_new = !kf_map_get(&check->found, kf_buffer_bytes(&key));
    bool has_room = check->findings.count < MOST_FINDINGS;
    if (is_new && has_room)
        kf_map_put(&check->found, kf_buffer_bytes(&key), check);
    kf_buffer_free(&key);
    check->has_more_findings |= is_new && !has_room;
    if (!is_new || !has_room)
        return;

    const char **names[] = {&finding.group, &finding.member, &finding.topic, &finding.client};
    for (size_t i = 0; i < KF_COUNT(names); i++)
        *names[i] = kf_strdup(*names[i]);
    va_list arguments;
    va_start(arguments, format);
    finding.message = kf_vformat(format, arguments);
    va_end(arguments);
    if (finding.doubt)
        kf_finding_add_doubt(&finding, finding.doubt);
    else if (finding.subject)
        kf_map_put(&check->undoubted, kf_address_key(&finding.subject), check);
    if (!finding.at_ms)
        finding.at_ms = check->model->now.at_ms;
    KF_PUSH(&check->findings, finding);
}

struct kf_finding kf_finding_about(const struct kf_group *group, const struct kf_member *member,
                                   const struct kf_partition *partition, struct kf_event_ref first,
                                   struct kf_event_ref second)
{
    return (struct kf_finding){group->id, member ? member->name : NULL,
                               partition ? partition->topic : NULL,
                               partition ? partition->index : 0, .events = {first, second}};
}

struct kf_finding kf_finding_of(const struct kf_observation *observation,
                                const struct kf_partition *partition, struct kf_event_ref earlier)
{
    bool has_earlier = earlier.number && earlier.number != observation->event.number;
    struct kf_finding finding =
        kf_finding_about(observation->group, observation->member, partition,
                         has_earlier ? earlier : observation->event,
                         has_earlier ? observation->event : (struct kf_event_ref){0});
    finding.at_ms = observation->event.at_ms;
    return finding;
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

bool kf_check_meets_gap(struct kf_check *check, const struct kf_group *group)
{
    const char *lacking = kf_gap_that_stops(check->kind->name, check->model, group);
    if (lacking)
        kf_check_skip(check, "the capture may lack %s%s%s", lacking, group ? " of " : "",
                      group ? group->id : "");
    return lacking;
}

bool kf_check_can_read_fetches(struct kf_check *check, const struct kf_member *member)
{
    if (!kf_member_shares_client(member))
        return true;
    if (member->owned.count)
        kf_check_skip(check,
                      "%s shares its client id with another consumer of its process or host, so "
                      "their fetches cannot be told apart; give each a client.id",
                      member->name);
    return false;
}

bool kf_check_is_overdue(struct kf_check *check, const void *subject, int64_t since_ms,
                         int64_t excused_ms, enum kf_deadline_kind kind)
{
    int64_t waited_ms = check->model->now.at_ms - KF_MAX(since_ms, excused_ms);
    bool is_late = waited_ms > KF_MIN(PROMPT_MS, check->settle_ms / 2);
    if (is_late || (check->is_final && kind == KF_DUE_ONCE))
        kf_map_put(&check->pending, kf_address_key(&subject), check);
    else if (check->model->now.at_ms - since_ms > check->settle_ms)
        kf_map_put(&check->excused, kf_address_key(&subject), check);
    /* Whatever is excused up to this very moment may be so for ever. */
    check->is_waiting |=
        excused_ms != check->model->now.at_ms && waited_ms <= check->settle_ms &&
        (is_late || kind == KF_DUE_ONCE || check->model->now.at_ms - since_ms > check->settle_ms);
    return waited_ms > check->settle_ms;
}

bool kf_check_member_is_overdue(struct kf_check *check, const struct kf_member *member,
                                int64_t since_ms, enum kf_deadline_kind kind)
{
    /* Nothing is expected of one that is killed, and so nothing is left open. */
    return !kf_member_kill(member) &&
           kf_check_is_overdue(check, member, since_ms, kf_grace_until_ms(check->grace, member),
                               kind);
}

void kf_check_clear_pending(struct kf_check *check, const void *subject)
{
    if (check->pending.count)
        kf_map_remove(&check->pending, kf_address_key(&subject));
    if (check->excused.count)
        kf_map_remove(&check->excused, kf_address_key(&subject));
}

void kf_check_free(struct kf_check *check)
{
    for (size_t i = 0; i < check->findings.count; i++)
        free_finding(&check->findings.items[i]);
    free(check->findings.items);
    free(check->skip_reason);
    kf_map_free(&check->states, free);
    kf_map_free(&check->found, NULL);
    kf_map_free(&check->undoubted, NULL);
    kf_map_free(&check->pending, NULL);
    kf_map_free(&check->excused, NULL);
}
