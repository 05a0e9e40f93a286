#include "capture/importer.h"

#include <inttypes.h>

#include "capture/clock.h"

void kf_importer_init(struct kf_importer *importer, FILE *scratch, kf_ports ports,
                      const char *recorder)
{
    struct kf_taps *taps = &importer->taps;
    *importer = (struct kf_importer){.connections = {taps}, {scratch, taps}, recorder};
    kf_taps_init(taps);
    taps->ports = ports;
    kf_bus_subscribe(&taps->bus, kf_draft_on_event, &importer->draft);
}

static void start(struct kf_importer *importer, int64_t at_ms)
{
    json_t *options = json_pack("{s:b}", "imported", true);
    kf_capture_clock_start(at_ms);
    kf_bus_emit(
        &importer->taps.bus,
        &(struct kf_event){KF_EVENT_START, .start = {importer->recorder, "kafault " PACKAGE_VERSION,
                                                     KF_UNKNOWN, options}});
    json_decref(options);
}

static bool is_wanted(const kf_ports *ports, const struct kf_segment *segment)
{
    for (size_t i = 0; i < ports->count; i++)
        if (segment->from.port == ports->items[i] || segment->to.port == ports->items[i])
            return true;
    return !ports->count;
}

void kf_importer_add(struct kf_importer *importer, const struct kf_packet *packet)
{
    struct kf_taps *taps = &importer->taps;
    struct kf_segment segment;
    if (!taps->counts.packets++)
        start(importer, packet->at_ms);
    kf_capture_coverage_on_packet(&taps->coverage, packet);
    if (!kf_segment_of(packet, &segment) || !is_wanted(&taps->ports, &segment))
        return;
    taps->counts.segments++;
    taps->counts.cut_segments += segment.cut > 0;
    kf_tcp_connections_add(&importer->connections, &segment, packet);
}

static bool explain_emptiness(const struct kf_taps *taps, struct kf_error *error)
{
    const struct kf_capture_counts *counts = &taps->counts;
    if (!counts->packets)
        return KF_FAIL(error, "the capture has no packets; check tcpdump's interface and filter");
    if (!counts->segments)
        return KF_FAIL(error, "the capture has no TCP%s; check %stcpdump's interface and filter",
                       taps->ports.count ? " on that port" : "",
                       taps->ports.count ? "--port, and " : "");
    if (counts->tls_port && !counts->requests)
        return KF_FAIL(error,
                       "the capture has TLS on port %" PRId64
                       ", which cannot be read, and no Kafka "
                       "in plaintext; capture where TLS has ended, or record with kafault proxy",
                       counts->tls_port);
    if (counts->cut_segments)
        return KF_FAIL(error,
                       "the capture has no whole Kafka call, and its snapshot length has cut "
                       "packets short; capture again with -s 0");
    return KF_FAIL(error,
                   "the capture has %s; capture both directions of the brokers' port, as "
                   "with: tcpdump -w FILE tcp port 9092",
                   counts->requests ? "Kafka requests and no response" : "no Kafka request");
}

bool kf_importer_end(struct kf_importer *importer, struct kf_error *error)
{
    struct kf_taps *taps = &importer->taps;
    kf_tcp_connections_flush(&importer->connections);
    kf_summaries_flush(&taps->summaries);
    kf_bus_emit(&taps->bus, &(struct kf_event){KF_EVENT_STOP});
    kf_tcp_connections_close(&importer->connections);
    kf_capture_coverage_end(&taps->coverage, kf_brokers_were_all_seen(&taps->brokers),
                            &taps->summaries.topic_table);
    return taps->counts.responses || explain_emptiness(taps, error);
}

void kf_importer_free(struct kf_importer *importer)
{
    kf_draft_free(&importer->draft);
    kf_taps_free(&importer->taps);
}
