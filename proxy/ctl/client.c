#include "ctl/client.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/http.h>
#include <netdb.h>
#include <pwd.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/json.h"
#include "base/text.h"
#include "http/auth.h"

enum {
    DEFAULT_PORT = 8474,
    ANSWER_SECONDS = 30,
    /* Longer than the longest wait that a proxy allows. */
    WAIT_SECONDS = 11 * 60,
    STREAM_SECONDS = 365 * 24 * 3600,
};

bool kf_ctl_open(struct kf_ctl_client *client, const char *token_file, const char *authorities,
                 struct kf_error *error)
{
    struct kf_tls_options tls = {.upstream.authorities = authorities, .upstream_tls = true};
    const struct passwd *user = getpwuid(getuid());
    char host[KF_HOST_SIZE] = "";
    gethostname(host, sizeof host - 1);
    client->asker = kf_format("%s@%s", user ? user->pw_name : "unknown", host);
    client->base = kf_must(event_base_new());
    if (!kf_token_read(token_file, &client->token, error) ||
        !kf_tls_open(&client->tls, &tls, error))
        return false;
    /* libevent would not know of bytes that were read ahead. */
    SSL_CTX_set_read_ahead(client->tls.upstream, 0);
    return true;
}

static void add_target(struct kf_ctl_client *client, const struct addrinfo *found, int port,
                       const char *name)
{
    struct sockaddr_storage storage = {0};
    memcpy(&storage, found->ai_addr, found->ai_addrlen);
    struct kf_address address = kf_address_from_socket(&storage);
    address.port = port;
    for (size_t i = 0; i < client->targets.count; i++)
        if (kf_address_equal(&client->targets.items[i].address, &address))
            return;
    char *url = kf_format("http%s://%s", name ? "s" : "", kf_address_show(&address).text);
    KF_PUSH(&client->targets, (struct kf_target){address, kf_strdup(name), url});
}

static int compare_targets(const void *left, const void *right)
{
    return strcmp(((const struct kf_target *)left)->url, ((const struct kf_target *)right)->url);
}

bool kf_ctl_add(struct kf_ctl_client *client, const char *url, struct kf_error *error)
{
    bool has_tls = strncasecmp(url, "https://", strlen("https://")) == 0;
    const char *start = strstr(url, "://") ? strstr(url, "://") + strlen("://") : url;
    const char *at = strrchr(start, '@');
    if (at) {
        const char *colon = memchr(start, ':', (size_t)(at - start));
        const char *token = colon ? colon + 1 : start;
        char *encoded = kf_format("%.*s", (int)(at - token), token);
        free(client->token);
        client->token = kf_must(evhttp_uridecode(encoded, false, NULL));
        free(encoded);
        start = at + 1;
    }
    char *authority = kf_format("%.*s", (int)strcspn(start, "/"), start);
    struct kf_address address;
    bool is_read = kf_address_parse(authority, &address, error);
    free(authority);
    if (!is_read)
        return false;
    struct addrinfo *found;
    int code =
        getaddrinfo(address.host, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (code)
        return KF_FAIL(error, "cannot find the proxy %s: %s", address.host, gai_strerror(code));
    /* A host with both kinds of address is still one proxy. */
    int family = AF_INET6;
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        family = each->ai_family == AF_INET ? AF_INET : family;
    for (const struct addrinfo *each = found; each; each = each->ai_next)
        if (each->ai_family == family)
            add_target(client, each, address.port == KF_NO_PORT ? DEFAULT_PORT : address.port,
                       has_tls ? address.host : NULL);
    freeaddrinfo(found);
    qsort(client->targets.items, client->targets.count, sizeof(struct kf_target), compare_targets);
    return true;
}

static void on_bytes(struct evhttp_request *request, void *context)
{
    const struct kf_asking *asking = context;
    struct kf_buffer *body = &asking->answer->body;
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    size_t size = evbuffer_get_length(input);
    evbuffer_remove(input, kf_buffer_extend(body, size), size);
    if (!asking->request.on_line || evhttp_request_get_response_code(request) != HTTP_OK)
        return;
    char *line = kf_buffer_text(body);
    for (char *end; (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        asking->request.on_line(asking->request.context, asking->answer->from, line);
    }
    body->size -= (size_t)(line - (char *)body->data);
    memmove(body->data, line, body->size);
}

static void explain_silence(const struct kf_asking *asking)
{
    struct kf_answer *answer = asking->answer;
    long result = asking->session ? SSL_get_verify_result(asking->session) : X509_V_OK;
    if (result != X509_V_OK)
        kf_error_set(&answer->failure, "the certificate of %s was refused (%s); see --control-ca",
                     answer->from->url, X509_verify_cert_error_string(result));
    else
        kf_error_set(&answer->failure,
                     "no answer from %s; is a proxy serving %s there with --control?",
                     answer->from->url, asking->session ? "HTTPS" : "plain HTTP");
}

static void on_answer(struct evhttp_request *request, void *context)
{
    struct kf_asking *asking = context;
    struct kf_answer *answer = asking->answer;
    asking->is_over = true;
    answer->status = request ? evhttp_request_get_response_code(request) : 0;
    if (!answer->status) {
        explain_silence(asking);
        return;
    }
    const char *verdict =
        evhttp_find_header(evhttp_request_get_input_headers(request), KF_VERDICT_HEADER);
    snprintf(answer->verdict, sizeof answer->verdict, "%s", verdict ? verdict : "");
    answer->json = json_loads(kf_buffer_text(&answer->body), 0, NULL);
    const char *message = kf_json_text(answer->json, "error");
    if (message)
        kf_error_set(&answer->failure, "%s", message);
    else
        kf_error_set(&answer->failure, "%s answered with status %d, and may not be kafault",
                     answer->from->url, answer->status);
}

static enum evhttp_cmd_type method_of(const char *name)
{
    if (strcmp(name, "GET") == 0)
        return EVHTTP_REQ_GET;
    if (strcmp(name, "DELETE") == 0)
        return EVHTTP_REQ_DELETE;
    return strcmp(name, "PUT") == 0 ? EVHTTP_REQ_PUT : EVHTTP_REQ_POST;
}

static struct evhttp_request *compose(struct kf_asking *asking)
{
    struct evhttp_request *request = kf_must(evhttp_request_new(on_answer, asking));
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_request_set_chunked_cb(request, on_bytes);
    /* A control port answers to its address, whatever names it has been allowed. */
    evhttp_add_header(headers, "Host", kf_address_show(&asking->answer->from->address).text);
    evhttp_add_header(headers, "From", asking->client->asker);
    if (asking->client->token) {
        char *bearer = kf_format("Bearer %s", asking->client->token);
        evhttp_add_header(headers, "Authorization", bearer);
        free(bearer);
    }
    if (asking->request.body) {
        char *text = kf_must(json_dumps(asking->request.body, 0));
        evhttp_add_header(headers, "Content-Type", "application/json");
        evbuffer_add(evhttp_request_get_output_buffer(request), text, strlen(text));
        free(text);
    }
    return request;
}

void kf_asking_begin(struct kf_asking *asking)
{
    const struct kf_ctl_request *request = &asking->request;
    const struct kf_target *target = asking->answer->from;
    struct event_base *base = asking->base;
    struct bufferevent *socket = NULL;
    if (target->name) {
        asking->session = kf_tls_connect(&asking->client->tls, target->name);
        socket = kf_must(bufferevent_openssl_socket_new(
            base, -1, asking->session, BUFFEREVENT_SSL_CONNECTING, BEV_OPT_CLOSE_ON_FREE));
    }
    asking->connection = kf_must(evhttp_connection_base_bufferevent_new(
        base, NULL, socket, target->address.host, (uint16_t)target->address.port));
    int seconds = strstr(request->path, "/await") || strstr(request->path, "/v1/scopes/")
                      ? WAIT_SECONDS
                      : ANSWER_SECONDS;
    evhttp_connection_set_timeout(asking->connection, request->seconds   ? request->seconds
                                                      : request->on_line ? STREAM_SECONDS
                                                                         : seconds);
    if (evhttp_make_request(asking->connection, compose(asking), method_of(request->method),
                            request->path) != 0)
        on_answer(NULL, asking);
}

kf_answers kf_ctl_ask(const struct kf_ctl_client *client, const struct kf_target *only,
                      struct kf_ctl_request request)
{
    size_t count = only ? 1 : client->targets.count;
    kf_answers answers = {kf_alloc(count * sizeof *answers.items), count, count};
    struct kf_asking *askings = kf_alloc(count * sizeof *askings);
    for (size_t i = 0; i < count; i++) {
        answers.items[i].from = only ? only : &client->targets.items[i];
        askings[i] = (struct kf_asking){client, client->base, request, &answers.items[i]};
        kf_asking_begin(&askings[i]);
    }
    for (size_t i = 0; i < count; i++) {
        while (!askings[i].is_over)
            event_base_loop(client->base, EVLOOP_ONCE);
        evhttp_connection_free(askings[i].connection);
    }
    free(askings);
    return answers;
}

void kf_answers_free(kf_answers *answers)
{
    for (size_t i = 0; i < answers->count; i++) {
        kf_buffer_free(&answers->items[i].body);
        json_decref(answers->items[i].json);
    }
    free(answers->items);
    *answers = (kf_answers){0};
}

void kf_ctl_free(struct kf_ctl_client *client)
{
    for (size_t i = 0; i < client->targets.count; i++) {
        free(client->targets.items[i].name);
        free(client->targets.items[i].url);
    }
    free(client->targets.items);
    free(client->token);
    free(client->asker);
    kf_tls_free(&client->tls);
    if (client->base)
        event_base_free(client->base);
}

void kf_path_add(struct kf_buffer *path, const char *segment)
{
    char *escaped = kf_must(evhttp_uriencode(segment, -1, false));
    kf_buffer_printf(path, "/%s", escaped);
    free(escaped);
}
