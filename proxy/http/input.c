#include "http/input.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/duration.h"
#include "base/nearest.h"
#include "base/text.h"
#include "relay/clock.h"

enum { LONGEST_WAIT_MS = 10 * 60 * 1000, MOST_TEXTS = 256 };

bool kf_input_has_only(struct kf_exchange *exchange, const char *keys)
{
    KF_VEC(const char *) names = {0};
    char *copy = kf_strdup(keys);
    for (char *rest = copy, *name; *keys && (name = strsep(&rest, " "));)
        KF_PUSH(&names, name);
    const char *key;
    json_t *value;
    struct kf_error error = {"this request takes no fields"};
    json_object_foreach (exchange->input, key, value) {
        if (!names.count || kf_choose(key, names.items, names.count, "field", &error) < 0) {
            kf_reply_error(exchange, KF_HTTP_BAD_REQUEST, key, "%s", error.message);
            break;
        }
    }
    free(names.items);
    free(copy);
    return exchange->request;
}

bool kf_input_needs(struct kf_exchange *exchange, const char *key)
{
    return json_object_get(exchange->input, key) ||
           kf_refuse(exchange, KF_HTTP_BAD_REQUEST, key, "%s is missing", key);
}

bool kf_input_text(struct kf_exchange *exchange, const char *key, const char **text)
{
    const json_t *value = json_object_get(exchange->input, key);
    if (value && !kf_nonempty(json_string_value(value)))
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, key, "%s must be text, and not empty", key);
    if (value)
        *text = json_string_value(value);
    return true;
}

bool kf_input_number(struct kf_exchange *exchange, const char *key, int64_t least, int64_t most,
                     int64_t *number)
{
    const json_t *value = json_object_get(exchange->input, key);
    if (!value)
        return true;
    int64_t given = json_integer_value(value);
    bool is_valid = json_is_string(value)
                        ? kf_text_to_integer(json_string_value(value), least, most, &given)
                        : json_is_integer(value) && given >= least && given <= most;
    if (!is_valid)
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, key,
                         "%s must be a whole number from %" PRId64 " to %" PRId64, key, least,
                         most);
    *number = given;
    return true;
}

bool kf_input_time(struct kf_exchange *exchange, const char *key, int64_t *ms)
{
    const json_t *value = json_object_get(exchange->input, key);
    struct kf_error error = {"a time is text with a unit, as in \"250ms\" or \"7s\""};
    return !value ||
           (json_is_string(value) && kf_duration_parse(json_string_value(value), ms, &error)) ||
           kf_refuse(exchange, KF_HTTP_BAD_REQUEST, key, "%s: %s", key, error.message);
}

bool kf_input_flag(struct kf_exchange *exchange, const char *key, bool *flag)
{
    const json_t *value = json_object_get(exchange->input, key);
    const char *text = json_string_value(value);
    if (value && !json_is_boolean(value) && !kf_text_equal(text, "true") &&
        !kf_text_equal(text, "false"))
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, key, "%s must be true or false", key);
    if (value)
        *flag = json_is_true(value) || kf_text_equal(text, "true");
    return true;
}

bool kf_input_texts(struct kf_exchange *exchange, const char *key, json_t **texts)
{
    json_t *value = json_object_get(exchange->input, key);
    if (!value)
        return true;
    json_t *list = json_is_array(value) ? json_incref(value) : json_pack("[O]", value);
    bool is_valid = json_array_size(list) > 0 && json_array_size(list) <= MOST_TEXTS;
    for (size_t i = 0; i < json_array_size(list); i++)
        is_valid &= kf_nonempty(json_string_value(json_array_get(list, i))) != NULL;
    if (is_valid) {
        *texts = list;
        return true;
    }
    json_decref(list);
    return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, key, "%s must be a list of 1 to %d names", key,
                     MOST_TEXTS);
}

bool kf_input_within(struct kf_exchange *exchange, int64_t default_ms)
{
    int64_t within_ms = default_ms;
    if (!kf_input_time(exchange, "within", &within_ms))
        return false;
    exchange->wait_until_ms = exchange->began_ms + within_ms;
    return within_ms <= LONGEST_WAIT_MS ||
           kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "within",
                     "within is 10m at the most; ask again to wait longer");
}

bool kf_exchange_may_wait(const struct kf_exchange *exchange)
{
    return kf_now_ms() < exchange->wait_until_ms;
}
