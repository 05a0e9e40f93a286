#include "net/clock.h"

#include <time.h>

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

int64_t kf_monotonic_ms(void)
{
    return read_us(CLOCK_MONOTONIC) / 1000;
}

void kf_timer_set_us(struct event *timer, int64_t from_now_us)
{
    int64_t wait = from_now_us > 0 ? from_now_us : 0;
    evtimer_add(timer,
                (&(struct timeval){(time_t)(wait / MILLION), (suseconds_t)(wait % MILLION)}));
}
