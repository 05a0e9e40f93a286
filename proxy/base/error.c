#include "base/error.h"

#include <stdio.h>
#include <stdlib.h>

void kf_error_set(struct kf_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = kf_vformat(format, arguments);
    va_end(arguments);
    snprintf(error->message, sizeof error->message, "%s", text);
    error->key = NULL;
    error->was_explained = false;
    free(text);
}
