#include "relay/clock.h"

#include <time.h>

#include "base/memory.h"

enum { MILLION = 1000 * 1000 };

static int64_t read_us(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * MILLION + time.tv_nsec / 1000;
}

int64_t kf_now_us(void)
{
    static int64_t offset;
    if (!offset)
        offset = read_us(CLOCK_REALTIME) - read_us(CLOCK_MONOTONIC);
    return read_us(CLOCK_MONOTONIC) + offset;
}

int64_t kf_now_ms(void)
{
    return kf_now_us() / 1000;
}

int64_t kf_wall_ms(void)
{
    return read_us(CLOCK_REALTIME) / 1000;
}

int64_t kf_monotonic_ms(void)
{
    return read_us(CLOCK_MONOTONIC) / 1000;
}

struct event_base *kf_precise_base(void)
{
    struct event_config *config = kf_must(event_config_new());
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    struct event_base *base = kf_must(event_base_new_with_config(config));
    event_config_free(config);
    return base;
}

void kf_timer_set_us(struct event *timer, int64_t from_now_us)
{
    int64_t wait = from_now_us > 0 ? from_now_us : 0;
    evtimer_add(timer,
                (&(struct timeval){(time_t)(wait / MILLION), (suseconds_t)(wait % MILLION)}));
}
