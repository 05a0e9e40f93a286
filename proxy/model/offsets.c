#include "model/offsets.h"

#include <stdlib.h>

#include "base/set.h"
#include "base/text.h"
#include "model/client_state.h"
#include "model/identity.h"
#include "model/ownership.h"
#include "model/pause.h"
#include "model/readers.h"

struct commit {
    struct kf_group *group;
    const struct kf_known_topic *topic;
    int32_t partition;
    struct kf_member *member; /* NULL for assign() users and admin tools */
    int64_t offset, received_ms, forwarded_ms;
    bool is_inferred; /* the member */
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
    const struct kf_client *producer; /* of a transaction that names no member, or NULL */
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

/* Commits come regularly once so many have followed one another. */
enum { REGULAR_COMMITS = 3, FETCHING_MS = 1000 };

static void note_advance(const struct commit *commit, struct kf_partition *partition)
{
    struct kf_group *group = commit->group;
    struct kf_member *member = commit->member;
    struct kf_ownership *ownership = kf_partition_ownership(partition, member);
    bool follows = !group->rebalance && partition->commit.at_ms >= group->stable_since_ms &&
                   partition->committed >= 0;
    partition->commits_in_a_row = follows ? partition->commits_in_a_row + 1 : 0;
    /* The first gaps count too, since the later commits may be a burst that an outage held up. */
    int64_t gap_ms = KF_MAX(commit->received_ms - partition->commit.at_ms, 1);
    partition->longest_gap_ms =
        partition->commits_in_a_row > 1 ? KF_MAX(partition->longest_gap_ms, gap_ms) : gap_ms;
    if (partition->commits_in_a_row >= REGULAR_COMMITS) {
        group->commit_gap_ms = KF_MAX(group->commit_gap_ms, partition->longest_gap_ms);
        group->commit_step = KF_MAX(group->commit_step, commit->offset - partition->committed);
    }
    bool reads = ownership && ownership->owned && ownership->first_fetch_ms;
    bool is_backlog = reads && commit->received_ms - ownership->fetched_ms >
                                   member->client_state.fetch_wait_ms + FETCHING_MS;
    kf_client_state_on_commit(member, commit->received_ms, is_backlog);
    for (size_t i = 0; reads && i < member->owned.count; i++) {
        struct kf_partition *each = member->owned.items[i];
        if (each == partition || (is_backlog && each->is_stalled))
            kf_pause_end(each, kf_partition_ownership(each, member), NULL,
                         kf_event_ref_at(group, commit->received_ms));
    }
}

static void apply(const struct commit *commit)
{
    struct kf_partition *partition =
        kf_group_add_partition(commit->group, commit->topic->name, commit->partition);
    struct kf_member *member = commit->member;
    if (member && member->client_state.assignment_unseen && kf_member_is_in_group(member))
        kf_own_discover(member, partition, commit->received_ms);
    kf_observe((struct kf_observation){KF_OBSERVED_COMMIT, commit->group, member, partition,
                                       .is_inferred = commit->is_inferred, .offset = commit->offset,
                                       .received_ms = commit->received_ms,
                                       .forwarded_ms = commit->forwarded_ms});
    struct kf_ownership *ownership = kf_partition_ownership(partition, member);
    /* A first commit may only restate where the member began. */
    if (member &&
        commit->offset > KF_MAX(partition->committed, ownership ? ownership->first_offset : 0))
        note_advance(commit, partition);
    if (ownership)
        ownership->highest_commit = KF_MAX(ownership->highest_commit, commit->offset);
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

/* The member in the producer's process that has, or last had, the partition; else any there. */
static struct kf_member *member_beside(const struct kf_client *producer,
                                       const struct kf_group *group,
                                       const struct kf_partition *partition)
{
    struct kf_member *found = NULL;
    for (size_t i = 0; producer && i < group->tracked.count; i++) {
        struct kf_member *member = group->tracked.items[i];
        if (!kf_clients_share_process(member->client, producer))
            continue;
        if (member == partition->owner)
            return member;
        if (!found || kf_partition_ownership(partition, member))
            found = member;
    }
    return found;
}

static void collect_commit(const struct kf_place *place, void *context)
{
    struct commit_call *commit_call = context;
    struct kf_group *group = commit_call->group;
    struct kf_partition *partition = kf_partition_at(group, place);
    if (partition && kf_partition_set_has(&commit_call->accepted, partition))
        KF_PUSH(&commit_call->commits,
                (struct commit){group, partition->known, partition->index,
                                commit_call->member
                                    ? commit_call->member
                                    : member_beside(commit_call->producer, group, partition),
                                kf_get_number(place->entry, "CommittedOffset"),
                                commit_call->call->stage_ms[KF_RECEIVED],
                                commit_call->call->stage_ms[KF_FORWARDED], !commit_call->member});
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

/* `reader` is NULL unless the commit is to count for one that joins no group. */
static void on_commit(struct kf_model *model, const struct kf_client *client,
                      struct kf_member *reader, const struct kf_call_event *call)
{
    const struct kf_message *request = call->messages[KF_FORWARDED];
    struct kf_group *group =
        reader ? reader->group : kf_model_group(model, kf_request_group(request, 0));
    if (!group)
        return;
    const struct kf_registration *registration =
        kf_group_registration(group, kf_request_member_id(request));
    struct commit_call commit_call = {
        call, group, reader || !registration ? reader : registration->member,
        call->key == KF_API_TXN_OFFSET_COMMIT && !kf_request_member_id(request) ? client : NULL};
    kf_places_visit(call->messages[KF_ANSWERED], note_acceptance, &commit_call);
    kf_places_visit(request, collect_commit, &commit_call);

    if (commit_call.producer && commit_call.commits.count && group->active.count &&
        !group->unfenced_commits++)
        group->unfenced_commit = model->now;
    struct transaction *transaction = transaction_of(model, &request->root);
    for (size_t i = 0; i < commit_call.commits.count; i++) {
        if (!transaction) {
            apply(&commit_call.commits.items[i]);
            continue;
        }
        KF_PUSH(&transaction->commits, commit_call.commits.items[i]);
        kf_member_ref(commit_call.commits.items[i].member);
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
        if (!ownership->owned || ownership->first_fetch_ms ||
            ownership->member->client != offset_fetch->client)
            continue;
        if (offset_fetch->stage == KF_ANSWERED || !call->error)
            ownership->known_commit = offset;
        ownership->was_told_offset |= offset_fetch->stage == KF_DELIVERED && !call->error;
    }
}

static void note_refusal(const struct kf_client *client)
{
    for (size_t m = 0; m < client->members.count; m++)
        for (size_t i = 0; i < client->members.items[m]->owned.count; i++)
            kf_partition_ownership(client->members.items[m]->owned.items[i],
                                   client->members.items[m])
                ->was_refused_offset = true;
}

void kf_offsets_on_event(struct kf_model *model, const struct kf_known_connection *connection,
                         const struct kf_call_event *call)
{
    bool is_answered = kf_call_shows(call, KF_ANSWERED);
    struct kf_member *reader =
        call->key == KF_API_OFFSET_COMMIT ? kf_reader_of(connection->client) : NULL;
    if (is_answered && reader)
        on_commit(model, connection->client, reader, call);
    /* A group that has the same id gets the reader's offsets too. */
    bool is_counted = reader && kf_model_group(model, reader->group->id) == reader->group;
    if (is_answered && !is_counted &&
        (call->key == KF_API_OFFSET_COMMIT || call->key == KF_API_TXN_OFFSET_COMMIT))
        on_commit(model, connection->client, NULL, call);
    else if (is_answered && call->key == KF_API_END_TXN)
        on_end_of_transaction(model, call);
    if (call->key == KF_API_OFFSET_FETCH && (call->error || !call->stage_ms[KF_DELIVERED]))
        note_refusal(connection->client);
    for (enum kf_stage stage = KF_ANSWERED; stage < KF_STAGES; stage++)
        if (call->key == KF_API_OFFSET_FETCH && kf_call_shows(call, stage))
            kf_places_visit(call->messages[stage], read_offset,
                            &(struct offset_fetch){model, connection->client, call, stage});
}

void kf_offsets_free(struct kf_model *model)
{
    kf_map_free(&model->transactions, free_transaction);
}

static void note_topics(void *used, void *value)
{
    const struct transaction *transaction = value;
    for (size_t i = 0; i < transaction->commits.count; i++)
        kf_set_add(used, transaction->commits.items[i].topic);
}

void kf_offsets_note_topics(const struct kf_model *model, struct kf_set *used)
{
    kf_map_visit(&model->transactions, note_topics, used);
}
