#include "http/advertise.h"

#include <stdlib.h>

#include "base/text.h"

static bool read_listener(const struct kf_control *control, struct kf_exchange *exchange,
                          size_t *frontend)
{
    int64_t index = 0;
    int64_t count = (int64_t)control->setup.proxy->options->frontends.count;
    bool is_valid = kf_input_number(exchange, "listener", 0, count - 1, &index);
    *frontend = (size_t)index;
    return is_valid;
}

static void reply(const struct kf_broker_map *broker_map, struct kf_exchange *exchange,
                  size_t frontend)
{
    json_t *brokers = json_array();
    for (size_t i = 0; i < broker_map->brokers.count; i++) {
        const struct kf_broker *broker = broker_map->brokers.items[i];
        if (broker->routes[frontend].listener)
            json_array_append_new(
                brokers,
                json_pack("{s:I, s:i, s:i}", "id", (json_int_t)broker->id, "port",
                          kf_listener_port(broker->routes[frontend].listener), "advertised_port",
                          kf_broker_map_port(broker_map, frontend, (int32_t)broker->id)));
    }
    kf_reply(exchange, KF_HTTP_OK,
             json_pack("{s:s?, s:i, s:o}", "host", kf_broker_map_host(broker_map, frontend),
                       "bootstrap_port",
                       kf_listener_port(broker_map->bootstrap_routes[frontend].listener), "brokers",
                       brokers));
}

void kf_get_advertisement(struct kf_control *control, struct kf_exchange *exchange)
{
    size_t frontend;
    if (read_listener(control, exchange, &frontend))
        reply(&control->setup.proxy->broker_map, exchange, frontend);
}

/* A port of --ports that no broker has yet may get one later. */
static bool is_our_port(const struct kf_broker_map *broker_map, size_t frontend, int64_t port)
{
    bool is_ours =
        port == kf_listener_port(broker_map->bootstrap_routes[frontend].listener) ||
        (port >= broker_map->options->lowest_port && port <= broker_map->options->highest_port);
    for (size_t i = 0; i < broker_map->brokers.count; i++) {
        const struct kf_listener *listener =
            broker_map->brokers.items[i]->routes[frontend].listener;
        is_ours |= listener && kf_listener_port(listener) == port;
    }
    return is_ours;
}

static bool read_ports(const struct kf_broker_map *broker_map, struct kf_exchange *exchange,
                       size_t frontend, json_t *ports)
{
    json_t *given = json_object_get(exchange->input, "ports");
    const char *key;
    json_t *value;
    if (given && !json_is_object(given))
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "ports",
                         "ports must be an object, as in {\"19093\": 32771}");
    json_object_foreach (given, key, value) {
        int64_t own;
        int64_t told = json_integer_value(value);
        if (!kf_text_to_integer(key, 1, UINT16_MAX, &own) ||
            !is_our_port(broker_map, frontend, own))
            return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "ports",
                             "\"%s\" is not a port of this listener; GET /v1/advertise lists them",
                             key);
        if (json_is_string(value)
                ? !kf_text_to_integer(json_string_value(value), 1, UINT16_MAX, &told)
                : told < 1 || told > UINT16_MAX)
            return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "ports",
                             "the port for %s must be a number from 1 to 65535", key);
        char *plain = kf_format("%d", (int)own);
        json_object_set_new(ports, plain, json_integer(told));
        free(plain);
    }
    return true;
}

static bool read_host(struct kf_exchange *exchange, struct kf_address *address)
{
    const char *host = NULL;
    struct kf_error error = {"it is a host alone; ports go in ports"};
    if (!kf_input_text(exchange, "host", &host))
        return false;
    if (!host)
        return true;
    bool is_bare_ipv6 = *host != '[' && strchr(host, ':') != strrchr(host, ':');
    char *spelled = kf_format(is_bare_ipv6 ? "[%s]" : "%s", host);
    bool is_valid = kf_address_parse(spelled, address, &error) && address->port == KF_NO_PORT;
    free(spelled);
    return is_valid || kf_refuse(exchange, KF_HTTP_BAD_REQUEST, "host", "host: %s", error.message);
}

void kf_put_advertisement(struct kf_control *control, struct kf_exchange *exchange)
{
    struct kf_broker_map *broker_map = &control->setup.proxy->broker_map;
    if (control->faults->only_groups || control->faults->dry_run) {
        kf_reply_error(exchange, KF_HTTP_FORBIDDEN, NULL,
                       "this would redirect every client, which %s forbids; use --listen",
                       control->faults->dry_run ? "--dry-run" : "--only-group");
        return;
    }
    size_t frontend;
    struct kf_address address = {""};
    json_t *ports = json_object();
    if (!read_listener(control, exchange, &frontend) || !read_host(exchange, &address) ||
        !read_ports(broker_map, exchange, frontend, ports)) {
        json_decref(ports);
        return;
    }
    struct kf_advertisement *advertisement = &broker_map->advertisements[frontend];
    kf_replace(&advertisement->host, kf_nonempty(address.host));
    json_decref(advertisement->ports);
    advertisement->ports = ports;
    kf_bus_note(broker_map->bus,
                "clients are told another host or other ports from now on, until a reset");
    reply(broker_map, exchange, frontend);
}

void kf_advertisements_reset(struct kf_control *control)
{
    struct kf_broker_map *broker_map = &control->setup.proxy->broker_map;
    for (size_t i = 0; i < broker_map->options->frontends.count; i++) {
        struct kf_advertisement *advertisement = &broker_map->advertisements[i];
        if (advertisement->ports)
            kf_bus_note(broker_map->bus,
                        "clients are told the host and the ports of --listen again");
        free(advertisement->host);
        json_decref(advertisement->ports);
        *advertisement = (struct kf_advertisement){0};
    }
}
