#include "runner/options.h"

#include <stdlib.h>

#include <event2/util.h>

#include "base/secrets.h"
#include "base/text.h"
#include "workload/spec.h"

enum { KAFKA_PORT = 9092 };

bool kf_options_add_bootstrap(struct kf_options *options, const char *list, struct kf_error *error)
{
    char *copy = kf_strdup(list);
    bool valid = true;
    for (char *rest = copy, *each; valid && (each = strsep(&rest, ","));) {
        struct kf_address address;
        if (each != copy && !*kf_text_trim(each))
            continue;
        valid = kf_address_parse(each, &address, error);
        if (valid && address.port == KF_NO_PORT)
            address.port = KAFKA_PORT;
        if (valid)
            KF_PUSH(&options->net.bootstrap, address);
    }
    free(copy);
    return valid;
}

void kf_options_draw_seed(struct kf_options *options)
{
    uint32_t bits;
    evutil_secure_rng_get_bytes(&bits, sizeof bits);
    if (options->seed < 0)
        options->seed = bits % 1000000;
}

static json_t *without_secrets(json_t *arguments)
{
    json_t *copy = json_object();
    const char *key;
    json_t *value;
    json_object_foreach (arguments, key, value) {
        char *text = kf_strdup(kf_name_is_secret(key) ? KF_HIDDEN : json_string_value(value));
        kf_secrets_hide(text);
        json_object_set_new(copy, key, json_string(text));
        free(text);
    }
    return copy;
}

json_t *kf_options_json(const struct kf_options *options)
{
    return kf_must(json_pack(
        "{s:s, s:I, s:I, s:I, s:b, s:o, s:o, s:o*, s:o*}", "command", options->command_name, "seed",
        (json_int_t)options->seed, "session_timeout_ms",
        (json_int_t)options->net.session_timeout_ms, "instances", (json_int_t)options->instances,
        "stop_after_script", options->stop_after_script, "arguments",
        without_secrets(options->arguments), "checks", kf_check_options_json(&options->checks),
        "workload", kf_spec_to_record(options->workload), "local_brokers",
        options->local_brokers ? json_integer(options->local_brokers) : NULL));
}

void kf_options_free(struct kf_options *options)
{
    for (size_t i = 0; i < options->rules.count; i++)
        kf_rule_free(&options->rules.items[i]);
    free(options->rules.items);
    free(options->operands.items);
    free(options->capture_ports.items);
    free(options->replay.recordings.items);
    free(options->net.bootstrap.items);
    free(options->net.frontends.items);
    free(options->net.address_overrides.items);
    free(options->net.allowed.items);
    for (size_t i = 0; i < options->control_urls.count; i++)
        free(options->control_urls.items[i]);
    free(options->control_urls.items);
    for (size_t i = 0; i < options->owned_values.count; i++)
        free(options->owned_values.items[i]);
    free(options->owned_values.items);
    json_decref(options->control.hosts);
    json_decref(options->workload);
    json_decref(options->login);
    json_decref(options->replay.brokers);
    json_decref(options->only_groups);
    json_decref(options->groups);
    kf_check_options_free(&options->checks);
    json_decref(options->arguments);
}

bool kf_options_start_cluster(struct kf_options *options, struct kf_local_cluster *cluster,
                              struct event_base *base, struct kf_error *error)
{
    if (!options->local_brokers || options->local_control)
        return true;
    char *addresses = kf_local_cluster_start(cluster, base, options->local_brokers, error);
    bool is_ready = addresses && kf_options_add_bootstrap(options, addresses, error);
    free(addresses);
    options->local_control = cluster->control_path;
    return is_ready;
}
