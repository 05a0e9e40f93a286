#include "capture/reassembly.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Longer than TCP takes to send a segment again, several times over. */
    LONGEST_WAIT_MS = 10000,
    /* Keeps the search for a piece's place short. */
    LONGEST_SEARCH = 4096,
};

struct kf_piece {
    struct kf_piece *before, *after;
    int64_t start, end; /* a FIN is not counted */
    int64_t acknowledged;
    bool is_last;
    size_t size; /* that was captured */
    uint8_t data[];
};

static int64_t distance(const struct kf_tcp_side *side, uint32_t number)
{
    return side->is_known ? (int32_t)(number - (uint32_t)side->latest) : 0;
}

/* Positions begin high enough to stay positive, so that 0 is none. */
static int64_t unwrap(struct kf_tcp_side *side, uint32_t number)
{
    side->latest =
        side->is_known ? side->latest + distance(side, number) : (INT64_C(1) << 61) + number;
    side->is_known = true;
    return side->latest;
}

int64_t kf_reassembly_distance(const struct kf_reassembly *tcp, int side,
                               const struct kf_segment *segment)
{
    return distance(&tcp->sides[side], segment->sequence);
}

static void insert(struct kf_reassembly *tcp, const struct kf_turn *turn, struct kf_bytes data)
{
    struct kf_tcp_side *side = &tcp->sides[turn->side];
    bool is_last = turn->flags & KF_TCP_FIN;
    struct kf_piece *before = side->last;
    for (int steps = 0; before && before->start > turn->start; before = before->before)
        if (++steps == LONGEST_SEARCH) {
            if (side->first->start < turn->start)
                return;
            before = side->first;
        }
    if (before && before->start == turn->start && before->size >= data.size &&
        before->end + before->is_last >= turn->end)
        return;
    /* Of two copies, the one that a snapshot length has cut less goes first. */
    if (before && before->start == turn->start && before->size < data.size)
        before = before->before;
    struct kf_piece *piece = kf_must(malloc(sizeof *piece + data.size));
    *piece = (struct kf_piece){before,
                               before ? before->after : side->first,
                               turn->start,
                               turn->end - is_last,
                               turn->acknowledged,
                               is_last,
                               data.size};
    memcpy(piece->data, data.data, data.size);
    *(before ? &before->after : &side->first) = piece;
    *(piece->after ? &piece->after->before : &side->last) = piece;
    tcp->reader->held += sizeof *piece + data.size;
}

struct kf_turn kf_reassembly_add(struct kf_reassembly *tcp, int side,
                                 const struct kf_segment *segment)
{
    struct kf_turn turn = {side, segment->flags};
    /* Its numbers need not be the connection's. */
    if (segment->flags & KF_TCP_RST)
        return turn;
    turn.start = unwrap(&tcp->sides[side], segment->sequence) + !!(segment->flags & KF_TCP_SYN);
    turn.end =
        turn.start + (int64_t)(segment->data.size + segment->cut) + (segment->flags & KF_TCP_FIN);
    if (segment->flags & KF_TCP_ACK)
        turn.acknowledged = unwrap(&tcp->sides[!side], segment->acknowledged);
    if (turn.end > KF_MAX(turn.start, tcp->sides[side].next) && !tcp->sides[side].has_ended)
        insert(tcp, &turn, segment->data);
    return turn;
}

static void drop_first(struct kf_reassembly *tcp, struct kf_tcp_side *side)
{
    struct kf_piece *piece = side->first;
    side->first = piece->after;
    *(piece->after ? &piece->after->before : &side->last) = NULL;
    tcp->reader->held -= sizeof *piece + piece->size;
    free(piece);
}

static void give_hole(struct kf_reassembly *tcp, int index, int64_t end, int64_t since_ms)
{
    struct kf_tcp_side *side = &tcp->sides[index];
    struct kf_bytes hole = {NULL, (size_t)KF_MAX(end - side->next, 0)};
    side->next += (int64_t)hole.size;
    if (hole.size)
        tcp->reader->on_bytes(tcp->context, index, hole, since_ms);
}

static void give_piece(struct kf_reassembly *tcp, int index, int64_t at_ms)
{
    struct kf_tcp_side *side = &tcp->sides[index];
    const struct kf_piece *piece = side->first;
    size_t given = (size_t)(side->next - piece->start);
    if (given < piece->size) {
        side->next = piece->start + (int64_t)piece->size;
        tcp->reader->on_bytes(tcp->context, index,
                              (struct kf_bytes){piece->data + given, piece->size - given}, at_ms);
    }
    give_hole(tcp, index, piece->end, at_ms);
    side->whole_ms = at_ms;
    side->has_ended = piece->is_last;
    drop_first(tcp, side);
    if (side->has_ended)
        tcp->reader->on_end(tcp->context, index, false);
}

static bool has_piece(const struct kf_tcp_side *side)
{
    return !side->has_ended && side->first && side->first->start <= side->next &&
           side->next < side->due;
}

static bool has_hole(const struct kf_tcp_side *side)
{
    return !side->has_ended && !has_piece(side) && side->next < side->acknowledged;
}

/* Whether its next piece was sent after something of the other side's that is still to come. */
static bool must_wait(const struct kf_reassembly *tcp, int index)
{
    const struct kf_tcp_side *other = &tcp->sides[!index];
    return tcp->sides[index].first->acknowledged > other->next &&
           (has_piece(other) || has_hole(other));
}

static bool give_next(struct kf_reassembly *tcp, int64_t at_ms)
{
    for (int index = 0; index < 2; index++) {
        if (has_piece(&tcp->sides[index]) && !must_wait(tcp, index)) {
            give_piece(tcp, index, at_ms);
            return true;
        }
    }
    for (int index = 0; index < 2; index++) {
        const struct kf_tcp_side *side = &tcp->sides[index];
        if (has_hole(side)) {
            give_hole(tcp, index,
                      KF_MIN(side->acknowledged, side->first ? side->first->start : INT64_MAX),
                      side->whole_ms);
            return true;
        }
    }
    /* Each claims to have come after the other. */
    if (!has_piece(&tcp->sides[0]))
        return false;
    give_piece(tcp, 0, at_ms);
    return true;
}

static void give_all(struct kf_reassembly *tcp, int64_t at_ms)
{
    for (bool has_more = true; has_more;)
        has_more = give_next(tcp, at_ms);
}

static void reach(struct kf_tcp_side *side, int64_t start, int64_t end, int64_t at_ms)
{
    if (!side->has_begun) {
        side->next = side->first ? KF_MIN(side->first->start, start) : start;
        side->whole_ms = at_ms;
    }
    side->has_begun = true;
    side->due = KF_MAX(side->due, end);
}

void kf_reassembly_take_turn(struct kf_reassembly *tcp, const struct kf_turn *turn, int64_t at_ms)
{
    struct kf_tcp_side *side = &tcp->sides[turn->side];
    struct kf_tcp_side *other = &tcp->sides[!turn->side];
    if (turn->flags & KF_TCP_RST) {
        kf_reassembly_flush(tcp, at_ms);
        tcp->reader->on_end(tcp->context, turn->side, true);
        return;
    }
    bool was_whole = side->next >= side->due;
    reach(side, turn->start, turn->end, at_ms);
    if (turn->acknowledged) {
        reach(other, turn->acknowledged, turn->acknowledged, at_ms);
        other->acknowledged = KF_MAX(other->acknowledged, turn->acknowledged);
    }
    /* A capture of one direction has no acknowledgements. */
    if (!was_whole && at_ms - side->whole_ms > LONGEST_WAIT_MS)
        side->acknowledged = side->due;
    give_all(tcp, at_ms);
    if (side->next == side->due && turn->end == side->due)
        side->whole_ms = at_ms;
}

void kf_reassembly_flush(struct kf_reassembly *tcp, int64_t at_ms)
{
    for (int index = 0; index < 2; index++)
        tcp->sides[index].acknowledged = tcp->sides[index].due;
    give_all(tcp, at_ms);
}

void kf_reassembly_free(struct kf_reassembly *tcp)
{
    for (int index = 0; index < 2; index++) {
        tcp->sides[index].has_ended = true;
        while (tcp->sides[index].first)
            drop_first(tcp, &tcp->sides[index]);
    }
}
