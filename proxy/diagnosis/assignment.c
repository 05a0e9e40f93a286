/* Groups whose members, topics and assignor do not fit one another, or that rebalance slowly. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "diagnosis/kinds.h"

enum {
    /* What lasts for less may be part of a deploy, or of the run's end. */
    LASTING_MS = 3000,
    /* Beyond the heartbeat by which a member learns of a rebalance. */
    SLACK_MS = 1000,
    USUAL_HEARTBEAT_MS = 3000,
    HABIT = 2,
};

typedef KF_VEC(const struct kf_member *) members;

static int64_t member_end_ms(const struct kf_outcome *outcome, const struct kf_member *member)
{
    int64_t end_ms = outcome->stop_ms ? outcome->stop_ms : outcome->last_ms;
    if (!kf_member_is_in_group(member))
        end_ms = KF_MIN(end_ms, kf_member_registration(member)->removed_ms);
    return member->client && !member->client->connections
               ? KF_MIN(end_ms, member->client->disconnected_ms)
               : end_ms;
}

/* Those that it had at the end of the run, or just before they all left. */
static members last_members(const struct kf_outcome *outcome, const struct kf_group *group)
{
    members last = {0};
    int64_t end_ms = 0;
    for (size_t i = 0; i < group->members.count; i++)
        if (group->members.items[i]->admitted_ms)
            end_ms = KF_MAX(end_ms, member_end_ms(outcome, group->members.items[i]));
    for (size_t i = 0; i < group->members.count; i++) {
        const struct kf_member *member = group->members.items[i];
        if (member->admitted_ms && member_end_ms(outcome, member) >= end_ms - LASTING_MS &&
            member_end_ms(outcome, member) - KF_MAX(member->admitted_ms, member->subscribed_ms) >=
                LASTING_MS)
            KF_PUSH(&last, member);
    }
    return last;
}

static void tell_topics(struct kf_diagnosis *diagnosis, const struct kf_member *member)
{
    enum { MOST_TOPICS = 3 };
    kf_tell(diagnosis, "%s subscribes to ", member->name);
    for (size_t i = 0; i < KF_MIN(member->topics.count, MOST_TOPICS); i++)
        kf_tell(diagnosis, "%s%s", i ? ", " : "", member->topics.items[i]->name);
    if (member->topics.count > MOST_TOPICS)
        kf_tell(diagnosis, " and %zu more", member->topics.count - MOST_TOPICS);
}

static bool share_a_topic(const struct kf_member *one, const struct kf_member *other)
{
    for (size_t i = 0; i < one->topics.count; i++)
        for (size_t j = 0; j < other->topics.count; j++)
            if (one->topics.items[i] == other->topics.items[j])
                return true;
    return false;
}

static void diagnose_subscriptions(struct kf_diagnoses *diagnoses, const members *last)
{
    const struct kf_member *one = NULL;
    const struct kf_member *other = NULL;
    for (size_t i = 0; i < last->count; i++) {
        const struct kf_member *member = last->items[i];
        if (!member->topics.count || member->streams)
            continue;
        one = one ? one : member;
        other = !other && member->subscription != one->subscription ? member : other;
    }
    if (!other)
        return;
    const struct kf_group *group = one->group;
    struct kf_diagnosis *diagnosis =
        kf_diagnosis_add(diagnoses, "subscriptions-differ", KF_APPLICATION, group->id);
    const struct kf_rebalance *rebalance = kf_group_last_rebalance(group);
    kf_diagnosis_cite(diagnosis, one->name,
                      rebalance ? rebalance->began : one->client_state.last_request);
    kf_diagnosis_cite(diagnosis, other->name, other->client_state.last_request);
    kf_tell(diagnosis, "The members of %s read different topics: ", group->id);
    tell_topics(diagnosis, one);
    kf_tell(diagnosis, ", and ");
    tell_topics(diagnosis, other);
    kf_tell(diagnosis, ". Each rebalances the other, and a topic stops when its own members do.");
    kf_advise(
        diagnosis, "%s",
        share_a_topic(one, other)
            ? "Give every member the same topics, or give each set of topics a group id of its own."
            : "Give each service a group id of its own.");
}

static int64_t subscribed_partitions(const struct kf_member *member, int64_t *most)
{
    int64_t count = 0;
    for (size_t i = 0; i < member->topics.count; i++) {
        count = kf_saturated_sum(count, KF_MAX(member->topics.items[i]->partitions, 0));
        *most = KF_MAX(*most, member->topics.items[i]->partitions);
    }
    return count;
}

static void diagnose_idle(struct kf_diagnoses *diagnoses, const members *last)
{
    const struct kf_outcome *outcome = &diagnoses->analysis->outcome;
    struct kf_diagnosis *diagnosis = NULL;
    int64_t partitions = 0;
    int64_t most = 0;
    for (size_t i = 0; i < last->count; i++) {
        const struct kf_member *member = last->items[i];
        int64_t end_ms = member_end_ms(outcome, member);
        int64_t idle_ms = member->idle_ms +
                          (member->idle_since_ms ? KF_MAX(end_ms - member->idle_since_ms, 0) : 0);
        /* Kafka Streams keeps a new member idle until it has caught up. */
        if (idle_ms < LASTING_MS || idle_ms < (end_ms - member->admitted_ms) / 2 ||
            member->streams || (member->owned.count && !outcome->stop_ms) ||
            !subscribed_partitions(member, &most))
            continue;
        partitions = subscribed_partitions(member, &most);
        if (!diagnosis)
            diagnosis = kf_diagnosis_add(diagnoses, "idle-members", KF_SETTING, member->group->id);
        kf_diagnosis_cite(diagnosis, member->name, member->client_state.last_request);
    }
    if (!diagnosis)
        return;
    kf_tell(diagnosis, "%s has %zu members for %" PRId64 " partition%s, and ", diagnosis->group,
            last->count, partitions, kf_plural(partitions));
    kf_diagnosis_tell_members(diagnosis);
    kf_tell(diagnosis, " %s nothing to read.", diagnosis->members.count == 1 ? "has" : "have");
    if (partitions > most && (int64_t)last->count > most &&
        kf_text_equal(last->items[0]->group->assignor, "range"))
        kf_advise(diagnosis,
                  "Use a round-robin or sticky assignor: range shares out each topic by itself, so "
                  "only %" PRId64 " member%s can get any.",
                  most, kf_plural(most));
    else
        kf_advise(diagnosis,
                  "Unless they are spares, run at most %" PRId64 " member%s, or add partitions.",
                  partitions, kf_plural(partitions));
}

/* The longest that a prompt member may take to learn of a rebalance and rejoin. */
static int64_t prompt_ms(const struct kf_group *group)
{
    int64_t heartbeat_ms = KF_MAX(group->heartbeat_interval_ms, 0);
    for (size_t i = 0; i < group->members.count; i++)
        heartbeat_ms = KF_MAX(heartbeat_ms, group->members.items[i]->margins.silence_ms);
    return (heartbeat_ms ? KF_MAX(heartbeat_ms, SLACK_MS) : USUAL_HEARTBEAT_MS) + SLACK_MS;
}

/* Waiting for one that is gone, or that a fault holds back, is another matter. */
static bool waited_for_live_member(const struct kf_diagnoses *diagnoses,
                                   const struct kf_rebalance *rebalance, int64_t limit_ms)
{
    const struct kf_member *slowest = rebalance->slowest;
    for (size_t i = 0; i < rebalance->calls.count; i++)
        if (rebalance->calls.items[i].fault != KF_UNKNOWN)
            return false;
    return slowest && rebalance->slowest_ms > limit_ms && !slowest->losses.count &&
           !slowest->faults.last && slowest->admitted_ms < rebalance->start_ms &&
           slowest->client_state.assigned_ms > rebalance->start_ms && !rebalance->cause.in_outage &&
           !kf_rebalance_is_shutdown(diagnoses->analysis, rebalance);
}

static void diagnose_slow_rejoin(struct kf_diagnoses *diagnoses, const struct kf_group *group)
{
    int64_t limit_ms = 2 * prompt_ms(group);
    const struct kf_rebalance *worst = NULL;
    for (size_t i = 0; i < group->rebalances.count; i++) {
        const struct kf_rebalance *each = group->rebalances.items[i];
        if (waited_for_live_member(diagnoses, each, limit_ms) &&
            (!worst || each->slowest_ms > worst->slowest_ms))
            worst = each;
    }
    int64_t times = 0;
    for (size_t i = 0; worst && i < group->rebalances.count; i++)
        times += group->rebalances.items[i]->slowest == worst->slowest &&
                 waited_for_live_member(diagnoses, group->rebalances.items[i], limit_ms);
    if (!worst || !worst->slowest || times < HABIT)
        return;
    struct kf_diagnosis *diagnosis =
        kf_diagnosis_add(diagnoses, "slow-rejoin", KF_APPLICATION, group->id);
    diagnosis->is_inferred = true;
    kf_diagnosis_cite(diagnosis, worst->slowest->name, worst->began);
    kf_tell(diagnosis, "%s waited for %s in %" PRId64 " rebalances, for up to %s.", group->id,
            worst->slowest->name, times, kf_duration_show(worst->slowest_ms).text);
    kf_advise(diagnosis, "Shorten its rebalance callbacks, or %s.",
              kf_library_of(worst->slowest->client)->fewer_records);
}

static void advise_cooperative(struct kf_diagnosis *diagnosis, const struct kf_member *member)
{
    const struct kf_library *library = kf_library_of(member->client);
    if (member->assignors && strstr(member->assignors, "cooperative"))
        kf_advise(diagnosis,
                  "Its members offer a cooperative assignor, but after an eager one. Set %s alone, "
                  "in a rolling restart",
                  library->cooperative ? library->cooperative : "that");
    else if (library->cooperative)
        kf_advise(diagnosis, "Change to %s", library->cooperative);
    else
        kf_advise(
            diagnosis,
            "Make the members rejoin sooner, or change to a client with a cooperative assignor");
    kf_advise(diagnosis, "%s.",
              library->kind == KF_JAVA || library->kind == KF_LIBRDKAFKA
                  ? ", or on Kafka 4 set group.protocol=consumer"
                  : "");
}

static void diagnose_eager(struct kf_diagnoses *diagnoses, const struct kf_group *group)
{
    int64_t limit_ms = prompt_ms(group);
    const struct kf_reassignment *worst = NULL;
    struct kf_diagnosis *diagnosis = NULL;
    int64_t times = 0;
    for (size_t r = 0; group->protocol == KF_PROTOCOL_EAGER && r < group->rebalances.count; r++) {
        const struct kf_rebalance *rebalance = group->rebalances.items[r];
        bool has_paused = false;
        for (size_t i = 0; i < rebalance->reassignments.count &&
                           !kf_rebalance_is_shutdown(diagnoses->analysis, rebalance);
             i++) {
            const struct kf_reassignment *each = &rebalance->reassignments.items[i];
            /* Only the wait for the others counts: a member that was slow or lost pauses anyway. */
            if (!each->to || each->from != each->to || each->to == rebalance->slowest ||
                each->to == rebalance->cause.member || each->to->faults.last ||
                each->to->losses.count || rebalance->cause.in_outage ||
                KF_MIN(each->pause_ms, rebalance->slowest_ms) <= limit_ms)
                continue;
            diagnosis = diagnosis
                            ? diagnosis
                            : kf_diagnosis_add(diagnoses, "eager-pauses", KF_SETTING, group->id);
            kf_diagnosis_cite(diagnosis, each->to->name, rebalance->began);
            worst = !worst || each->pause_ms > worst->pause_ms ? each : worst;
            has_paused = true;
        }
        times += has_paused;
    }
    if (!worst)
        return;
    kf_tell(diagnosis,
            "%s rebalances eagerly, so partitions that kept their owner stood still for up to %s, "
            "in %" PRId64 " rebalance%s.",
            group->id, kf_duration_show(worst->pause_ms).text, times, kf_plural(times));
    advise_cooperative(diagnosis, worst->to);
}

void kf_diagnose_assignment(struct kf_diagnoses *diagnoses, const struct kf_group *group)
{
    members last = last_members(&diagnoses->analysis->outcome, group);
    diagnose_subscriptions(diagnoses, &last);
    diagnose_idle(diagnoses, &last);
    free(last.items);
    diagnose_slow_rejoin(diagnoses, group);
    diagnose_eager(diagnoses, group);
}
