#include "capture/connections.h"

#include <stdlib.h>

#include "capture/clock.h"

enum {
    /* A segment waits this long for its turn, unless too many do. */
    REORDERING_MS = 200,
    MOST_TURNS = 1 << 15,
    MOST_WAITING = 8 << 20,
    /* With the bytes that wait for an earlier segment to be sent again. */
    MOST_HELD = 24 << 20,
    MOST_CONNECTIONS = 50000,
    /* A broker closes an idle connection after ten minutes. */
    LONGEST_IDLE_MS = 30 * 60 * 1000,
    /* Further off than these, a segment is of another connection between the same ports. */
    FARTHEST = 1 << 28,
    FARTHEST_PAST_END = 1 << 22,
};

struct kf_tcp_connection {
    struct kf_tap tap;
    struct kf_reassembly tcp;
    struct kf_tcp_connection *older, *newer;
    int64_t last_ms;
    size_t turns;
    uint32_t first_sequence;
    bool has_syn;
};

struct kf_waiting_turn {
    struct kf_tcp_connection *connection;
    struct kf_turn turn;
    int64_t at_ms;
    size_t file, size;
};

static struct kf_bytes key_of(const struct kf_tcp_end ends[2])
{
    return (struct kf_bytes){(const uint8_t *)ends, 2 * sizeof *ends};
}

static void take_turn(struct kf_tcp_connections *connections)
{
    struct kf_waiting_turn waiting = connections->turns.items[connections->turns_taken++];
    struct kf_tcp_connection *connection = waiting.connection;
    connections->waiting -= waiting.size;
    if (connections->turns_taken == MOST_TURNS) {
        KF_DROP_FIRST(&connections->turns, MOST_TURNS);
        connections->turns_taken = 0;
    }
    kf_capture_clock_advance(&connections->taps->summaries, waiting.at_ms);
    kf_tap_on_turn(&connection->tap, &waiting.turn, waiting.file);
    kf_reassembly_take_turn(&connection->tcp, &waiting.turn, kf_capture_now_ms());
    if (connections->taps->reader.held > MOST_HELD)
        kf_reassembly_flush(&connection->tcp, kf_capture_now_ms());
    if (connection->tap.has_ended)
        kf_reassembly_free(&connection->tcp);
    connection->turns--;
}

static void unlink_connection(struct kf_tcp_connections *connections,
                              const struct kf_tcp_connection *connection)
{
    *(connection->older ? &connection->older->newer : &connections->oldest) = connection->newer;
    *(connection->newer ? &connection->newer->older : &connections->newest) = connection->older;
}

static void link_as_newest(struct kf_tcp_connections *connections,
                           struct kf_tcp_connection *connection)
{
    connection->older = connections->newest;
    connection->newer = NULL;
    *(connections->newest ? &connections->newest->newer : &connections->oldest) = connection;
    connections->newest = connection;
}

static void forget(struct kf_tcp_connections *connections, struct kf_tcp_connection *connection,
                   bool is_lost)
{
    while (connection->turns)
        take_turn(connections);
    kf_reassembly_flush(&connection->tcp, kf_capture_now_ms());
    kf_tap_end(&connection->tap, is_lost ? connection->last_ms : 0);
    kf_reassembly_free(&connection->tcp);
    unlink_connection(connections, connection);
    kf_map_remove(&connections->by_ends, key_of(connection->tap.ends));
    free(connection);
}

static bool is_first_syn(const struct kf_segment *segment)
{
    return (segment->flags & (KF_TCP_SYN | KF_TCP_ACK)) == KF_TCP_SYN;
}

static bool belongs_to(const struct kf_tcp_connection *connection, int side,
                       const struct kf_segment *segment)
{
    int64_t distance = kf_reassembly_distance(&connection->tcp, side, segment);
    if (is_first_syn(segment))
        return connection->has_syn ? segment->sequence == connection->first_sequence
                                   : distance <= 0 && distance > -FARTHEST_PAST_END;
    return segment->flags & KF_TCP_RST ||
           (distance > -FARTHEST &&
            distance < (connection->tap.has_ended ? FARTHEST_PAST_END : FARTHEST));
}

/* With -i any, a host that translates addresses shows each packet under both pairs of them. */
static bool begins_copy(struct kf_tcp_connections *connections, const struct kf_segment *segment)
{
    uint64_t numbers = (uint64_t)segment->sequence << 32 | segment->acknowledged;
    for (size_t i = 0; i < KF_MIN(connections->added, KF_RECENT_FIRST_SEGMENTS); i++)
        if (connections->first_segments[i] == numbers)
            return true;
    connections->first_segments[connections->added++ % KF_RECENT_FIRST_SEGMENTS] = numbers;
    return false;
}

static struct kf_tcp_connection *connection_of(struct kf_tcp_connections *connections, int side,
                                               const struct kf_segment *segment)
{
    struct kf_tcp_end ends[2];
    ends[side] = segment->from;
    ends[!side] = segment->to;
    struct kf_tcp_connection *connection = kf_map_get(&connections->by_ends, key_of(ends));
    if (connection && belongs_to(connection, side, segment)) {
        unlink_connection(connections, connection);
        return connection;
    }
    if (connection)
        forget(connections, connection, true);
    connection = kf_alloc(sizeof *connection);
    connection->tap = (struct kf_tap){connections->taps, {ends[0], ends[1]}};
    connection->tcp = (struct kf_reassembly){&connections->taps->reader, &connection->tap};
    connection->tap.has_ended = begins_copy(connections, segment);
    kf_map_put(&connections->by_ends, key_of(ends), connection);
    return connection;
}

static bool has_turn_due(const struct kf_tcp_connections *connections, int64_t at_ms)
{
    size_t count = connections->turns.count - connections->turns_taken;
    return count &&
           (count > MOST_TURNS || connections->waiting > MOST_WAITING ||
            connections->turns.items[connections->turns_taken].at_ms < at_ms - REORDERING_MS);
}

void kf_tcp_connections_add(struct kf_tcp_connections *connections,
                            const struct kf_segment *segment, const struct kf_packet *packet)
{
    int side = memcmp(&segment->from, &segment->to, sizeof segment->from) > 0;
    struct kf_tcp_connection *connection = connection_of(connections, side, segment);
    link_as_newest(connections, connection);
    connection->last_ms = packet->at_ms;
    if (is_first_syn(segment)) {
        connection->has_syn = true;
        connection->first_sequence = segment->sequence;
    }
    struct kf_turn turn = kf_reassembly_add(&connection->tcp, side, segment);
    KF_PUSH(&connections->turns, (struct kf_waiting_turn){connection, turn, packet->at_ms,
                                                          packet->file, segment->data.size});
    connections->waiting += segment->data.size;
    connection->turns++;
    /* Only now, since the segment that was awaited may be this one. */
    while (has_turn_due(connections, packet->at_ms))
        take_turn(connections);
    if (connections->by_ends.count > MOST_CONNECTIONS)
        forget(connections, connections->oldest, true);
    else if (connections->oldest->last_ms < packet->at_ms - LONGEST_IDLE_MS)
        forget(connections, connections->oldest, false);
}

void kf_tcp_connections_flush(struct kf_tcp_connections *connections)
{
    while (connections->turns_taken < connections->turns.count)
        take_turn(connections);
    for (struct kf_tcp_connection *each = connections->oldest; each; each = each->newer)
        kf_reassembly_flush(&each->tcp, kf_capture_now_ms());
}

void kf_tcp_connections_close(struct kf_tcp_connections *connections)
{
    while (connections->oldest)
        forget(connections, connections->oldest, false);
    kf_map_free(&connections->by_ends, NULL);
    free(connections->turns.items);
}
