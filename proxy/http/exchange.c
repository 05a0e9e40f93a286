#include "http/exchange.h"

#include <event2/bufferevent.h>
#include <event2/keyvalq_struct.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/secrets.h"
#include "base/text.h"

enum { LARGEST_BODY = 256 * 1024 };

/* NULL unless it decodes to clean text. */
static char *decode(const char *text, size_t length, bool is_query)
{
    char *encoded = kf_format("%.*s", (int)length, text);
    size_t size;
    char *decoded = kf_must(evhttp_uridecode(encoded, is_query, &size));
    free(encoded);
    if (kf_text_is_clean((struct kf_bytes){(const uint8_t *)decoded, size}))
        return decoded;
    free(decoded);
    return NULL;
}

bool kf_exchange_read_path(struct kf_exchange *exchange)
{
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(exchange->request));
    for (const char *at = path ? path : ""; *at == '/' && at[1];) {
        size_t length = strcspn(++at, "/");
        char *segment = decode(at, length, false);
        if (!segment)
            return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, NULL, "the path is not UTF-8 text");
        KF_PUSH(&exchange->segments, segment);
        at += length;
    }
    return true;
}

static bool read_parameter(struct kf_exchange *exchange, const char *pair, size_t length)
{
    size_t key_length = strcspn(pair, "=&");
    char *key = decode(pair, key_length, true);
    char *value = key_length < length ? decode(pair + key_length + 1, length - key_length - 1, true)
                                      : kf_strdup("true");
    if (!key || !value)
        kf_reply_error(exchange, KF_HTTP_BAD_REQUEST, key, "the query is not UTF-8 text");
    else if (json_object_get(exchange->input, key))
        kf_reply_error(exchange, KF_HTTP_BAD_REQUEST, key, "%s is given twice", key);
    else
        json_object_set_new(exchange->input, key, json_string(value));
    free(key);
    free(value);
    return exchange->request;
}

static bool take_members(struct kf_exchange *exchange, json_t *body)
{
    const char *key;
    json_t *value;
    if (json_is_array(body))
        json_object_set(exchange->input, "items", body);
    json_object_foreach (body, key, value) {
        if (json_object_get(exchange->input, key))
            return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, key, "%s is given twice", key);
        /* Many JSON libraries write null for what was not set. */
        if (!json_is_null(value) || strcmp(key, "rack") == 0)
            json_object_set(exchange->input, key, value);
    }
    return true;
}

static bool read_body(struct kf_exchange *exchange)
{
    struct evbuffer *buffer = evhttp_request_get_input_buffer(exchange->request);
    size_t size = evbuffer_get_length(buffer);
    if (!size)
        return true;
    if (size > LARGEST_BODY)
        return kf_refuse(exchange, KF_HTTP_TOO_LARGE, NULL,
                         "the body has %zu bytes, and the most is %d", size, LARGEST_BODY);
    const char *text = (const char *)evbuffer_pullup(buffer, -1);
    size_t mark = kf_text_byte_order_mark(text, size);
    json_error_t syntax;
    json_t *body = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &syntax);
    if (!body)
        return kf_refuse(exchange, KF_HTTP_BAD_REQUEST, NULL,
                         "the body is not a JSON object: %s, at line %d, column %d", syntax.text,
                         syntax.line, syntax.column);
    bool taken = take_members(exchange, body);
    json_decref(body);
    return taken;
}

bool kf_exchange_read_input(struct kf_exchange *exchange)
{
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(exchange->request));
    exchange->input = json_object();
    for (const char *at = query ? query : ""; *(at += strspn(at, "&"));) {
        size_t length = strcspn(at, "&");
        if (!read_parameter(exchange, at, length))
            return false;
        at += length;
    }
    return read_body(exchange);
}

void kf_exchange_free(struct kf_exchange *exchange)
{
    for (size_t i = 0; i < exchange->segments.count; i++)
        free(exchange->segments.items[i]);
    free(exchange->segments.items);
    json_decref(exchange->input);
    json_decref(exchange->goal);
    free(exchange->refusal);
    kf_job_free(exchange->job);
    *exchange = (struct kf_exchange){0};
}

const char *kf_exchange_header(const struct kf_exchange *exchange, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(exchange->request), name);
}

void kf_exchange_add_header(struct kf_exchange *exchange, const char *name, const char *value)
{
    evhttp_add_header(evhttp_request_get_output_headers(exchange->request), name, value);
}

static void describe_body(struct kf_exchange *exchange, const char *type)
{
    kf_exchange_add_header(exchange, "Content-Type", type);
    kf_exchange_add_header(exchange, "Cache-Control", "no-store");
    kf_exchange_add_header(exchange, "X-Content-Type-Options", "nosniff");
    kf_exchange_add_header(exchange, "X-Frame-Options", "DENY");
}

static void send_body(struct kf_exchange *exchange, enum kf_status status, const char *type,
                      struct evbuffer *body)
{
    describe_body(exchange, type);
    struct evhttp_request *request = exchange->request;
    exchange->request = NULL;
    /* libevent would send the body even to a HEAD. */
    bool is_head = evhttp_request_get_command(request) == EVHTTP_REQ_HEAD;
    evhttp_send_reply(request, (int)status, status == KF_HTTP_TOO_MANY ? "Too Many Requests" : NULL,
                      is_head ? NULL : body);
    evbuffer_free(body);
}

void kf_reply_with(struct kf_exchange *exchange, const char *type, struct evbuffer *body)
{
    send_body(exchange, KF_HTTP_OK, type, body);
}

void kf_reply(struct kf_exchange *exchange, enum kf_status status, json_t *json)
{
    struct evbuffer *body = kf_must(evbuffer_new());
    char *text = json ? kf_must(json_dumps(json, JSON_REAL_PRECISION(15))) : NULL;
    if (text)
        evbuffer_add_printf(body, "%s\n", text);
    send_body(exchange, status, "application/json", body);
    free(text);
    json_decref(json);
}

void kf_reply_stream(struct kf_exchange *exchange, const char *type)
{
    describe_body(exchange, type);
    exchange->is_stream = true;
    evhttp_send_reply_start(exchange->request, KF_HTTP_OK, NULL);
}

void kf_reply_in_parts(struct kf_exchange *exchange, const char *type)
{
    describe_body(exchange, type);
    exchange->is_in_parts = true;
    evhttp_send_reply_start(exchange->request, KF_HTTP_OK, NULL);
}

void kf_reply_part(struct kf_exchange *exchange, struct evbuffer *part)
{
    evhttp_send_reply_chunk(exchange->request, part);
    evbuffer_free(part);
}

static struct bufferevent *socket_of(const struct kf_exchange *exchange)
{
    return evhttp_connection_get_bufferevent(evhttp_request_get_connection(exchange->request));
}

size_t kf_exchange_unsent(const struct kf_exchange *exchange)
{
    return evbuffer_get_length(bufferevent_get_output(socket_of(exchange)));
}

void kf_reply_end(struct kf_exchange *exchange, bool is_whole)
{
    struct evhttp_request *request = exchange->request;
    if (!is_whole) {
        shutdown(bufferevent_getfd(socket_of(exchange)), SHUT_RDWR);
        evbuffer_add(bufferevent_get_output(socket_of(exchange)), "\n", 1);
    }
    /* Something must be unsent, or libevent may free the connection at once, under the caller. */
    exchange->request = NULL;
    evhttp_send_reply_end(request);
}

void kf_reply_error(struct kf_exchange *exchange, enum kf_status status, const char *field,
                    const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = kf_vformat(format, arguments);
    va_end(arguments);
    char *clean = kf_text_clean_copy(text);
    /* A guess at the token must not show by being hidden. */
    if (status == KF_HTTP_BAD_REQUEST && exchange->input)
        kf_secrets_hide(clean);
    kf_reply(exchange, status,
             json_pack("{s:s, s:s?, s:i}", "error", clean, "field", field, "status", status));
    kf_replace(&exchange->refusal, clean);
    free(clean);
    free(text);
}
