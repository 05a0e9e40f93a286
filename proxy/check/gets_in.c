/* The cluster does not go on refusing a consumer. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/text.h"
#include "check/kinds.h"
#include "model/identity.h"
#include "wire/api.h"

enum { REPEATED = 3 };

static const struct kf_member *member_of(const struct kf_client *client, const char *group)
{
    for (size_t i = 0; client && i < client->members.count; i++)
        if (!group || kf_text_equal(client->members.items[i]->group->id, group))
            return client->members.items[i];
    return NULL;
}

static char *process_words(const char *client_id, int64_t pid)
{
    client_id = client_id ? client_id : "a client with no id";
    return pid > 0 ? kf_format("%s (process %" PRId64 ")", client_id, pid) : kf_strdup(client_id);
}

/* Who else has the member's instance id, or "". The caller frees it. */
static char *twin_words(const struct kf_member *member)
{
    const struct kf_member *twin =
        member && member->instance_id
            ? kf_map_get(&member->group->members_by_instance, kf_text_key(member->instance_id))
            : NULL;
    if (!twin || twin == member || !twin->client)
        return kf_strdup("");
    char *process = process_words(twin->client->client_id, twin->client->pid);
    char *words =
        kf_format("; it and %s both have the instance id %s", process, member->instance_id);
    free(process);
    return words;
}

static void judge(struct kf_check *check, const struct kf_client_trouble *refusal)
{
    const struct kf_client *client =
        kf_map_get(&check->model->clients, kf_text_key(refusal->client_key));
    const struct kf_member *member = member_of(client, refusal->group);
    const char *group = member ? member->group->id : refusal->group;
    /* A restart may overlap the process that it replaces, which then ends. */
    bool may_be_replaced = refusal->code == KF_ERR_FENCED_INSTANCE_ID &&
                           refusal->in_a_row < REPEATED &&
                           !(member && kf_member_runs(member) &&
                             check->model->now.at_ms - refusal->last.at_ms > check->settle_ms);
    if (may_be_replaced || (!group && refusal->code == KF_ERR_TOPIC_AUTHORIZATION_FAILED))
        return;
    char *who = process_words(refusal->client_id, refusal->pid);
    char *twin = twin_words(member);
    /* One finding does for a client, whichever of its calls were refused. */
    const struct kf_client_trouble *first = refusal;
    for (const struct kf_client_trouble *older = refusal; older; older = older->next)
        first = older->code == refusal->code ? older : first;
    kf_check_find(check,
                  (struct kf_finding){group,
                                      member ? member->name : NULL,
                                      .client = refusal->client_id,
                                      refusal->last.at_ms,
                                      {first->first, refusal->last}},
                  "%s was refused %" PRId64 " time%s with %s, and had not got in at the end%s", who,
                  refusal->in_a_row, kf_plural(refusal->in_a_row), kf_error_name(refusal->code),
                  twin);
    free(who);
    free(twin);
}

static void inspect_run(struct kf_check *check)
{
    const struct kf_trouble *trouble = &check->model->trouble;
    for (size_t i = trouble->of_clients.count; check->is_final && i-- > 0;) {
        const struct kf_client_trouble *entry = trouble->of_clients.items[i];
        if (entry->in_a_row && kf_error_is_refusal(entry->code) &&
            entry->last.at_ms >= check->since_ms)
            judge(check, entry);
    }
}

const struct kf_check_kind kf_check_gets_in = {"gets-in", KF_IN_ALL_GROUPS,
                                               .inspect_run = inspect_run};
