#include "cli/net_options.h"

#include <stdlib.h>

#include "base/text.h"
#include "cli/option_values.h"

enum { MOST_LOCAL_BROKERS = 12 };

bool kf_read_local_cluster(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_count(value ? value : "1", 1, MOST_LOCAL_BROKERS, &options->local_brokers,
                         error);
}

/* Reads LEFT or LEFT=RIGHT. Without a right side, `right` gets an empty host. */
static bool read_address_pair(const char *value, struct kf_address *left, struct kf_address *right,
                              struct kf_error *error)
{
    char *copy = kf_strdup(value);
    char *rest = copy;
    *right = (struct kf_address){.port = KF_NO_PORT};
    bool valid = kf_address_parse(strsep(&rest, "="), left, error);
    char *bracketed =
        rest && *rest != '[' && strchr(rest, ':') != strrchr(rest, ':') && !strstr(rest, "://")
            ? kf_format("[%s]", rest)
            : NULL;
    valid = valid && (!rest || kf_address_parse(bracketed ? bracketed : rest, right, error));
    free(bracketed);
    free(copy);
    return valid;
}

bool kf_read_listen(struct kf_options *options, const char *value, struct kf_error *error)
{
    struct kf_frontend frontend;
    struct kf_address advertised;
    if (!read_address_pair(value, &frontend.listen, &advertised, error))
        return false;
    if (frontend.listen.port == KF_NO_PORT || advertised.port != KF_NO_PORT)
        return KF_FAIL(error,
                       "write HOST:PORT or HOST:PORT=ADVERTISED_HOST, as in 0.0.0.0:19092=kafault");
    memcpy(frontend.advertised, advertised.host, sizeof frontend.advertised);
    KF_PUSH(&options->net.frontends, frontend);
    return true;
}

bool kf_read_dial(struct kf_options *options, const char *value, struct kf_error *error)
{
    struct kf_address_override address_override;
    if (!read_address_pair(value, &address_override.advertised, &address_override.actual, error))
        return false;
    if (!address_override.actual.host[0])
        return KF_FAIL(error, "write ADVERTISED=ACTUAL, as in kafka:9092=127.0.0.1:29092");
    KF_PUSH(&options->net.address_overrides, address_override);
    return true;
}

bool kf_read_ports(struct kf_options *options, const char *value, struct kf_error *error)
{
    char *copy = kf_strdup(value);
    char *rest = copy;
    int64_t lowest;
    int64_t highest;
    bool valid = kf_text_to_integer(strsep(&rest, "-"), 1, UINT16_MAX, &lowest) &&
                 kf_text_to_integer(rest ? rest : copy, lowest, UINT16_MAX, &highest);
    free(copy);
    if (!valid)
        return KF_FAIL(error, "\"%s\" is not a range of ports like 19093-19099", value);
    options->net.lowest_port = (int)lowest;
    options->net.highest_port = (int)highest;
    return true;
}

bool kf_read_session_timeout(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_time(value, &options->net.session_timeout_ms, error);
}

bool kf_read_allow_from(struct kf_options *options, const char *value, struct kf_error *error)
{
    char *copy = kf_strdup(value);
    bool valid = true;
    for (char *rest = copy, *each; valid && (each = strsep(&rest, ","));) {
        struct kf_subnet subnet;
        valid = kf_subnet_parse(each, &subnet, error);
        if (valid)
            KF_PUSH(&options->net.allowed, subnet);
    }
    free(copy);
    return valid;
}

bool kf_read_max_frame(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_size(value, INT32_MAX, &options->net.largest_frame, error);
}

bool kf_read_max_held(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_size(value, INT64_C(1) << 50, &options->net.most_held, error);
}

bool kf_read_max_connections(struct kf_options *options, const char *value, struct kf_error *error)
{
    return kf_read_count(value, 1, INT32_MAX, &options->net.most_connections, error);
}

bool kf_read_handshake_timeout(struct kf_options *options, const char *value,
                               struct kf_error *error)
{
    return kf_read_time(value, &options->net.handshake_ms, error);
}

bool kf_read_capture_port(struct kf_options *options, const char *value, struct kf_error *error)
{
    char *list = kf_strdup(value);
    bool valid = true;
    for (char *rest = list, *each; valid && (each = strsep(&rest, ","));) {
        int64_t port = 0;
        valid = kf_read_count(kf_text_trim(each), 1, UINT16_MAX, &port, error);
        KF_PUSH(&options->capture_ports, port);
    }
    free(list);
    return valid;
}
