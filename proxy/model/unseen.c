#include "model/unseen.h"

#include <stdlib.h>

#include "base/text.h"
#include "model/model.h"

/* No address has a space, so these are the keys of no client. */
#define EVERY_CLIENT " every"
#define ANY_CLIENT " any"

static void extend(struct kf_model *model, const char *key, size_t kind, int64_t until_ms)
{
    struct kf_gaps *gaps = kf_map_get_or_add(&model->gaps, kf_text_key(key), sizeof *gaps);
    gaps->until_ms[kind] = KF_MAX(gaps->until_ms[kind], until_ms);
}

void kf_gaps_on_event(struct kf_model *model, const struct kf_event *event)
{
    static const char *const names[] = KF_UNSEEN_NAMES;
    size_t kind = 0;
    /* A kind that a later release adds counts as the worst. */
    while (kind < KF_UNSEEN_CALLS && !kf_text_equal(event->unseen.missing, names[kind]))
        kind++;
    const char *address = event->unseen.address ? event->unseen.address : EVERY_CLIENT;
    /* The first is how the model keys a client that has no process id. */
    char *key = event->unseen.address && event->unseen.client_id
                    ? kf_format("%s %d %s", address, KF_UNKNOWN, event->unseen.client_id)
                    : kf_strdup(address);
    int64_t until_ms = KF_MAX(event->unseen.until_ms, event->at_ms);
    extend(model, key, kind, until_ms);
    extend(model, ANY_CLIENT, kind, until_ms);
    free(key);
}

static void include(struct kf_gaps *sum, const struct kf_model *model, const char *key)
{
    const struct kf_gaps *gaps = key ? kf_map_get(&model->gaps, kf_text_key(key)) : NULL;
    for (size_t kind = 0; gaps && kind < KF_UNSEEN_KINDS; kind++)
        sum->until_ms[kind] = KF_MAX(sum->until_ms[kind], gaps->until_ms[kind]);
}

static void include_member(struct kf_gaps *sum, const struct kf_member *member)
{
    const struct kf_model *model = member->group->model;
    /* One that only the leader's list shows may be a client whose calls were all lost. */
    include(sum, model, member->client ? EVERY_CLIENT : ANY_CLIENT);
    include(sum, model, member->client ? member->client->address : NULL);
    include(sum, model, member->client ? member->client->key : NULL);
}

static struct kf_gaps gaps_of(const struct kf_member *member)
{
    struct kf_gaps sum = {0};
    if (member->group->model->gaps.count)
        include_member(&sum, member);
    return sum;
}

struct kf_gaps kf_group_gaps(const struct kf_model *model, const struct kf_group *group)
{
    struct kf_gaps sum = {0};
    include(&sum, model, group ? EVERY_CLIENT : ANY_CLIENT);
    for (size_t i = 0; group && model->gaps.count && i < group->members.count; i++)
        include_member(&sum, group->members.items[i]);
    return sum;
}

int64_t kf_calls_unseen_until_ms(const struct kf_member *member)
{
    return gaps_of(member).until_ms[KF_UNSEEN_CALLS];
}

bool kf_may_fetch_unseen(const struct kf_ownership *ownership)
{
    struct kf_gaps gaps = gaps_of(ownership->member);
    return gaps.until_ms[KF_UNSEEN_CALLS] || gaps.until_ms[KF_UNSEEN_FETCHES] ||
           (!ownership->first_fetch_ms &&
            (gaps.until_ms[KF_UNSEEN_PARTITIONS] || gaps.until_ms[KF_UNSEEN_TOPIC_NAMES]));
}
