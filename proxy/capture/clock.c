#include "capture/clock.h"

/* Every timeout of a group has run out after the second, so a longer silence needs no ticks. */
enum { TICK_MS = 500, LONGEST_TICKING_MS = 10 * 60 * 1000 };

static int64_t now_ms, tick_ms;

int64_t kf_capture_now_ms(void)
{
    return now_ms;
}

void kf_capture_clock_start(int64_t at_ms)
{
    now_ms = at_ms;
    tick_ms = at_ms + TICK_MS;
}

void kf_capture_clock_advance(struct kf_activity_summaries *summaries, int64_t at_ms)
{
    int64_t last_tick_ms = now_ms + LONGEST_TICKING_MS;
    while (tick_ms <= at_ms) {
        now_ms = tick_ms > last_tick_ms ? at_ms : tick_ms;
        tick_ms = now_ms + TICK_MS;
        kf_summaries_flush(summaries);
    }
    now_ms = KF_MAX(now_ms, at_ms);
}
