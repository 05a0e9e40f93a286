/* Allocation that cannot fail: running out of memory ends the process with a message. */
#ifndef KF_BASE_MEMORY_H
#define KF_BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#define KF_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define KF_VPRINTF(format_at) __attribute__((format(printf, format_at, 0)))
#define KF_MUST_USE __attribute__((warn_unused_result))
/* Inlines all that the function calls. */
#define KF_FLATTEN __attribute__((flatten))
#define KF_NONNULL_RESULT __attribute__((returns_nonnull))

#define KF_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define KF_MIN(a, b) ((a) < (b) ? (a) : (b))
#define KF_MAX(a, b) ((a) > (b) ? (a) : (b))

/* As qsort wants it. */
static inline int kf_compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* For two counts that are not negative, and that a peer may have made huge. */
static inline int64_t kf_saturated_sum(int64_t a, int64_t b)
{
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* Returns `pointer`, which a library has just allocated. */
KF_NONNULL_RESULT void *kf_must(void *pointer);
/* Zeroed. */
KF_NONNULL_RESULT void *kf_alloc(size_t size);
KF_NONNULL_RESULT void *kf_realloc(void *memory, size_t size);
/* NULL copies to NULL. */
char *kf_strdup(const char *text);
/* Frees `*slot` and stores a copy of `text` there. */
void kf_replace(char **slot, const char *text);
KF_PRINTF(1) KF_NONNULL_RESULT char *kf_format(const char *format, ...);
KF_VPRINTF(1) KF_NONNULL_RESULT char *kf_vformat(const char *format, va_list arguments);

/* A growable array. Zeroed is empty; free `items` when done. */
#define KF_VEC(type)                                          \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count, capacity;                               \
    }

KF_NONNULL_RESULT void *kf_grow(void *items, size_t count, size_t *capacity, size_t item_size);

#define KF_PUSH(vec, ...)                                                                        \
    ((vec)->items = kf_grow((vec)->items, (vec)->count, &(vec)->capacity, sizeof *(vec)->items), \
     (vec)->items[(vec)->count] = (__VA_ARGS__), (void)(vec)->count++)

/* Gives back the spare room of one that will not grow again. */
#define KF_SHRINK(vec)               \
    ((vec)->capacity = (vec)->count, \
     (void)((vec)->items = kf_realloc((vec)->items, (vec)->count * sizeof *(vec)->items)))

#define KF_DROP_FIRST(vec, dropped) \
    ((vec)->count = kf_drop_first((vec)->items, (vec)->count, dropped, sizeof *(vec)->items))
size_t kf_drop_first(void *items, size_t count, size_t dropped, size_t item_size);

/* Does not keep the order. */
#define KF_SWAP_REMOVE(vec, index) ((vec)->items[index] = (vec)->items[--(vec)->count])

#endif
