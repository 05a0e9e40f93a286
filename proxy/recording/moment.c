#include "recording/moment.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const int64_t SECOND = 1000;
static const int64_t DAY = INT64_C(24) * 60 * 60 * 1000;

/* Reports write 2m01s, and that can be given back. */
static bool parse_since_start(const char *text, int64_t *ms, struct kf_error *error)
{
    size_t digits = strspn(text, "0123456789");
    if (!digits || text[digits] != 'm' || !isdigit((unsigned char)text[digits + 1]))
        return kf_duration_parse(text, ms, error);
    char *minutes = kf_format("%.*sm", (int)digits, text);
    int64_t rest_ms = 0;
    bool is_valid = kf_duration_parse(minutes, ms, error) &&
                    kf_duration_parse(text + digits + 1, &rest_ms, error);
    *ms += rest_ms;
    free(minutes);
    return is_valid;
}

/* Returns what follows it, or NULL. */
static const char *parse_time_of_day(const char *text, int64_t *ms)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%H:%M", &parts);
    bool has_seconds = rest && *rest == ':';
    if (has_seconds)
        rest = strptime(rest, ":%S", &parts);
    *ms = (parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec) * SECOND;
    if (!rest || !has_seconds || (*rest != '.' && *rest != ','))
        return rest;
    for (int64_t unit = 100; isdigit((unsigned char)*++rest); unit /= 10)
        *ms += (*rest - '0') * unit;
    return rest;
}

static bool parse_zone(const char *text, struct kf_moment *moment)
{
    text += strspn(text, " ");
    moment->has_zone = *text;
    if (!*text || strcmp(text, "Z") == 0 || strcmp(text, "UTC") == 0)
        return true;
    struct tm parts = {0};
    const char *rest = *text == '+' || *text == '-'
                           ? strptime(text + 1, strchr(text, ':') ? "%H:%M" : "%H%M", &parts)
                           : NULL;
    moment->offset_ms = (parts.tm_hour * 60 + parts.tm_min) * SECOND * (*text == '-' ? -60 : 60);
    return rest && !*rest;
}

static bool parse_clock(const char *text, struct kf_moment *moment)
{
    struct tm date = {0};
    const char *rest = strptime(text, "%Y-%m-%d", &date);
    int day = date.tm_mday;
    int64_t midnight_ms = rest ? timegm(&date) * SECOND : 0;
    moment->kind = rest ? KF_MOMENT_DATED : KF_MOMENT_OF_DAY;
    /* timegm takes 30 February for a day in March. */
    if (rest && (date.tm_mday != day || midnight_ms <= 0 || (*rest != 'T' && *rest != ' ')))
        return false;
    rest = parse_time_of_day(rest ? rest + 1 : text, &moment->ms);
    moment->ms += midnight_ms;
    return rest && parse_zone(rest, moment);
}

bool kf_moment_parse(const char *text, struct kf_moment *moment, struct kf_error *error)
{
    *moment = (struct kf_moment){KF_MOMENT_SINCE_START};
    if (isdigit((unsigned char)*text) && !strpbrk(text, ":-"))
        return parse_since_start(text, &moment->ms, error);
    return parse_clock(text, moment) ||
           KF_FAIL(error,
                   "\"%s\" is neither a time since the recording's start, such as 90s, nor a clock "
                   "time, such as 14:05:30 or 2026-03-01T14:05:00Z",
                   text);
}

static struct tm local_parts(int64_t unix_ms)
{
    struct tm parts = {0};
    tzset();
    localtime_r(&(time_t){unix_ms / SECOND}, &parts);
    return parts;
}

static int64_t offset_at(struct kf_moment moment, int64_t unix_ms)
{
    return moment.has_zone ? moment.offset_ms : local_parts(unix_ms).tm_gmtoff * SECOND;
}

int64_t kf_moment_place(struct kf_moment moment, int64_t start_ms, int64_t otherwise)
{
    if (moment.kind == KF_MOMENT_NONE)
        return otherwise;
    if (moment.kind == KF_MOMENT_SINCE_START)
        return start_ms + moment.ms;
    int64_t offset_ms = offset_at(moment, start_ms);
    if (moment.kind == KF_MOMENT_OF_DAY)
        moment.ms += (start_ms + offset_ms - moment.ms + DAY / 2) / DAY * DAY;
    /* Summer time may have begun or ended since the start. */
    return moment.ms - offset_at(moment, moment.ms - offset_ms);
}

struct kf_duration_text kf_clock_show(int64_t unix_ms)
{
    struct kf_duration_text shown = {""};
    struct tm parts = local_parts(unix_ms);
    size_t length = strftime(shown.text, sizeof shown.text, "%H:%M:%S", &parts);
    snprintf(shown.text + length, sizeof shown.text - length, ".%03d", (int)(unix_ms % SECOND));
    return shown;
}

struct kf_duration_text kf_date_show(int64_t unix_ms)
{
    struct kf_duration_text shown = {""};
    struct tm parts = local_parts(unix_ms);
    if (!strftime(shown.text, sizeof shown.text, "%Y-%m-%d %H:%M:%S %Z", &parts))
        return kf_instant_show(unix_ms);
    return shown;
}
