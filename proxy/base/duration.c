#include "base/duration.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE };
static const double LONGEST_MS = 10 * 365 * 24 * (double)HOUR;

bool kf_duration_parse(const char *text, int64_t *ms, struct kf_error *error)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"ms", 1}, {"s", SECOND}, {"m", MINUTE}, {"h", HOUR}};

    const char *unit = text + strspn(text, "0123456789.");
    char *end;
    double number = strtod(text, &end);
    bool numeric = unit != text && end == unit;
    if (numeric && !*unit)
        return KF_FAIL(error, "the time \"%s\" needs a unit, as in %ss or %sms", text, text, text);
    for (size_t i = 0; numeric && i < KF_COUNT(units); i++) {
        if (strcmp(unit, units[i].name) != 0)
            continue;
        if (number * units[i].ms > LONGEST_MS)
            return KF_FAIL(error, "the time \"%s\" is more than ten years", text);
        *ms = (int64_t)(number * units[i].ms * 2 + 1) / 2;
        return true;
    }
    return KF_FAIL(error, "\"%s\" is not a time; write one like 250ms, 7s or 2m", text);
}

struct kf_duration_text kf_duration_show(int64_t ms)
{
    struct kf_duration_text shown;
    if (ms < SECOND)
        snprintf(shown.text, sizeof shown.text, "%" PRId64 "ms", ms);
    else if (ms < 2 * (int64_t)MINUTE)
        snprintf(shown.text, sizeof shown.text, "%.1fs", (double)ms / 1000);
    else
        snprintf(shown.text, sizeof shown.text, "%" PRId64 "m%02ds", ms / MINUTE,
                 (int)(ms % MINUTE / SECOND));
    return shown;
}

struct kf_duration_text kf_instant_show(int64_t unix_ms)
{
    struct kf_duration_text shown = {""};
    time_t seconds = (time_t)(unix_ms / SECOND);
    struct tm parts;
    size_t length = gmtime_r(&seconds, &parts)
                        ? strftime(shown.text, sizeof shown.text, "%Y-%m-%dT%H:%M:%S", &parts)
                        : 0;
    snprintf(shown.text + length, sizeof shown.text - length, ".%03dZ", (int)(unix_ms % SECOND));
    return shown;
}
