#include "recording/json_in.h"

#include <math.h>
#include <stdlib.h>

#include "base/text.h"

enum {
    DEEPEST = 64,
    NODES_AT_ONCE = 24,
    /* A tree takes up to 16 times the memory of its text. */
    LARGEST_TREE = 128 << 20,
    /* Format 1 has lines with all the Metadata of a large cluster. */
    LARGEST_TREE_OF_METADATA = 1 << 30,
};

struct parser {
    struct kf_arena *arena;
    struct kf_json *spare;
    size_t spare_count;
    const char *expected; /* where it failed */
    const struct kf_json *root;
};

/* Each reader returns where its value ends, or NULL. */
static char *read_value(struct parser *parser, char *at, struct kf_json *json, int depth);

static char *expect(struct parser *parser, const char *what)
{
    parser->expected = what;
    return NULL;
}

static inline char *skip_spaces(char *at)
{
    while (*at == ' ' || *at == '\t' || *at == '\r')
        at++;
    return at;
}

static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* -1 unless \uXXXX is there. */
static long read_code_unit(const char *at)
{
    if (at[0] != '\\' || at[1] != 'u' || strspn(at + 2, "0123456789abcdefABCDEF") < 4)
        return -1;
    return strtol((char[]){at[2], at[3], at[4], at[5], '\0'}, NULL, 16);
}

static char *write_character(char *to, long character)
{
    static const int leads[] = {0, 0xc0, 0xe0, 0xf0};
    int tail = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *to++ = (char)(leads[tail] | character >> 6 * tail);
    while (tail--)
        *to++ = (char)(0x80 | (character >> 6 * tail & 0x3f));
    return to;
}

static char *read_escape(char *at, char **to)
{
    static const char letters[] = "\"\\/bfnrt";
    const char *letter = at[1] ? strchr(letters, at[1]) : NULL;
    if (letter) {
        *(*to)++ = "\"\\/\b\f\n\r\t"[letter - letters];
        return at + 2;
    }
    long character = read_code_unit(at);
    if (character < 0)
        return NULL;
    at += strlen("\\uXXXX");
    long low = character >> 10 == 0xd800 >> 10 ? read_code_unit(at) : -1;
    if (low >= 0xdc00 && low <= 0xdfff) {
        character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
        at += strlen("\\uXXXX");
    }
    *to = write_character(*to, character);
    return at;
}

static char *read_odd_text(struct parser *parser, char *start, char *at, uint32_t *size)
{
    char *to = at;
    while (at && *at != '"') {
        if ((unsigned char)*at < ' ')
            return expect(parser, "the end of a text");
        if (*at == '\\')
            at = read_escape(at, &to);
        else
            *to++ = *at++;
    }
    *size = (uint32_t)(to - start);
    if (!at || !kf_text_is_clean((struct kf_bytes){(const uint8_t *)start, *size}))
        return expect(parser, "UTF-8 without a NUL");
    *to = '\0';
    return at + 1;
}

/* `start` is past the opening quote. */
static inline char *read_text(struct parser *parser, char *start, uint32_t *size)
{
    char *at = start;
    while ((signed char)*at > '"' && *at != '\\')
        at++;
    if (*at != '"')
        return read_odd_text(parser, start, at, size);
    *size = (uint32_t)(at - start);
    *at = '\0';
    return at + 1;
}

static char *read_number(struct parser *parser, char *start, struct kf_json *json)
{
    enum { MOST_DIGITS = 19 };
    bool is_negative = *start == '-';
    char *digits = start + is_negative;
    char *at = digits;
    uint64_t size = 0;
    for (; is_digit(*at); at++)
        size = size * 10 + (uint64_t)(*at - '0');
    if (at == digits || (*digits == '0' && at > digits + 1) || (*at == '.' && !is_digit(at[1])))
        return expect(parser, "a value");
    if (*at == '.' || *at == 'e' || *at == 'E') {
        json->type = JSON_REAL;
        json->real = strtod(start, &at);
        return isfinite(json->real) ? at : expect(parser, "a smaller number");
    }
    if (at - digits > MOST_DIGITS || size > (uint64_t)INT64_MAX + is_negative)
        return expect(parser, "a smaller number");
    json->type = JSON_INTEGER;
    json->integer = (int64_t)(is_negative ? -size : size);
    return at;
}

static inline struct kf_json *new_node(struct parser *parser)
{
    if (!parser->spare_count) {
        parser->spare = kf_arena_alloc(parser->arena, NODES_AT_ONCE * sizeof *parser->spare);
        parser->spare_count = NODES_AT_ONCE;
    }
    parser->spare_count--;
    *parser->spare = (struct kf_json){0};
    return parser->spare++;
}

static inline char *read_key(struct parser *parser, char *at, struct kf_json *member)
{
    uint32_t size;
    if (*at != '"')
        return expect(parser, "a key");
    member->key = at + 1;
    if (!(at = read_text(parser, at + 1, &size)))
        return NULL;
    at = skip_spaces(at);
    return *at == ':' ? skip_spaces(at + 1) : expect(parser, "a colon");
}

/* The lines that kafault writes name their API before their messages. */
static bool is_too_large(const struct parser *parser)
{
    size_t size = parser->arena->total;
    if (size <= LARGEST_TREE)
        return false;
    bool is_metadata = false;
    for (const struct kf_json *member = parser->root->first; member; member = member->next)
        is_metadata |=
            kf_text_equal(member->key, "api") && kf_text_equal(kf_json_as_text(member), "Metadata");
    return !is_metadata || size > LARGEST_TREE_OF_METADATA;
}

static char *read_items(struct parser *parser, char *at, struct kf_json *json, int depth)
{
    char closer = *at == '{' ? '}' : ']';
    const struct kf_json **last = &json->first;
    json->type = closer == '}' ? JSON_OBJECT : JSON_ARRAY;
    if (depth == DEEPEST)
        return expect(parser, "less nesting");
    if (*(at = skip_spaces(at + 1)) == closer)
        return at + 1;
    for (;; at = skip_spaces(at + 1)) {
        if (!parser->spare_count && is_too_large(parser))
            return expect(parser, "a line within the limit of 4 million values");
        struct kf_json *item = new_node(parser);
        *last = item;
        last = &item->next;
        json->size++;
        if ((closer == '}' && !(at = read_key(parser, at, item))) ||
            !(at = read_value(parser, at, item, depth + 1)))
            return NULL;
        if (*(at = skip_spaces(at)) != ',')
            return *at == closer ? at + 1 : expect(parser, "a comma or a closing bracket");
    }
}

static char *read_word(struct parser *parser, char *at, struct kf_json *json)
{
    json->type = *at == 'n' ? JSON_NULL : *at == 't' ? JSON_TRUE : JSON_FALSE;
    const char *word = *at == 'n' ? "null" : *at == 't' ? "true" : "false";
    return strncmp(at, word, strlen(word)) == 0 ? at + strlen(word) : expect(parser, "a value");
}

static char *read_value(struct parser *parser, char *at, struct kf_json *json, int depth)
{
    if (*at == '"') {
        json->type = JSON_STRING;
        json->text = at + 1;
        return read_text(parser, at + 1, &json->size);
    }
    if (*at == '{' || *at == '[')
        return read_items(parser, at, json, depth);
    return *at > '9' ? read_word(parser, at, json) : read_number(parser, at, json);
}

const struct kf_json *kf_json_parse(char *text, const char *end, struct kf_arena *arena,
                                    struct kf_error *error)
{
    struct parser parser = {arena, .expected = "the end of the line"};
    struct kf_json *json = new_node(&parser);
    parser.root = json;
    char *at = read_value(&parser, skip_spaces(text), json, 0);
    if (at && skip_spaces(at) == end)
        return json;
    kf_error_set(error, "%s was expected", parser.expected);
    return NULL;
}

json_t *kf_json_to_jansson(const struct kf_json *json)
{
    if (json->type == JSON_STRING)
        return json_string(json->text);
    if (json->type == JSON_INTEGER || json->type == JSON_REAL)
        return json->type == JSON_REAL ? json_real(json->real) : json_integer(json->integer);
    if (json->type != JSON_OBJECT && json->type != JSON_ARRAY)
        return json->type == JSON_NULL ? json_null() : json_boolean(json->type == JSON_TRUE);
    json_t *whole = json->type == JSON_OBJECT ? json_object() : json_array();
    for (const struct kf_json *item = json->first; item; item = item->next) {
        if (item->key)
            json_object_set_new(whole, item->key, kf_json_to_jansson(item));
        else
            json_array_append_new(whole, kf_json_to_jansson(item));
    }
    return whole;
}
