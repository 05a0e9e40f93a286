/* A member fetches every partition that it owns. */
#include "check/kinds.h"

static void inspect(struct kf_check *check, const struct kf_member *member)
{
    const struct kf_client_state *client_state = &member->client_state;
    /* One that has closed or is rejoining has its reasons, and other checks. */
    if (!member->connection || kf_member_is_joining(member) || client_state->rejoin_request.number)
        return;
    for (size_t i = 0; i < member->owned.count; i++) {
        const struct kf_partition *partition = member->owned.items[i];
        const struct kf_ownership *ownership = kf_partition_ownership(partition, member);
        int64_t last_ms = KF_MAX(ownership->since.at_ms, ownership->fetched_ms);
        /* A connection's next fetch waits for the answer to its last. */
        int64_t due_ms = KF_MAX(last_ms + (ownership->fetched_ms ? client_state->fetch_wait_ms : 0),
                                client_state->assigned_ms);
        if (partition->known->partitions == 0 ||
            !kf_check_member_is_overdue(check, member, due_ms,
                                        ownership->fetched_ms ? KF_DUE_REPEATEDLY : KF_DUE_ONCE))
            continue;
        kf_check_find(check,
                      kf_finding_about(member->group, member, partition, ownership->since,
                                       client_state->last_request),
                      "%s had not fetched %s/%d %s %s", member->name, partition->topic,
                      partition->index, kf_time_since(check, last_ms).text,
                      ownership->fetched_ms ? "after its last fetch of it"
                                            : "after it was given it");
    }
}

const struct kf_check_kind kf_check_keeps_fetching = {
    "keeps-fetching", KF_STRICT, KF_IN_READING_GROUPS, true, .inspect_member = inspect};
