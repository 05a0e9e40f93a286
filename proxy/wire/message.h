/* A decoded message: a tree of values that follows the schema and lives in an arena. */
#ifndef KF_WIRE_MESSAGE_H
#define KF_WIRE_MESSAGE_H

#include "base/arena.h"
#include "base/buffer.h"
#include "wire/api.h"

/* The most memory that the decoded messages of one call may take. */
enum { KF_LARGEST_TREE_MIB = 256 };

struct kf_unknown_tag {
    struct kf_unknown_tag *next;
    uint32_t tag;
    struct kf_bytes content;
};

struct kf_value {
    const struct kf_field *field;
    union {
        int64_t number; /* a float64 as its bits */
        /* Records are not copied: they point into the frame, and only `length` outlives it. */
        const uint8_t *bytes;
        /* An array's elements, or a struct's fields and then one slot for its unknown tags. */
        struct kf_value *items;
        struct kf_unknown_tag *unknown_tags;
    };
    int32_t length; /* of bytes or of an array */
    bool is_array : 1;
    bool is_null : 1;
    bool absent : 1;   /* this version has no such field */
    bool unsent : 1;   /* a tagged field that is not on the wire; a struct then has no items */
    bool unclean : 1;  /* a string that is not UTF-8; a clean copy follows its NUL */
    bool has_room : 1; /* an array whose capacity is its length rounded up to a power of two */
};

struct kf_message {
    const struct kf_api *api; /* NULL for a subscription or an assignment */
    int16_t version;
    bool is_response, flexible;
    struct kf_arena *arena;
    struct kf_value root;
    struct kf_bytes tail;   /* bytes after the last field, which brokers tolerate */
    size_t missing_records; /* for the decoder: by which it fell short */
};

/* Every field has its default. */
struct kf_message *kf_message_new(struct kf_arena *arena, const struct kf_api *api, int version,
                                  bool is_response);
/* A deep copy in the same arena, to change while the original stays as it was. */
struct kf_message *kf_message_copy(const struct kf_message *message);
/* The first error code anywhere in the message, or 0. */
int16_t kf_message_error(const struct kf_message *message);

/* Readers take NULL, and give NULL or the fallback, so that optional fields need no tests. */

/* NULL if this version lacks the field. Some version of the struct must have it. */
struct kf_value *kf_get(const struct kf_value *parent, const char *name);
struct kf_value *kf_get_role(const struct kf_value *parent, enum kf_role role);
int64_t kf_number(const struct kf_value *value, int64_t fallback);
/* Clean UTF-8; NULL for null. */
const char *kf_text(const struct kf_value *value);
struct kf_bytes kf_bytes_of(const struct kf_value *value);

static inline int64_t kf_get_number(const struct kf_value *parent, const char *name)
{
    return kf_number(kf_get(parent, name), -1);
}

static inline const char *kf_get_text(const struct kf_value *parent, const char *name)
{
    return kf_text(kf_get(parent, name));
}

static inline size_t kf_length(const struct kf_value *array)
{
    return array && array->is_array ? (size_t)array->length : 0;
}

static inline struct kf_value *kf_first(const struct kf_value *array)
{
    return array && kf_length(array) ? array->items : NULL;
}

static inline struct kf_value *kf_next(const struct kf_value *array, struct kf_value *element)
{
    return element + 1 < array->items + array->length ? element + 1 : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define KF_EACH(element, array) \
    for (struct kf_value *element = kf_first(array); element; element = kf_next(array, element))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Writers do nothing to NULL, which stands for a field that this version lacks. */

void kf_set_number(struct kf_value *value, int64_t number);
/* For a string, bytes or a uuid. Copies. */
void kf_set_bytes(const struct kf_message *message, struct kf_value *value, struct kf_bytes bytes);
/* NULL sets null. */
void kf_set_text(const struct kf_message *message, struct kf_value *value, const char *text);
void kf_set_null(struct kf_value *value);
/* Makes an array or bytes empty, or gives a struct its defaults. */
void kf_set_empty(const struct kf_message *message, struct kf_value *value);
/* Adds a default element. Pointers to the other elements no longer hold. */
struct kf_value *kf_append(const struct kf_message *message, struct kf_value *array);
void kf_remove(struct kf_value *array, size_t index);
/* Deep; both must be of one field. */
void kf_set_copy(const struct kf_message *message, struct kf_value *to,
                 const struct kf_value *from);

/* For the decoder: a message whose root has no items yet. */
struct kf_message kf_message_unfilled(struct kf_arena *arena, const struct kf_api *api, int version,
                                      bool is_response);
/* For the decoder: gives a struct its items, each initialised but not filled. */
void kf_value_open(const struct kf_message *message, struct kf_value *value);

#endif
