#include "model/grace.h"

#include "base/text.h"

enum {
    NOTICEABLE_WAIT_MS = 1000,
    /* kafka-python's default, the longest among the clients. */
    LONGEST_BACKOFF_MS = 30000,
};

/* A backoff that doubles is about as long as the outage has been. */
static int64_t backoff_end_ms(int64_t first_ms, int64_t last_ms)
{
    return last_ms + KF_MIN(last_ms - first_ms, LONGEST_BACKOFF_MS);
}

static void extend_run(int64_t *first_ms, int64_t *last_ms, int64_t at_ms)
{
    if (at_ms > backoff_end_ms(*first_ms, *last_ms) + 2 * NOTICEABLE_WAIT_MS)
        *first_ms = at_ms;
    *last_ms = at_ms;
}

static void hinder(struct kf_client *client, int64_t until_ms)
{
    client->grace_until_ms = KF_MAX(client->grace_until_ms, until_ms);
}

static void let_go(struct kf_client *client, size_t index, int64_t at_ms)
{
    if (at_ms - client->withheld.items[index].since_ms > NOTICEABLE_WAIT_MS)
        hinder(client, at_ms);
    KF_SWAP_REMOVE(&client->withheld, index);
}

/* The answers that a member must act on; any other error is one to wait out. */
static bool is_about_membership(int64_t code)
{
    return code == KF_ERR_REBALANCE_IN_PROGRESS || code == KF_ERR_UNKNOWN_MEMBER_ID ||
           code == KF_ERR_ILLEGAL_GENERATION || code == KF_ERR_FENCED_INSTANCE_ID ||
           code == KF_ERR_FENCED_MEMBER_EPOCH || code == KF_ERR_STALE_MEMBER_EPOCH ||
           code == KF_ERR_MEMBER_ID_REQUIRED;
}

static bool is_error_to_retry(const struct kf_call_event *call)
{
    const struct kf_message *answer = call->messages[KF_ANSWERED];
    bool is_faked = call->faults.count && (!answer || kf_message_error(answer) != call->error);
    if (!call->error || !call->stage_ms[KF_DELIVERED])
        return false;
    /* Clients keep asking for topics that do not exist, and are none the worse. */
    if (call->key == KF_API_METADATA && !is_faked)
        return call->error == KF_ERR_LEADER_NOT_AVAILABLE;
    /* Told again and again to rejoin, a member has nothing to retry. */
    bool rejoin_request = is_about_membership(call->error) &&
                          (!is_faked || kf_api_is(kf_api_by_key((int)call->key), KF_BEATS));
    return !rejoin_request;
}

void kf_grace_on_call(struct kf_client *client, const struct kf_event *event)
{
    const struct kf_call_event *call = &event->call;
    for (size_t i = client->withheld.count; i-- > 0;)
        if (client->withheld.items[i].connection == event->connection &&
            client->withheld.items[i].correlation_id == call->correlation_id)
            let_go(client, i, event->at_ms);
    bool is_with_broker = call->stage_ms[KF_FORWARDED] && !call->stage_ms[KF_ANSWERED];
    if (call->faults.count && !call->stage_ms[KF_DELIVERED] && !is_with_broker)
        KF_PUSH(&client->withheld,
                (struct kf_withheld){event->connection, call->correlation_id, event->at_ms});
    if (is_error_to_retry(call))
        hinder(client, event->at_ms);
}

void kf_grace_on_close(struct kf_model *model, const struct kf_known_connection *connection,
                       const struct kf_event *event)
{
    struct kf_client *client = connection->client;
    const char *reason = event->close.reason;
    /* Such a connection closes before its client has said who it is. */
    if (kf_text_equal(reason, "broker-unreachable") || (!client && kf_text_equal(reason, "fault")))
        extend_run(&model->first_outage_ms, &model->last_outage_ms, event->at_ms);
    if (!client)
        return;
    for (size_t i = client->withheld.count; i-- > 0;)
        if (client->withheld.items[i].connection == connection->id)
            let_go(client, i, event->at_ms);
    if (event->type == KF_EVENT_HANGUP || !kf_text_equal(reason, "client-closed")) {
        extend_run(&client->first_cut_ms, &client->last_cut_ms, event->at_ms);
        hinder(client, backoff_end_ms(client->first_cut_ms, client->last_cut_ms));
    }
}

void kf_grace_end_kill(const struct kf_member *member, int64_t at_ms)
{
    if (member->client)
        hinder(member->client, backoff_end_ms(member->killed_ms, at_ms));
}

int64_t kf_grace_until_ms(const struct kf_member *member)
{
    const struct kf_model *model = member->group->model;
    const struct kf_client *client = member->client;
    int64_t until_ms = backoff_end_ms(model->first_outage_ms, model->last_outage_ms);
    bool is_hindered = member->kill || member->stopped_by;
    for (size_t i = 0; client && i < client->withheld.count; i++)
        is_hindered |= model->now.at_ms - client->withheld.items[i].since_ms > NOTICEABLE_WAIT_MS;
    until_ms = KF_MAX(until_ms, client ? client->grace_until_ms : 0);
    return KF_MAX(until_ms, is_hindered ? model->now.at_ms : 0);
}
