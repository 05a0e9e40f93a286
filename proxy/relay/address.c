#include "relay/address.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

static bool split(char *text, struct kf_address *address, struct kf_error *error)
{
    char *scheme_end = strstr(text, "://");
    char *host = scheme_end ? scheme_end + strlen("://") : text;
    char *port = strchr(host, ':');
    if (*host == '[') {
        char *close = strchr(++host, ']');
        if (!close || (close[1] && close[1] != ':'))
            return KF_FAIL(error, "its bracket is not closed before the port");
        port = close[1] ? close + 1 : NULL;
        *close = '\0';
    } else if (port && strchr(port + 1, ':')) {
        return KF_FAIL(error, "an IPv6 address goes in brackets, as in [::1]:9092");
    }
    int64_t number = KF_NO_PORT;
    if (port) {
        *port++ = '\0';
        if (!kf_text_to_integer(port, 0, UINT16_MAX, &number))
            return KF_FAIL(error, "its port must be a number up to %d", UINT16_MAX);
    }
    if (!*host || strlen(host) >= KF_HOST_SIZE || strpbrk(host, " \t,/"))
        return KF_FAIL(error, "write HOST:PORT, as in localhost:9092");
    *address = kf_address_of(host, (int)number);
    return true;
}

bool kf_address_parse(const char *text, struct kf_address *address, struct kf_error *error)
{
    char *copy = kf_strdup(text);
    bool valid = split(kf_text_trim(copy), address, error);
    free(copy);
    return valid || KF_FAIL(error, "\"%s\" is not an address: %s", text, error->message);
}

struct kf_address kf_address_of(const char *host, int port)
{
    struct kf_address address = {.port = port};
    snprintf(address.host, sizeof address.host, "%s", host);
    return address;
}

struct kf_address kf_address_from_socket(const struct sockaddr_storage *socket_address)
{
    struct kf_address address = {0};
    if (socket_address->ss_family == AF_INET) {
        const struct sockaddr_in *v4 = (const struct sockaddr_in *)socket_address;
        inet_ntop(AF_INET, &v4->sin_addr, address.host, sizeof address.host);
        address.port = ntohs(v4->sin_port);
        return address;
    }
    const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)socket_address;
    if (IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr))
        inet_ntop(AF_INET, &v6->sin6_addr.s6_addr[12], address.host, sizeof address.host);
    else
        inet_ntop(AF_INET6, &v6->sin6_addr, address.host, sizeof address.host);
    address.port = ntohs(v6->sin6_port);
    return address;
}

struct kf_address_text kf_address_show(const struct kf_address *address)
{
    struct kf_address_text shown;
    bool brackets = strchr(address->host, ':');
    snprintf(shown.text, sizeof shown.text, "%s%s%s:%d", brackets ? "[" : "", address->host,
             brackets ? "]" : "", address->port);
    return shown;
}

bool kf_address_equal(const struct kf_address *a, const struct kf_address *b)
{
    return a->port == b->port && strcasecmp(a->host, b->host) == 0;
}

bool kf_host_is_wildcard(const char *host)
{
    return strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::") == 0;
}

socklen_t kf_address_set_port(struct sockaddr_storage *address, int port)
{
    if (address->ss_family == AF_INET) {
        ((struct sockaddr_in *)address)->sin_port = htons((uint16_t)port);
        return sizeof(struct sockaddr_in);
    }
    ((struct sockaddr_in6 *)address)->sin6_port = htons((uint16_t)port);
    return sizeof(struct sockaddr_in6);
}

bool kf_host_is_ip_address(const char *host)
{
    struct in6_addr unused;
    return inet_pton(AF_INET, host, &unused) == 1 || inet_pton(AF_INET6, host, &unused) == 1;
}
