#include "model/pattern.h"

#include <fnmatch.h>
#include <string.h>

bool kf_patterns_match(const json_t *patterns, const char *group)
{
    for (size_t i = 0; group && i < json_array_size(patterns); i++) {
        const char *pattern = json_string_value(json_array_get(patterns, i));
        /* An id with brackets or backslashes still names itself. */
        if (pattern && (strcmp(pattern, group) == 0 || fnmatch(pattern, group, 0) == 0))
            return true;
    }
    return !patterns;
}
