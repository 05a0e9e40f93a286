#include "model/offsets.h"

#include <stdlib.h>

#include "model/client_state.h"
#include "model/ownership.h"

struct commit {
    struct kf_group *group;
    const struct kf_known_topic *topic;
    int32_t partition;
    struct kf_member *member; /* NULL for assign() users and admin tools */
    int64_t offset, received_ms, forwarded_ms;
};

/* Commits that count only once their transaction does. */
struct transaction {
    int64_t epoch;
    KF_VEC(struct commit) commits;
};

struct commit_call {
    const struct kf_call_event *call;
    struct kf_group *group;
    struct kf_member *member;
    struct kf_partition_set accepted;
    KF_VEC(struct commit) commits;
};

static void drop_commits(struct transaction *transaction)
{
    for (size_t i = 0; i < transaction->commits.count; i++) {
        kf_member_unref(transaction->commits.items[i].member);
        kf_group_unref(transaction->commits.items[i].group);
    }
    transaction->commits.count = 0;
}

static void free_transaction(void *memory)
{
    struct transaction *transaction = memory;
    drop_commits(transaction);
    free(transaction->commits.items);
    free(transaction);
}

static void apply(const struct commit *commit)
{
    struct kf_partition *partition =
        kf_group_add_partition(commit->group, commit->topic->name, commit->partition);
    struct kf_member *member = commit->member;
    if (member && member->client_state.assignment_unseen && kf_member_is_in_group(member))
        kf_own_discover(member, partition, commit->received_ms);
    kf_observe((struct kf_observation){KF_OBSERVED_COMMIT, commit->group, member, partition,
                                       .offset = commit->offset, .received_ms = commit->received_ms,
                                       .forwarded_ms = commit->forwarded_ms});
    if (member && commit->offset > partition->committed)
        kf_client_state_on_commit(member, commit->received_ms);
    partition->committed = KF_MAX(commit->offset, KF_UNKNOWN);
    partition->commit = commit->group->model->now;
}

static void note_acceptance(const struct kf_place *place, void *context)
{
    struct commit_call *commit_call = context;
    struct kf_partition *partition = kf_partition_at(commit_call->group, place);
    if (partition && !kf_get_number(place->entry, "ErrorCode"))
        kf_partition_set_add(&commit_call->accepted, partition);
}

static void collect_commit(const struct kf_place *place, void *context)
{
    struct commit_call *commit_call = context;
    struct kf_partition *partition = kf_partition_at(commit_call->group, place);
    if (partition && kf_partition_set_has(&commit_call->accepted, partition))
        KF_PUSH(&commit_call->commits,
                (struct commit){commit_call->group, partition->known, partition->index,
                                commit_call->member, kf_get_number(place->entry, "CommittedOffset"),
                                commit_call->call->stage_ms[KF_RECEIVED],
                                commit_call->call->stage_ms[KF_FORWARDED]});
}

/* A new epoch means that the producer's earlier transaction has ended, seen or not. */
static struct transaction *transaction_of(struct kf_model *model, const struct kf_value *request)
{
    const char *id = kf_get_text(request, "TransactionalId");
    if (!id)
        return NULL;
    struct transaction *transaction =
        kf_map_get_or_add(&model->transactions, kf_text_key(id), sizeof *transaction);
    int64_t epoch = kf_get_number(request, "ProducerEpoch");
    if (epoch != transaction->epoch)
        drop_commits(transaction);
    transaction->epoch = epoch;
    return transaction;
}

static void on_commit(struct kf_model *model, const struct kf_call_event *call)
{
    const struct kf_message *request = call->messages[KF_FORWARDED];
    struct kf_group *group = kf_model_group(model, kf_request_group(request, 0));
    if (!group)
        return;
    const struct kf_registration *registration =
        kf_group_registration(group, kf_request_member_id(request));
    struct commit_call commit_call = {call, group, registration ? registration->member : NULL};
    kf_places_visit(call->messages[KF_ANSWERED], note_acceptance, &commit_call);
    kf_places_visit(request, collect_commit, &commit_call);

    struct transaction *transaction = transaction_of(model, &request->root);
    for (size_t i = 0; i < commit_call.commits.count; i++) {
        if (!transaction) {
            apply(&commit_call.commits.items[i]);
            continue;
        }
        KF_PUSH(&transaction->commits, commit_call.commits.items[i]);
        kf_member_ref(commit_call.member);
        kf_group_ref(group);
    }
    kf_partition_set_free(&commit_call.accepted);
    free(commit_call.commits.items);
}

static void on_end_of_transaction(struct kf_model *model, const struct kf_call_event *call)
{
    const struct kf_value *request = &call->messages[KF_FORWARDED]->root;
    struct transaction *transaction =
        kf_message_error(call->messages[KF_ANSWERED]) ? NULL : transaction_of(model, request);
    if (!transaction)
        return;
    for (size_t i = 0; kf_get_number(request, "Committed") && i < transaction->commits.count; i++)
        apply(&transaction->commits.items[i]);
    kf_map_remove(&model->transactions, kf_text_key(kf_get_text(request, "TransactionalId")));
    free_transaction(transaction);
}

struct offset_fetch {
    struct kf_model *model;
    const struct kf_client *client;
    const struct kf_call_event *call;
    enum kf_stage stage;
};

static void read_offset(const struct kf_place *place, void *context)
{
    const struct offset_fetch *offset_fetch = context;
    const struct kf_call_event *call = offset_fetch->call;
    struct kf_group *group = kf_model_group(
        offset_fetch->model,
        place->group ? place->group : kf_request_group(call->messages[KF_RECEIVED], 0));
    struct kf_partition *partition = group ? kf_partition_at(group, place) : NULL;
    if (!partition || kf_get_number(place->entry, "ErrorCode"))
        return;
    int64_t offset = KF_MAX(kf_get_number(place->entry, "CommittedOffset"), KF_UNKNOWN);
    /* A commit that was answered in the meantime is the newer. */
    if (offset_fetch->stage == KF_ANSWERED &&
        call->stage_ms[KF_FORWARDED] > partition->commit.at_ms) {
        partition->committed = offset;
        partition->commit = offset_fetch->model->now;
    }
    for (size_t i = 0; i < partition->ownerships.count; i++) {
        struct kf_ownership *ownership = &partition->ownerships.items[i];
        if (ownership->owned && !ownership->first_fetch_ms &&
            ownership->member->client == offset_fetch->client)
            ownership->known_commit = offset;
    }
}

void kf_offsets_on_event(struct kf_model *model, const struct kf_known_connection *connection,
                         const struct kf_call_event *call)
{
    bool is_answered = kf_call_shows(call, KF_ANSWERED);
    if (is_answered && (call->key == KF_API_OFFSET_COMMIT || call->key == KF_API_TXN_OFFSET_COMMIT))
        on_commit(model, call);
    else if (is_answered && call->key == KF_API_END_TXN)
        on_end_of_transaction(model, call);
    for (enum kf_stage stage = KF_ANSWERED; stage < KF_STAGES; stage++)
        if (call->key == KF_API_OFFSET_FETCH && kf_call_shows(call, stage))
            kf_places_visit(call->messages[stage], read_offset,
                            &(struct offset_fetch){model, connection->client, call, stage});
}

void kf_offsets_free(struct kf_model *model)
{
    kf_map_free(&model->transactions, free_transaction);
}
