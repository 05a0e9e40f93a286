/* Pieces of a connection's bytes, through the decoder and into the model and the checks. */
#include "fuzz.h"

#include "check/analysis.h"
#include "decode/stream.h"

static int64_t clock_ms;

static int64_t now_ms(void)
{
    return clock_ms;
}

/* Each piece has two bytes before it: twice its size, plus 1 if it is the broker's. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct kf_analysis analysis = {0};
    struct kf_event_bus bus = {now_ms};
    struct kf_activity_summaries shared = {&bus};
    struct kf_stream_owner owner = {0};
    struct kf_stream stream = {{&shared, 1, "127.0.0.1", 1}, &owner};
    clock_ms = 1000000;
    kf_bus_subscribe(&bus, kf_analysis_on_event, &analysis);
    kf_bus_emit(&bus, &(struct kf_event){KF_EVENT_START});
    kf_bus_emit(&bus, &(struct kf_event){KF_EVENT_CONNECT, .connection = 1});

    for (; size >= 2; clock_ms += 700) {
        struct kf_bytes piece = {data + 2, KF_MIN((size_t)(data[0] << 7 | data[1] >> 1), size - 2)};
        kf_stream_feed(&stream, data[1] & 1, piece, clock_ms);
        kf_summaries_flush(&shared);
        data += 2 + piece.size;
        size -= 2 + piece.size;
    }
    kf_stream_close(&stream);
    kf_analysis_end(&analysis);
    kf_summaries_free(&shared);
    kf_analysis_free(&analysis);
    kf_bus_free(&bus);
    return 0;
}
