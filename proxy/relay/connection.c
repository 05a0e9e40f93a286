#include "relay/connection.h"

#include "base/assert.h"

static enum kf_connection_state next_state(const struct kf_connection *connection,
                                           enum kf_connection_input input)
{
    switch (input) {
    case KF_CLIENT_READY:
        assert(connection->state == KF_CONNECTION_HANDSHAKING);
        return KF_CONNECTION_DIALLING;
    case KF_BROKER_DIALLED:
        assert(connection->state == KF_CONNECTION_DIALLING ||
               connection->state == KF_CONNECTION_CLIENT_GONE);
        return KF_MAX(connection->state, KF_CONNECTION_RELAYING);
    case KF_CLIENT_ENDED:
        return kf_broker_is_gone(connection) ? KF_CONNECTION_BOTH_GONE : KF_CONNECTION_CLIENT_GONE;
    case KF_BROKER_ENDED:
        assert(connection->state >= KF_CONNECTION_RELAYING);
        return kf_client_is_gone(connection) ? KF_CONNECTION_BOTH_GONE : KF_CONNECTION_BROKER_GONE;
    default:
        return KF_CONNECTION_CLOSED;
    }
}

void kf_connection_advance(struct kf_connection *connection, enum kf_connection_input input)
{
    if (connection->state != KF_CONNECTION_CLOSED)
        connection->state = next_state(connection, input);
}

void kf_connection_block(struct kf_connection *connection, enum kf_block block,
                         const struct kf_fault *fault)
{
    assert(!block == !fault);
    connection->block = block;
    kf_fault_hold(&connection->blocked_by, fault);
}

void kf_connection_give_reason(struct kf_connection *connection, enum kf_close_reason reason,
                               const char *detail)
{
    if (connection->reason)
        return;
    connection->reason = reason;
    connection->detail = kf_strdup(detail);
}

void kf_connection_cut(struct kf_connection *connection, const struct kf_fault *fault)
{
    if (!connection->reason)
        connection->closing_fault = fault->id;
    kf_connection_give_reason(connection, KF_CLOSE_FAULT, NULL);
    kf_socket_cork(&connection->client, false);
    kf_socket_close(&connection->client, true);
    kf_connection_advance(connection, KF_CLIENT_ENDED);
}

void kf_connection_avoid_bootstrap(const struct kf_connection *connection)
{
    struct kf_proxy *proxy = connection->proxy;
    if (!connection->route->broker && connection->bootstrap_index == proxy->preferred_bootstrap)
        proxy->preferred_bootstrap =
            (connection->bootstrap_index + 1) % proxy->options->bootstrap.count;
}
