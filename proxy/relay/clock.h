/* Unix time that never jumps: the wall clock is read once, and the monotonic one from then on. */
#ifndef KF_RELAY_CLOCK_H
#define KF_RELAY_CLOCK_H

#include <event2/event.h>
#include <stdint.h>

int64_t kf_now_us(void);
int64_t kf_now_ms(void);
int64_t kf_monotonic_ms(void);
/* What the host says now, which differs once its clock has been set. */
int64_t kf_wall_ms(void);
/* A loop whose timers are not up to 5 ms late, as libevent's are by default. */
struct event_base *kf_precise_base(void);
/* libevent's clock is coarse, so a timer can fire a few milliseconds early: check when it does. */
void kf_timer_set_us(struct event *timer, int64_t from_now_us);

static inline void kf_timer_set(struct event *timer, int64_t from_now_ms)
{
    kf_timer_set_us(timer, from_now_ms * 1000);
}

#endif
