#include "cli/workload_options.h"

#include <string.h>

/* A flag has no value. */
static bool add(struct kf_options *options, const char *key, const char *value,
                struct kf_error *error)
{
    json_t *json = value ? json_string(value) : json_true();
    if (!json)
        return KF_FAIL(error, "\"%s\" is not UTF-8", value);
    options->workload = options->workload ? options->workload : json_object();
    json_t *earlier = json_object_get(options->workload, key);
    if (strcmp(key, "topic") == 0 || strcmp(key, "sink") == 0 || strcmp(key, "dead_letter") == 0)
        return (earlier ? json_array_append_new(earlier, json)
                        : json_object_set_new(options->workload, key, json_pack("[o]", json))) == 0;
    json_object_set_new(options->workload, key, json);
    return !earlier || (strcmp(key, "feed") != 0 && strcmp(key, "source") != 0) ||
           KF_FAIL(error, "a run follows the records of one topic");
}

#define DEFINE_READER(key)                                                                    \
    bool kf_read_##key(struct kf_options *options, const char *value, struct kf_error *error) \
    {                                                                                         \
        return add(options, #key, value, error);                                              \
    }
KF_WORKLOAD_OPTIONS(DEFINE_READER)
