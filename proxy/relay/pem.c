#include "relay/pem.h"

#include <ctype.h>
#include <string.h>

#define DASHES "-----"

enum { LINE_LENGTH = 64 };

/* The length of a space or a written-out line end at `at`, or 0. */
static size_t gap_at(const char *at)
{
    return *at == '\\' && at[1] && strchr("nr\n", at[1]) ? 2 : isspace((unsigned char)*at) != 0;
}

/* An old-style encrypted key has two headers, each "Name: value" with no space in the value. */
static const char *copy_headers(const char *at, struct kf_buffer *block)
{
    for (bool has_any = false;; has_any = true) {
        while (gap_at(at))
            at += gap_at(at);
        if (strncmp(at, "Proc-Type: ", strlen("Proc-Type: ")) != 0 &&
            strncmp(at, "DEK-Info: ", strlen("DEK-Info: ")) != 0) {
            kf_buffer_puts(block, has_any ? "\n" : "");
            return at;
        }
        const char *end = strchr(at, ' ') + 1;
        while (*end && !gap_at(end))
            end++;
        kf_buffer_printf(block, "%.*s\n", (int)(end - at), at);
        at = end;
    }
}

bool kf_pem_next(const char **text, struct kf_buffer *block, struct kf_error *error)
{
    const char *begin = strstr(*text, DASHES "BEGIN ");
    block->size = 0;
    if (!begin)
        return !strstr(*text, DASHES "END ") || KF_FAIL(error, "a block has no BEGIN line");
    const char *label = begin + strlen(DASHES "BEGIN ");
    const char *body = strstr(label, DASHES);
    const char *end = body ? strstr(body + strlen(DASHES), DASHES) : NULL;
    if (strstr(*text, DASHES "END ") && strstr(*text, DASHES "END ") < begin)
        return KF_FAIL(error, "a block has no BEGIN line");
    if (!end || strncmp(end, DASHES "END ", strlen(DASHES "END ")) != 0)
        return KF_FAIL(error, "a block is cut short, and has no END line");

    int label_length = (int)(body - label);
    kf_buffer_printf(block, DASHES "BEGIN %.*s" DASHES "\n", label_length, label);
    size_t column = 0;
    for (const char *at = copy_headers(body + strlen(DASHES), block); at < end;
         at += KF_MAX(gap_at(at), 1)) {
        if (gap_at(at))
            continue;
        kf_buffer_puts(block, column && column % LINE_LENGTH == 0 ? "\n" : "");
        kf_buffer_add(block, at, 1);
        column++;
    }
    kf_buffer_printf(block, "\n" DASHES "END %.*s" DASHES "\n", label_length, label);
    *text = end + strlen(DASHES "END ");
    return true;
}
