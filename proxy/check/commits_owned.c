/* A member commits only partitions that it owns. A classic broker checks only the generation. */
#include <inttypes.h>

#include "base/text.h"
#include "check/kinds.h"
#include "model/partition.h"

static bool may_commit(const struct kf_observation *observation,
                       const struct kf_ownership *ownership)
{
    /* The broker cannot fence a commit that names no member, so not knowing is no excuse for one.
     */
    bool is_unaware = ownership && !ownership->is_aware &&
                      !(observation->is_inferred && observation->partition->owner);
    /* An eager member's last commit may pass its JoinGroup, while no one else has the partition. */
    return ownership &&
           (ownership->owned || is_unaware || ownership->since.at_ms >= observation->received_ms ||
            (!observation->partition->owner &&
             observation->partition->last_owner == observation->member));
}

/* KIP-848 assigns by topic id, and a client that is older than the proxy knows the name already. */
static bool owns_unnamed_topic(const struct kf_member *member)
{
    for (size_t i = 0; i < member->owned.count; i++)
        if (member->owned.items[i]->is_unnamed)
            return true;
    return false;
}

/* The first assignment that is seen of an older member may be one that takes a partition away. */
static bool may_have_owned_unseen(const struct kf_observation *observation)
{
    const struct kf_partition *partition = observation->partition;
    const struct kf_ownership *owners = kf_partition_ownership(partition, partition->owner);
    return observation->member->client_state.joined_earlier &&
           !kf_partition_ownership(partition, observation->member) &&
           (!partition->was_owned || (owners && owners->since.at_ms >= observation->received_ms));
}

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    const struct kf_member *member = observation->member;
    const struct kf_partition *partition = observation->partition;
    if (observation->kind != KF_OBSERVED_COMMIT || !member ||
        member->protocol == KF_PROTOCOL_ASSIGN || observation->offset == partition->committed ||
        kf_partition_is_changelog(partition))
        return;
    const struct kf_ownership *ownership = kf_partition_ownership(partition, member);
    if (may_commit(observation, ownership))
        return;
    if (member->client_state.assignment_unseen || observation->group->topology_unseen ||
        owns_unnamed_topic(member) || may_have_owned_unseen(observation)) {
        kf_check_skip(check, "the assignment of %s was not seen", member->name);
        return;
    }
    const struct kf_member *owner = partition->owner;
    const struct kf_ownership *owners = kf_partition_ownership(partition, owner);
    struct kf_event_ref earlier = owners      ? owners->since
                                  : ownership ? ownership->since
                                              : observation->group->leader_sync;
    kf_check_find(check, kf_finding_of(observation, partition, earlier),
                  "the broker accepted offset %" PRId64 " of %s/%d from %s, while %s owned it%s",
                  observation->offset, partition->topic, partition->index, member->name,
                  owner ? owner->name : "no one",
                  observation->is_inferred
                      ? "; the transaction named no member, so it is inferred to be that process's"
                      : "");
}

/* A group that has members takes no commit from anyone else. */
static void inspect_reader(struct kf_check *check, const struct kf_member *reader)
{
    if (reader->protocol != KF_PROTOCOL_ASSIGN || !check->is_final)
        return;
    for (const struct kf_client_trouble *entry =
             kf_map_get(&check->model->trouble.by_client, kf_text_key(reader->client->key));
         entry; entry = entry->next)
        if (entry->api == kf_apis[KF_API_OFFSET_COMMIT].name && entry->in_a_row &&
            (entry->code == KF_ERR_UNKNOWN_MEMBER_ID || entry->code == KF_ERR_ILLEGAL_GENERATION))
            kf_check_find(check,
                          kf_finding_about(reader->group, reader, NULL, entry->first, entry->last),
                          "the broker refused the last %" PRId64
                          " commit%s of %s with %s, since %s is also the id of a group with "
                          "members; give the reader a group id of its own",
                          entry->in_a_row, kf_plural(entry->in_a_row), reader->name,
                          kf_error_name(entry->code), reader->group->id);
}

const struct kf_check_kind kf_check_commits_owned = {
    "commits-owned", KF_IN_EXCLUSIVE_GROUPS | KF_IN(ASSIGN), .on_observation = on_observation,
    .inspect_member = inspect_reader};
