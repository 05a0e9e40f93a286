/* A member keeps its id, and a cooperative one its partitions, until it is told otherwise. */
#include "check/checks.h"

static void on_observation(struct kf_check *check, const struct kf_observation *observation)
{
    const struct kf_member *member = observation->member;
    if (observation->kind == KF_OBSERVATION_DROPPED_PARTITION)
        kf_check_find(check, kf_finding_of(observation),
                      "%s rejoined without %s/%d, though nothing had told it to give that up",
                      member->name, observation->partition->topic, observation->partition->index);
    /* A join without an id, from a client of several members, may be a newcomer's. */
    else if (observation->kind == KF_OBSERVATION_DROPPED_ID && kf_member_is_classic(member) &&
             kf_member_shares_client(member))
        kf_check_skip(check,
                      "a consumer joined from the client of %s, and may or may not be that member; "
                      "give each a client.id",
                      member->name);
    else if (observation->kind == KF_OBSERVATION_DROPPED_ID)
        kf_check_find(check, kf_finding_of(observation),
                      "%s joined as a newcomer while the coordinator still counted it, though "
                      "nothing had told it to start over",
                      member->name);
}

const struct kf_check_kind kf_check_keeps_membership = {
    "keeps-membership", KF_STRICT, KF_IN_ALL_GROUPS, .on_observation = on_observation};
