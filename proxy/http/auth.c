#include "http/auth.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/bufferevent.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/secrets.h"
#include "base/text.h"
#include "process/peer_process.h"
#include "relay/subnet.h"

enum { LONGEST_TOKEN = 1024 };

static bool take_token(const char *text, const char *source, char **token, struct kf_error *error)
{
    char *copy = kf_strdup(text + kf_text_byte_order_mark(text, strlen(text)));
    const char *trimmed = kf_text_trim(copy);
    bool is_sound = *trimmed && strlen(trimmed) <= LONGEST_TOKEN;
    for (const char *at = trimmed; *at; at++)
        is_sound &= *at > ' ' && *at <= '~';
    *token = is_sound ? kf_strdup(trimmed) : NULL;
    kf_secrets_add(trimmed);
    free(copy);
    return is_sound ||
           KF_FAIL(error, "%s must hold a token of 1 to %d printable ASCII characters, no spaces",
                   source, LONGEST_TOKEN);
}

bool kf_token_read(const char *file, char **token, struct kf_error *error)
{
    const char *inherited = kf_nonempty(getenv(KF_TOKEN_VARIABLE));
    *token = NULL;
    if (!file)
        return !inherited || take_token(inherited, KF_TOKEN_VARIABLE, token, error);
    char text[2 * LONGEST_TOKEN] = "";
    FILE *stream = fopen(file, "re");
    size_t size = stream ? fread(text, 1, sizeof text - 1, stream) : 0;
    bool was_read = stream && !ferror(stream);
    if (!was_read)
        kf_error_set(error, "cannot read the token file %s: %s", file, strerror(errno));
    if (stream)
        fclose(stream);
    return was_read && take_token(strlen(text) == size ? text : "", file, token, error);
}

bool kf_auth_check(const struct kf_control_options *options, const char *token,
                   struct kf_error *error)
{
    if (token && options->no_auth)
        return KF_FAIL(error, "--control-no-auth and a token (%s) exclude each other",
                       options->token_file ? "--control-token-file" : KF_TOKEN_VARIABLE);
    return token || options->no_auth || kf_host_is_loopback(options->address.host) ||
           KF_FAIL(error,
                   "--control %s would let anyone who connects arm faults; give a token with "
                   "--control-token-file or " KF_TOKEN_VARIABLE
                   ", or on a private network pass --control-no-auth",
                   kf_address_show(&options->address).text);
}

/* Container networks and clusters have such names, and no one can register one in public. */
static bool is_private_name(const char *host)
{
    static const char *const endings[] = {".svc", ".local", ".internal", ".localhost"};
    const char *ending = strrchr(host, '.');
    for (size_t i = 0; ending && i < KF_COUNT(endings); i++)
        if (strcasecmp(ending, endings[i]) == 0)
            return true;
    return !ending;
}

/* A page can point a name of its own at this port, but it cannot pass for an address. */
static bool is_our_host(const struct kf_control_options *options, const char *header)
{
    struct kf_address address;
    struct kf_error unused;
    struct in6_addr number;
    if (strstr(header, "://") || !kf_address_parse(header, &address, &unused))
        return false;
    const char *host = address.host;
    if (inet_pton(AF_INET, host, &number) == 1 || inet_pton(AF_INET6, host, &number) == 1 ||
        strcasecmp(host, "localhost") == 0 || (options->no_auth && is_private_name(host)) ||
        strcasecmp(host, options->address.host) == 0)
        return true;
    for (size_t i = 0; i < json_array_size(options->hosts); i++)
        if (strcasecmp(host, json_string_value(json_array_get(options->hosts, i))) == 0)
            return true;
    return false;
}

static bool is_own_origin(const char *origin, const char *host)
{
    const char *authority = strstr(origin, "://");
    return authority && host && strcasecmp(authority + strlen("://"), host) == 0;
}

bool kf_auth_allows_source(const struct kf_control_options *options, const char *token,
                           struct kf_exchange *exchange)
{
    const char *host = kf_exchange_header(exchange, "Host");
    const char *origin = kf_exchange_header(exchange, "Origin");
    const char *site = kf_exchange_header(exchange, "Sec-Fetch-Site");
    /* A page that has pointed a name of its own here still lacks the token. */
    if (host && !token && !is_our_host(options, host))
        return kf_refuse(exchange, KF_HTTP_FORBIDDEN, "Host",
                         "the control port does not go by the name in \"%s\"; allow it with "
                         "--control-allow-host",
                         host);
    bool follows_link = kf_text_equal(kf_exchange_header(exchange, "Sec-Fetch-Dest"), "document") &&
                        kf_text_equal(exchange->method, "GET");
    bool is_foreign = kf_text_equal(site, "cross-site") || kf_text_equal(site, "same-site");
    if ((origin && !is_own_origin(origin, host)) || (is_foreign && !follows_link))
        return kf_refuse(exchange, KF_HTTP_FORBIDDEN, "Origin",
                         "a web page from elsewhere may not use the control port");
    return true;
}

/* Digests have one length, so the time taken tells nothing of the token. */
static bool is_token(const char *token, const char *offered)
{
    unsigned char digests[2][SHA256_DIGEST_LENGTH] = {{0}};
    SHA256((const unsigned char *)token, strlen(token), digests[0]);
    SHA256((const unsigned char *)offered, strlen(offered), digests[1]);
    return CRYPTO_memcmp(digests[0], digests[1], sizeof digests[0]) == 0;
}

/* Browsers and Toxiproxy's clients can send the token only as a password. */
static bool has_token_as_password(const char *token, const char *base64)
{
    size_t length = strlen(base64);
    char *decoded = kf_alloc(length + 1);
    int size =
        EVP_DecodeBlock((unsigned char *)decoded, (const unsigned char *)base64, (int)length);
    const char *colon = size > 0 ? strchr(decoded, ':') : NULL;
    bool has = colon && is_token(token, colon + 1);
    free(decoded);
    return has;
}

static const char *after_scheme(const char *header, const char *scheme)
{
    size_t length = strlen(scheme);
    return header && strncasecmp(header, scheme, length) == 0
               ? header + length + strspn(header + length, " ")
               : NULL;
}

bool kf_auth_allows_bearer(const char *token, struct kf_exchange *exchange)
{
    const char *header = kf_exchange_header(exchange, "Authorization");
    const char *bearer = after_scheme(header, "Bearer ");
    const char *basic = after_scheme(header, "Basic ");
    if (!token || (bearer && is_token(token, bearer)) ||
        (basic && has_token_as_password(token, basic)))
        return true;
    kf_exchange_add_header(exchange, "WWW-Authenticate", "Bearer realm=\"kafault\"");
    kf_exchange_add_header(exchange, "WWW-Authenticate", "Basic realm=\"kafault\"");
    return kf_refuse(exchange, KF_HTTP_UNAUTHORIZED, "Authorization",
                     header
                         ? "that is not the control port's token"
                         : "the control port demands its token: Authorization: Bearer TOKEN; in a "
                           "browser, give it as the password, with any user name");
}

static int socket_of(const struct kf_exchange *exchange)
{
    return bufferevent_getfd(
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(exchange->request)));
}

bool kf_auth_allows_address(const kf_subnets *allowed, struct kf_exchange *exchange)
{
    struct sockaddr_storage peer = {.ss_family = AF_INET};
    getpeername(socket_of(exchange), (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    struct kf_address address = kf_address_from_socket(&peer);
    return kf_subnets_allow(allowed, address.host) ||
           kf_refuse(exchange, KF_HTTP_FORBIDDEN, NULL, "%s is outside --allow-from", address.host);
}

bool kf_auth_allows_user(const struct kf_control_options *options, const char *token,
                         struct kf_exchange *exchange)
{
    return token || options->no_auth || !kf_peer_is_other_user(socket_of(exchange)) ||
           kf_refuse(exchange, KF_HTTP_FORBIDDEN, NULL,
                     "without a token, the control port serves only kafault's own user and root; "
                     "give it one with --control-token-file");
}
