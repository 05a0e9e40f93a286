#include "cli/option_values.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/duration.h"
#include "base/text.h"

bool kf_read_count(const char *value, int64_t least, int64_t most, int64_t *count,
                   struct kf_error *error)
{
    return kf_text_to_integer(value, least, most, count) ||
           KF_FAIL(error, "\"%s\" is not a whole number from %" PRId64 " to %" PRId64, value, least,
                   most);
}

bool kf_read_time(const char *value, int64_t *ms, struct kf_error *error)
{
    return kf_duration_parse(value, ms, error) &&
           (*ms > 0 || KF_FAIL(error, "it must be more than 0"));
}

bool kf_read_size(const char *value, int64_t most, int64_t *bytes, struct kf_error *error)
{
    static const char *const units[][3] = {
        {"", "B", "B"}, {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
    char *unit;
    long long number = strtoll(value, &unit, 10);
    for (size_t power = 0; power < KF_COUNT(units); power++) {
        for (size_t i = 0; i < KF_COUNT(units[0]); i++) {
            if (strcasecmp(unit, units[power][i]) == 0 && number > 0 &&
                number <= most >> 10 * power) {
                *bytes = number << 10 * power;
                return true;
            }
        }
    }
    return KF_FAIL(error, "\"%s\" is not a size like 128MiB, of at most %" PRId64 " bytes", value,
                   most);
}

bool kf_add_text(json_t **list, const char *text, struct kf_error *error)
{
    if (!*list)
        *list = json_array();
    return (*text && json_array_append_new(*list, json_string(text)) == 0) ||
           KF_FAIL(error, "\"%s\" is empty, or is not UTF-8", text);
}
