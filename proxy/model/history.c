#include "model/history.h"

#include <stdlib.h>

#include "model/model.h"
#include "model/partition.h"

/* Enough for 500 eager rebalances of 2,000 partitions among 200 members. */
enum { MOST_HISTORY_BYTES = 120 << 20, MOST_STEPS = 1000 };

const char *kf_protocol_name(enum kf_protocol protocol)
{
#define NAME(constant, name) name,
    static const char *const names[] = {KF_PROTOCOLS(NAME)};
#undef NAME
    return names[protocol];
}

#define WORDS(constant, name, phrase, sentence) {name, phrase, sentence},
static const struct {
    const char *name, *phrase, *sentence;
} cause_words[] = {KF_CAUSES(WORDS)};

const char *kf_cause_name(enum kf_cause_kind kind)
{
    return cause_words[kind].name;
}

char *kf_cause_words(const struct kf_cause *cause)
{
    if (cause->in_outage)
        return kf_format("%s %s a broker outage", cause->member->name,
                         cause->kind == KF_CAUSE_SESSION_EXPIRED ? "was lost in"
                                                                 : "came back after");
    if (cause->member)
        return kf_format("%s %s", cause->member->name, cause_words[cause->kind].phrase);
    return kf_strdup(cause_words[cause->kind].sentence);
}

const char *kf_task_role_name(enum kf_task_role role)
{
    static const char *const names[] = {"active", "standby", "warm-up"};
    return names[role];
}

void kf_rebalance_free(struct kf_rebalance *rebalance)
{
    if (!rebalance)
        return;
    for (size_t i = 0; i < rebalance->reassignments.count; i++)
        if (rebalance->reassignments.items[i].partition->rebalance == rebalance)
            rebalance->reassignments.items[i].partition->rebalance = NULL;
    free(rebalance->reassignments.items);
    free(rebalance->calls.items);
    free(rebalance->also.items);
    free(rebalance);
}

static int64_t generation_in(const struct kf_message *message)
{
    static const char *const names[] = {"GenerationId", "MemberEpoch", "GenerationIdOrMemberEpoch"};
    for (size_t i = 0; message && i < KF_COUNT(names); i++)
        if (kf_get(&message->root, names[i]))
            return kf_get_number(&message->root, names[i]);
    return KF_UNKNOWN;
}

void kf_history_add_call(const struct kf_member *member, const struct kf_event *event)
{
    struct kf_rebalance *rebalance = member->group->rebalance;
    const struct kf_call_event *call = &event->call;
    int64_t answered = call->error ? KF_UNKNOWN : generation_in(call->messages[KF_DELIVERED]);
    struct kf_rebalance_call step = {
        member,
        call->stage_ms[KF_RECEIVED],
        call->stage_ms[KF_DELIVERED],
        (uint32_t)event->connection << 16 ^ (uint32_t)call->correlation_id,
        (int32_t)(answered >= 0 ? answered : generation_in(call->messages[KF_RECEIVED])),
        (int32_t)kf_call_fault(call),
        (int16_t)call->key,
        (int16_t)call->error,
    };
    for (size_t i = rebalance->calls.count; call->first_new_stage && i-- > 0;) {
        if (rebalance->calls.items[i].call == step.call &&
            rebalance->calls.items[i].member == member) {
            rebalance->calls.items[i] = step;
            return;
        }
    }
    if (rebalance->calls.count < MOST_STEPS)
        KF_PUSH(&rebalance->calls, step);
    else
        rebalance->calls_left_out += !call->first_new_stage;
}

static size_t bytes_of(const struct kf_group *group)
{
    return group->rebalance_bytes + group->spans.count * sizeof(struct kf_ownership_span) +
           group->tasks.count * sizeof(struct kf_task) +
           group->stalls.count * sizeof(struct kf_stall);
}

void kf_history_forget_spans(struct kf_group *group, int64_t before_ms,
                             const struct kf_partition *partition)
{
    size_t kept = 0;
    for (size_t i = 0; i < group->spans.count; i++) {
        struct kf_ownership_span span = group->spans.items[i];
        if (span.partition == partition || (span.to_ms != KF_UNKNOWN && span.to_ms < before_ms))
            continue;
        struct kf_ownership *ownership = kf_partition_ownership(span.partition, span.member);
        if (ownership)
            ownership->span = kept;
        group->spans.items[kept++] = span;
    }
    group->spans.count = kept;
    kept = 0;
    for (size_t i = 0; i < group->stalls.count; i++)
        if (group->stalls.items[i].to_ms >= before_ms &&
            group->stalls.items[i].partition != partition)
            group->stalls.items[kept++] = group->stalls.items[i];
    group->stalls.count = kept;
    kept = 0;
    for (size_t i = 0; i < group->tasks.count; i++)
        if (group->tasks.items[i].to_ms >= before_ms)
            group->tasks.items[kept++] = group->tasks.items[i];
    group->tasks.count = kept;
}

void kf_history_forget(struct kf_group *group, size_t count)
{
    if (!count)
        return;
    for (size_t i = 0; i < count; i++) {
        group->rebalance_bytes -= kf_rebalance_bytes(group->rebalances.items[i]);
        kf_rebalance_free(group->rebalances.items[i]);
    }
    group->forgotten += count;
    KF_DROP_FIRST(&group->rebalances, count);
    kf_history_forget_spans(group, group->rebalances.items[0]->start_ms, NULL);
}

void kf_history_bound(struct kf_model *model)
{
    size_t total = 0;
    struct kf_group *largest = NULL;
    for (size_t i = 0; i < model->in_use.count; i++)
        total += bytes_of(model->in_use.items[i]);
    if (total < MOST_HISTORY_BYTES / 8)
        return;
    total = 0;
    for (size_t i = 0; i < model->groups.count; i++) {
        struct kf_group *group = model->groups.items[i];
        total += bytes_of(group);
        if (!largest || bytes_of(group) > bytes_of(largest))
            largest = group;
    }
    if (largest && total > MOST_HISTORY_BYTES)
        kf_history_forget(largest, largest->rebalances.count / 4);
}
