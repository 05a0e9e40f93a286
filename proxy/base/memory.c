#include "base/memory.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *kf_must(void *pointer)
{
    if (!pointer) {
        fputs("kafault: out of memory\n", stderr);
        _Exit(2);
    }
    return pointer;
}

void *kf_alloc(size_t size)
{
    return kf_must(calloc(1, size ? size : 1));
}

void *kf_realloc(void *memory, size_t size)
{
    return kf_must(realloc(memory, size ? size : 1));
}

char *kf_strdup(const char *text)
{
    return text ? kf_must(strdup(text)) : NULL;
}

void kf_replace(char **slot, const char *text)
{
    char *copy = kf_strdup(text);
    free(*slot);
    *slot = copy;
}

char *kf_vformat(const char *format, va_list arguments)
{
    char *text = NULL;
    return kf_must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *kf_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = kf_vformat(format, arguments);
    va_end(arguments);
    return text;
}

void *kf_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = *capacity ? *capacity * 2 : 4;
    return kf_realloc(items, *capacity * item_size);
}

size_t kf_drop_first(void *items, size_t count, size_t dropped, size_t item_size)
{
    memmove(items, (char *)items + dropped * item_size, (count - dropped) * item_size);
    return count - dropped;
}
