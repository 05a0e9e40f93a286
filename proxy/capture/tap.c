#include "capture/tap.h"

#include <stdlib.h>

#include "capture/clock.h"

enum {
    /* TCP repeats a SYN after a second. Sooner than this, it is the capture that has it twice. */
    SYN_REPEAT_MS = 500,
    FIRST_USUAL_PORT = 9091,
    LAST_USUAL_PORT = 9099,
};

static void emit_connect(struct kf_tap *tap, int64_t connection, int client_side)
{
    struct kf_taps *taps = tap->taps;
    tap->address = kf_tcp_end_address(&tap->ends[client_side]);
    taps->connecting = tap->server;
    kf_bus_emit(&taps->bus,
                &(struct kf_event){
                    KF_EVENT_CONNECT, .connection = connection,
                    .connect = {tap->address.text, tap->ends[client_side].port, KF_UNKNOWN}});
}

static void emit_close(const struct kf_tap *tap, enum kf_event_type type, int64_t connection,
                       const char *reason)
{
    kf_bus_emit(&tap->taps->bus, &(struct kf_event){type, .connection = connection,
                                                    .close = {reason, NULL, KF_UNKNOWN}});
}

static void on_open(struct kf_stream *stream)
{
    struct kf_tap *tap = stream->context;
    struct kf_taps *taps = tap->taps;
    tap->server = kf_brokers_add_server(&taps->brokers, &tap->ends[!stream->client_side]);
    taps->coverage.files.items[tap->file].has_earlier_connections |= !tap->dialled_ms;
    stream->decoder = (struct kf_decoder){&taps->summaries, ++taps->counts.connections,
                                          tap->address.text, KF_UNKNOWN, KF_UNKNOWN};
    struct kf_fetch_session *session = &stream->decoder.summary.session;
    session->may_lack_fetches = session->may_lack_entries = !tap->dialled_ms;
    emit_connect(tap, stream->decoder.connection, stream->client_side);
}

static void on_request(struct kf_stream *stream, const struct kf_call *call)
{
    struct kf_tap *tap = stream->context;
    struct kf_taps *taps = tap->taps;
    bool is_new_consumer =
        stream->decoder.consumes && !tap->losses.coordinates && !tap->losses.fetches;
    taps->counts.requests++;
    kf_losses_on_request(&tap->losses, call, &taps->summaries.topic_table);
    if (!is_new_consumer)
        return;
    taps->brokers.servers_with_consumers += !tap->server->has_consumers;
    tap->server->has_consumers = true;
    kf_capture_coverage_on_consumer(&taps->coverage, tap->address.text, tap->file, tap->server);
}

static void on_response(struct kf_stream *stream, const struct kf_call *call)
{
    const struct kf_tap *tap = stream->context;
    struct kf_taps *taps = tap->taps;
    taps->counts.responses++;
    kf_brokers_learn(&taps->brokers, tap->server, call, &taps->summaries.topic_table, &taps->bus);
    if (kf_api_is(call->api, KF_COORDINATES) && !taps->coverage.redirected_ms &&
        kf_message_error(call->messages[KF_ANSWERED]) == KF_ERR_NOT_COORDINATOR)
        taps->coverage.redirected_ms = kf_capture_now_ms();
}

static void on_loss(struct kf_stream *stream, const struct kf_call *call, bool is_response,
                    int64_t since_ms)
{
    struct kf_tap *tap = stream->context;
    kf_losses_add(&tap->losses, call, is_response, since_ms, kf_capture_now_ms());
}

/* The client's side, of one that showed no request, if the other is known to be a broker; or -1. */
static int presumed_client_side(const struct kf_tap *tap)
{
    for (int side = 0; side < 2; side++)
        if (kf_brokers_server(&tap->taps->brokers, &tap->ends[!side]))
            return side;
    return -1;
}

static void close_tap(struct kf_tap *tap, const char *reason)
{
    struct kf_stream *stream = &tap->stream;
    struct kf_taps *taps = tap->taps;
    char *client_id = kf_strdup(stream->decoder.client_id);
    tap->has_ended = true;
    kf_stream_close(stream);
    if (stream->is_open)
        emit_close(tap, KF_EVENT_CLOSE, stream->decoder.connection, reason);
    int side = stream->is_open ? stream->client_side : presumed_client_side(tap);
    if (side >= 0 && !stream->is_replication)
        taps->counts.incomplete_connections += kf_losses_tell(
            &tap->losses, &taps->coverage, kf_tcp_end_address(&tap->ends[side]).text, client_id);
    kf_losses_free(&tap->losses);
    free(client_id);
}

static bool is_tls_record(struct kf_bytes bytes)
{
    enum { CHANGE_CIPHER_SPEC = 20, APPLICATION_DATA = 23, MAJOR = 3, LAST_MINOR = 4 };
    return bytes.data && bytes.size >= 3 && bytes.data[0] >= CHANGE_CIPHER_SPEC &&
           bytes.data[0] <= APPLICATION_DATA && bytes.data[1] == MAJOR &&
           bytes.data[2] <= LAST_MINOR;
}

static void note_tls(struct kf_tap *tap)
{
    struct kf_capture_counts *counts = &tap->taps->counts;
    int port = tap->dialled_ms ? tap->ends[!tap->dialling_side].port
                               : KF_MIN(tap->ends[0].port, tap->ends[1].port);
    bool is_kafkas =
        tap->taps->ports.count || (port >= FIRST_USUAL_PORT && port <= LAST_USUAL_PORT);
    tap->is_tls = true;
    counts->tls_connections += is_kafkas;
    if (is_kafkas || !counts->tls_port)
        counts->tls_port = port;
}

static void on_bytes(void *context, int side, struct kf_bytes bytes, int64_t at_ms)
{
    struct kf_tap *tap = context;
    if (tap->has_ended)
        return;
    if (!tap->stream.is_open && !tap->is_tls && is_tls_record(bytes))
        note_tls(tap);
    if (!bytes.data && bytes.size == 1)
        tap->quiet_end_side = side + 1;
    else if (tap->quiet_end_side == side + 1)
        tap->quiet_end_side = 0;
    kf_stream_feed(&tap->stream, side, bytes, at_ms);
}

/* Only an address that has answered as a broker is known to be one. */
static void tell_unreachable(struct kf_tap *tap)
{
    struct kf_taps *taps = tap->taps;
    tap->server = kf_brokers_server(&taps->brokers, &tap->ends[!tap->dialling_side]);
    if (!tap->server)
        return;
    emit_connect(tap, ++taps->counts.connections, tap->dialling_side);
    emit_close(tap, KF_EVENT_CLOSE, taps->counts.connections, "broker-unreachable");
}

static void on_end(void *context, int side, bool is_reset)
{
    struct kf_tap *tap = context;
    struct kf_stream *stream = &tap->stream;
    if (tap->has_ended)
        return;
    if (tap->dialled_ms && !tap->was_accepted && side != tap->dialling_side)
        tell_unreachable(tap);
    if (stream->is_open && side == stream->client_side && !is_reset && stream->decoder.first_sent &&
        !tap->quiet_end_side) {
        stream->has_hung_up = true;
        emit_close(tap, KF_EVENT_HANGUP, stream->decoder.connection, "client-closed");
        return;
    }
    int first = tap->quiet_end_side ? tap->quiet_end_side - 1 : side;
    close_tap(tap, stream->has_hung_up || first == stream->client_side ? "client-closed"
                                                                       : "broker-closed");
}

void kf_taps_init(struct kf_taps *taps)
{
    *taps = (struct kf_taps){{kf_capture_now_ms},
                             {&taps->bus},
                             {on_open, on_request, on_response, on_loss},
                             {on_bytes, on_end}};
}

void kf_taps_free(struct kf_taps *taps)
{
    kf_summaries_free(&taps->summaries);
    kf_brokers_free(&taps->brokers);
    kf_capture_coverage_free(&taps->coverage);
    kf_bus_free(&taps->bus);
}

void kf_tap_on_turn(struct kf_tap *tap, const struct kf_turn *turn, size_t file)
{
    int64_t now_ms = kf_capture_now_ms();
    if (tap->stream.owner && file != tap->file)
        kf_capture_coverage_on_change_of_file(&tap->taps->coverage, tap->file, file);
    tap->file = file;
    tap->stream.owner = &tap->taps->streams;
    tap->stream.context = tap;
    if ((turn->flags & (KF_TCP_SYN | KF_TCP_ACK)) != KF_TCP_SYN) {
        tap->was_accepted |= !(turn->flags & KF_TCP_RST);
    } else if (!tap->was_accepted && !tap->has_ended && now_ms - tap->dialled_ms > SYN_REPEAT_MS) {
        tap->dialling_side = turn->side;
        if (tap->dialled_ms)
            tell_unreachable(tap);
        tap->dialled_ms = now_ms;
    }
}

void kf_tap_end(struct kf_tap *tap, int64_t lost_since_ms)
{
    if (tap->has_ended || !tap->stream.owner)
        return;
    if (!lost_since_ms)
        lost_since_ms = kf_capture_coverage_early_end_ms(&tap->taps->coverage, tap->file);
    if (lost_since_ms && tap->stream.is_open && !tap->stream.has_hung_up)
        kf_losses_add(&tap->losses, NULL, false, lost_since_ms, kf_capture_now_ms());
    close_tap(tap, tap->stream.has_hung_up ? "client-closed" : "shutdown");
}
